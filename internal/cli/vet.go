package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

func vetCommand() command {
	return command{
		name: "vet", args: "[PATH]", summary: "Check the fleet offline",
		details: `
Vet finds what Cloud Run would reject, and mistakes that only show across
services. It needs no credentials. Each finding ends with the ID of its rule,
which skipRules can switch off for the fleet or for one service.

Findings go to standard error as text. The formats json, github (workflow
annotations) and sarif also write them to standard output.`,
		setup: func(flags *pflag.FlagSet) action {
			format := formatFlag(flags, "text", "json", "github", "sarif")
			strict := flags.Bool("strict", false, "fail on warnings too")
			source := sourceFlags(flags)
			return func(_ context.Context, c *console, args []string) error {
				src := source(c, args)
				src.Abort = func(d diag.Diagnostic) { // an evaluation cannot be cancelled
					_ = writeFindings(c, *format, diag.List{d}, args)
					os.Exit(int(exitFailure))
				}
				_, diags := engine.Vet(src)
				diags = diags.Sorted()
				switch err := writeFindings(c, *format, diags, args); {
				case err != nil:
					return err
				case diags.HasErrors():
					return exitFailure
				case *strict && diags.Count(diag.Warning) > 0:
					fmt.Fprintln(c.stderr, "Failed, because --strict allows no warnings.")
					return exitFailure
				case c.errStyle.Terminal:
					fmt.Fprintln(c.stderr, "No errors.")
				}
				return nil
			}
		},
	}
}

// writeFindings reports what was found in the fleet at the paths.
func writeFindings(c *console, format string, list diag.List, paths []string) error {
	report.Diagnostics(c.stderr, list, c.errStyle)
	// GitHub wants paths from the top of the checkout, wherever the step runs.
	root := os.Getenv("GITHUB_WORKSPACE")
	switch format {
	case "json":
		return report.DiagnosticsJSON(c.stdout, list)
	case "github":
		return report.Annotations(c.stdout, list, root)
	case "sarif":
		tool := report.Tool{Version: currentVersion(), Summary: engine.RuleSummary}
		return report.SARIF(c.stdout, report.ForCodeScanning(list, paths), root, tool)
	}
	return nil
}
