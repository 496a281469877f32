package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/preflight"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type planOptions struct {
	request          requestFlags
	format           choice
	detailedExitCode bool
	serverCheck      bool
	showValues       bool
}

func planCommand() command {
	o := new(planOptions)
	return command{
		name: "plan", args: "[PATH]", summary: "Show what apply would change",
		details: `
Plan compares the configuration with the live services, and writes nothing. It
ends with a digest of the changes, which "apply --expect" takes.`,
		declare: o.declare, run: o.run,
	}
}

func (o *planOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "json", "markdown")
	flags.BoolVar(&o.detailedExitCode, "detailed-exitcode", false, "exit with 2 if apply would write")
	flags.BoolVar(&o.serverCheck, "server-check", false, "also have the server validate each change; needs write permission")
	flags.BoolVar(&o.showValues, "show-values", false, showValuesUsage)
	o.request.declarePlanning(flags)
	o.request.declare(flags)
}

func (o *planOptions) run(ctx context.Context, c *console, paths []string) error {
	if err := o.request.imageFiles.readInto(&o.request.selection, c); err != nil {
		return err
	}
	proposal, diags := engine.Plan(ctx, o.request.build(c, paths))
	if diags.HasErrors() {
		return c.diagnose(diags)
	}
	defer proposal.Close()
	if !o.request.skipPreflight {
		diags = append(diags, proposal.Preflight(ctx, preflight.ForPlan)...)
	}
	if o.serverCheck {
		diags = append(diags, proposal.ServerCheck(ctx)...)
	}
	diags = diags.Sorted()
	report.Diagnostics(c.stderr, diags, c.errStyle)

	var err error
	switch o.format.value {
	case "json":
		err = report.PlanJSON(c.stdout, proposal.Plan, nil, diags, o.showValues)
	case "markdown":
		err = report.PlanMarkdown(c.stdout, proposal.Plan, proposal.Graph, diags, o.showValues)
	default:
		err = report.Plan(c.stdout, proposal.Plan, report.PlanView{Style: c.outStyle, ShowValues: o.showValues})
	}
	switch {
	case err != nil:
		return err
	case diags.HasErrors():
		return exitFailure
	case o.detailedExitCode && proposal.Plan.Writes():
		return exitChanges
	}
	return nil
}
