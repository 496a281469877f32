package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
)

type promoteOptions struct {
	apply   applyOptions
	percent *int32
}

func promoteCommand() command {
	o := new(promoteOptions)
	return command{
		name: "promote", args: "[KEY...] [PATH]", summary: "Resume paused canaries",
		details: `
Promote runs the remaining canary steps of each paused ("held") service, in
dependency order. If keys are given, it promotes only those services.

With --percent, it sends that share of the traffic to the new revision at once,
without analyzing metrics, and pauses there. --percent 100 completes the rollout.`,
		declare: o.declare, run: o.run,
	}
}

func (o *promoteOptions) declare(flags *pflag.FlagSet) {
	flags.Func("percent", "send this `share` of the traffic to the new revision, and pause", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 0 || n > 100 {
			return errors.New("it takes a whole number from 0 to 100")
		}
		o.percent = new(int32(n))
		return nil
	})
	o.apply.declareApproval(flags)
	o.apply.declareExecution(flags)
	o.apply.request.declareIAMDelay(flags)
	o.apply.request.declare(flags)
}

func (o *promoteOptions) run(ctx context.Context, c *console, args []string) error {
	c.surviveClosedPipes()
	keys, paths := keysAndPaths(args)
	request, err := o.apply.checkedRequest(c, paths)
	if err != nil {
		return err
	}
	request.Selection.Only = keys
	proposal, diags := engine.Promote(ctx, request, o.percent)
	return o.apply.deploy(ctx, c, proposal, diags)
}
