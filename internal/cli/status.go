package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type statusOptions struct {
	request          requestFlags
	format           choice
	detailedExitCode bool
	noLogs           bool
}

func statusCommand() command {
	o := new(statusOptions)
	return command{
		name: "status", args: "[PATH]", summary: "Show the status of each live resource",
		details: `
Status shows each resource's readiness, serving revisions, URLs, last execution
and next scheduled run. It also shows who changed the resource last, and whether
it has drifted. It exits with 1 if a resource is missing, or if its last
rollout or migration failed.

For a failed revision, execution or schedule, it shows the reason, a link to the
log and its last lines.

With full resource names in place of PATH, no CUE is read.`,
		declare: o.declare, run: o.run,
	}
}

func (o *statusOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "json")
	flags.BoolVar(&o.detailedExitCode, "detailed-exitcode", false, "exit with 2 if a resource has drifted")
	flags.BoolVar(&o.noLogs, "no-logs", false, noLogsUsage)
	declareSelection(flags, &o.request.selection)
	o.request.declare(flags)
}

func (o *statusOptions) run(ctx context.Context, c *console, args []string) error {
	request := o.request.build(c, slices.DeleteFunc(slices.Clone(args), engine.IsFullName))
	for _, arg := range args {
		if engine.IsFullName(arg) {
			request.Selection.Only = append(request.Selection.Only, arg)
		}
	}
	request.NoLogs = o.noLogs
	statuses, diags := engine.Status(ctx, request)
	if err := c.diagnose(diags); err != nil {
		return err
	}
	var err error
	if o.format.value == "json" {
		err = report.StatusJSON(c.stdout, statuses, diags.Sorted())
	} else {
		err = report.Status(c.stdout, statuses, c.outStyle)
	}
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(statuses, func(s status.Status) bool { return !s.Healthy() }):
		return exitFailure
	case o.detailedExitCode && slices.ContainsFunc(statuses, status.Status.NeedsApply):
		return exitChanges
	}
	return nil
}
