package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/preflight"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
)

// applyOptions holds the flags of apply. The promote, rollback and destroy commands also apply a plan, and share most of these flags.
type applyOptions struct {
	request     requestFlags
	yes         bool
	expect      optional
	format      choice
	parallelism int
	writeRate   int
	timeout     duration
	showValues  bool
	noLogs      bool
	note        noteFlags
}

func applyCommand() command {
	o := new(applyOptions)
	return command{
		name: "apply", args: "[PATH]", summary: "Deploy the fleet",
		details: `
Apply shows the plan and asks for approval. It then deploys each resource as soon
as its dependencies are ready. If a resource fails, only its dependents are
skipped. Without a terminal, apply needs --yes or --expect.`,
		declare: o.declare, run: o.run,
	}
}

func (o *applyOptions) declare(flags *pflag.FlagSet) {
	o.declareApproval(flags)
	o.declareExecution(flags)
	flags.BoolVar(&o.showValues, "show-values", false, showValuesUsage)
	o.note.declare(flags)
	o.request.declarePlanning(flags)
	o.request.declare(flags)
}

func (o *applyOptions) run(ctx context.Context, c *console, paths []string) error {
	c.surviveClosedPipes()
	if err := o.request.imageFiles.readInto(&o.request.selection, c); err != nil {
		return err
	}
	request, err := o.checkedRequest(c, paths)
	if err != nil {
		return err
	}
	note, warnings := o.note.build(os.Getenv)
	request.Note = note
	proposal, diags := engine.Plan(ctx, request)
	diags = append(diags, warnings...)
	if proposal != nil && !o.request.skipPreflight {
		diags = append(diags, proposal.Preflight(ctx, preflight.ForApply)...)
	}
	return o.deploy(ctx, c, proposal, diags)
}

// deploy checks the proposal's canaries and then applies it. The proposal is nil if diags has errors.
func (o *applyOptions) deploy(ctx context.Context, c *console, proposal *engine.Proposal, diags diag.List) error {
	if proposal != nil {
		defer proposal.Close()
		diags = append(diags, proposal.CheckCanaries(ctx)...)
	}
	if err := c.diagnose(diags); err != nil {
		return err
	}
	return o.execute(ctx, c, proposal, diags.Sorted(), o.approve)
}
