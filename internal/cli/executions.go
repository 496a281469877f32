package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type executionsOptions struct {
	request requestFlags
	format  choice
}

func executionsCommand() command {
	o := new(executionsOptions)
	return command{
		name: "executions", args: "KEY [PATH]", summary: "List the executions of a job",
		details: `
Executions are listed newest first, with the reason for each failure. To read the
log of one of them, run "runcue logs KEY --execution NAME".

With a full resource name in place of KEY, no CUE is read.`,
		declare: o.declare, run: o.run,
	}
}

func (o *executionsOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "json")
	o.request.declare(flags)
}

func (o *executionsOptions) run(ctx context.Context, c *console, args []string) error {
	if len(args) == 0 {
		return errors.New(`name the job, as in "runcue executions backup"`)
	}
	executions, diags := engine.Executions(ctx, o.request.build(c, args[1:]), args[0])
	if err := c.diagnose(diags); err != nil {
		return err
	}
	switch {
	case o.format.value == "json":
		return report.ExecutionsJSON(c.stdout, executions, time.Now(), diags.Sorted())
	case len(executions) == 0:
		fmt.Fprintf(c.stderr, "%s has no executions.\n", report.Plain(args[0]))
		return nil
	}
	return report.Executions(c.stdout, executions, time.Now(), c.outStyle)
}
