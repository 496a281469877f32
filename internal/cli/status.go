package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

func statusCommand() command {
	return command{
		name: "status", args: "[PATH]", summary: "Show how each live service is doing",
		details: `
Status shows each service's readiness, what serves, its URLs, who wrote it last,
and whether it has drifted. It exits with 1 if a service is broken or missing.`,
		setup: func(flags *pflag.FlagSet) action {
			format := formatFlag(flags, "text", "json")
			selection := selectionFlags(flags)
			request := requestFlags(flags)
			return func(ctx context.Context, c *console, args []string) error {
				r := request(c, args)
				r.Selection = *selection
				statuses, diags := engine.Status(ctx, r)
				err := c.diagnose(diags)
				switch {
				case err != nil:
				case *format == "json":
					err = report.StatusJSON(c.stdout, statuses, diags.Sorted())
				default:
					err = report.Status(c.stdout, statuses, c.outStyle)
				}
				if err == nil && slices.ContainsFunc(statuses, func(s status.Status) bool { return !s.Healthy() }) {
					return exitFailure
				}
				return err
			}
		},
	}
}
