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
Destroy deletes all that carries the fleet's label, callers first. It leaves what
has preventDelete, and a service whose URL something else still holds, and then
exits with 1. It asks for PROJECT/FLEET, since stages share a fleet's name.`,
		declare: o.declare, run: o.run,
	}
}

func (o *destroyOptions) declare(flags *pflag.FlagSet) {
	flags.Var(&o.confirm, "confirm", "do not ask, but go ahead only if the fleet is this `PROJECT/FLEET`")
	flags.BoolVarP(&o.apply.yes, "yes", "y", false, "is not enough here; use --confirm")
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
