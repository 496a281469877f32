package cli

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type revisionsOptions struct {
	request requestFlags
	format  choice
}

func revisionsCommand() command {
	o := new(revisionsOptions)
	return command{
		name: "revisions", args: "KEY [PATH]", summary: "List the revisions of a service or a worker pool",
		details: `
Revisions are listed newest first. To send the traffic to one of them, run
"runcue rollback KEY --to REVISION".`,
		declare: o.declare, run: o.run,
	}
}

func (o *revisionsOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "json")
	o.request.declare(flags)
}

func (o *revisionsOptions) run(ctx context.Context, c *console, args []string) error {
	if len(args) == 0 {
		return errors.New(`name the service, as in "runcue revisions web"`)
	}
	history, diags := engine.Revisions(ctx, o.request.build(c, args[1:]), args[0])
	if err := c.diagnose(diags); err != nil {
		return err
	}
	if o.format.value == "json" {
		return report.RevisionsJSON(c.stdout, history, diags.Sorted())
	}
	return report.Revisions(c.stdout, history, c.outStyle)
}
