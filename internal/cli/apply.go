package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
)

func applyCommand() command {
	return command{
		name: "apply", args: "[PATH]", summary: "Deploy the fleet",
		details: `
Apply shows the plan, asks, and deploys each service as soon as what it depends
on is ready. A failure skips only the services that depend on it. Without a
terminal, it needs --yes or --expect.`,
		setup: func(flags *pflag.FlagSet) action {
			e := executionFlags(flags)
			flags.BoolVar(&e.showValues, "show-values", false, showValuesUsage)
			request := planFlags(flags)
			return func(ctx context.Context, c *console, args []string) error {
				return e.execute(ctx, c, request(c, args), engine.Plan)
			}
		},
	}
}
