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
		name: "promote", args: "[KEY...] [PATH]", summary: "Give held revisions their traffic",
		details: `
Promote takes each held service, or those with the keys, through the rest of its
canary, in dependency order. With --percent it moves to that share at once, with
no verdict, and holds there; 100 promotes.`,
		declare: o.declare, run: o.run,
	}
}

func (o *promoteOptions) declare(flags *pflag.FlagSet) {
	flags.Func("percent", "move to this `share` of the traffic, and hold there", func(text string) error {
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
