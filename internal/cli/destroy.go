package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type destroyOptions struct {
	apply   applyOptions
	confirm optional
}

func destroyCommand() command {
	o := new(destroyOptions)
	return command{
		name: "destroy", args: "[PATH]", summary: "Delete the whole fleet",
		details: `
Destroy deletes every resource that has the fleet's label, callers first. It keeps
resources that have preventDelete, and services whose URL is still referenced by
another resource. If it keeps any, it exits with 1.

To confirm, you type PROJECT/FLEET. The project is included because staging and
production often use the same fleet name.`,
		declare: o.declare, run: o.run,
	}
}

func (o *destroyOptions) declare(flags *pflag.FlagSet) {
	flags.Var(&o.confirm, "confirm", "skip the prompt, and proceed only if the fleet is this `PROJECT/FLEET`")
	flags.BoolVarP(&o.apply.yes, "yes", "y", false, "does not approve a destroy; use --confirm")
	o.apply.request.declarePruneRegion(flags)
	o.apply.declareExecution(flags)
	o.apply.request.declare(flags)
}

func (o *destroyOptions) run(ctx context.Context, c *console, paths []string) error {
	c.surviveClosedPipes()
	request, err := o.apply.checkedRequest(c, paths)
	if err != nil {
		return err
	}
	proposal, diags := engine.Destroy(ctx, request)
	if err := c.diagnose(diags); err != nil {
		return err
	}
	defer proposal.Close()
	if err := o.apply.execute(ctx, c, proposal, diags.Sorted(), o.approve); err != nil {
		return err
	}
	if len(proposal.Plan.Orphans) > 0 {
		report.NotDestroyed(c.stderr, proposal.Plan, c.errStyle)
		return exitFailure
	}
	return nil
}

func (o *destroyOptions) approve(ctx context.Context, c *console, p *plan.Plan) error {
	wanted := engine.Confirmation(p)
	switch {
	case o.confirm.given && o.confirm.value != wanted:
		return fmt.Errorf("the fleet is %s, not %q, so nothing was deleted; check the tags", wanted, o.confirm.value)
	case o.confirm.given || !p.Writes():
		return nil
	case !c.canAsk():
		return fmt.Errorf("there is no terminal to ask on, and --yes is not enough; pass --confirm %s", wanted)
	}
	if c.prompt(ctx, "To delete all this, type "+report.Plain(wanted)+":") != wanted {
		return errors.New("not confirmed, so nothing was deleted")
	}
	return nil
}
