package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
)

func vetCommand() command {
	return command{
		name: "vet", args: "[PATH]", summary: "Check the fleet offline",
		setup: func(flags *pflag.FlagSet) action {
			source := sourceFlags(flags)
			return func(_ context.Context, c *console, args []string) error {
				_, diags := engine.Vet(source(c, args))
				return c.diagnose(diags)
			}
		},
	}
}
