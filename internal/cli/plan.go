package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

func planCommand() command {
	return command{
		name: "plan", args: "[PATH]", summary: "Show what apply would change",
		details: `
Plan compares the configuration with the live services, and writes nothing. It
ends with a digest of the changes, which "apply --expect" takes.`,
		setup: func(flags *pflag.FlagSet) action {
			format := formatFlag(flags, "text", "json", "markdown")
			detailed := flags.Bool("detailed-exitcode", false, "exit with 2 if apply would write")
			serverCheck := flags.Bool("server-check", false, "also have the server validate each change; needs write permission")
			showValues := flags.Bool("show-values", false, showValuesUsage)
			request := planFlags(flags)
			return func(ctx context.Context, c *console, args []string) error {
				s := engine.Plan(ctx, request(c, args))
				defer s.Close()
				if s.Diagnostics.HasErrors() {
					return c.diagnose(s.Diagnostics)
				}
				if *serverCheck {
					s.ServerCheck(ctx)
				}
				diags := s.Diagnostics.Sorted()
				report.Diagnostics(c.stderr, diags, c.errStyle)

				var err error
				switch *format {
				case "json":
					err = report.PlanJSON(c.stdout, s.Plan, nil, diags, *showValues)
				case "markdown":
					err = report.PlanMarkdown(c.stdout, s.Plan, s.Graph, diags, *showValues)
				default:
					err = report.Plan(c.stdout, s.Plan, report.PlanView{Style: c.outStyle, ShowValues: *showValues})
				}
				switch {
				case err != nil:
					return err
				case diags.HasErrors():
					return exitFailure
				case *detailed && s.Plan.Writes():
					return exitChanges
				}
				return nil
			}
		},
	}
}
