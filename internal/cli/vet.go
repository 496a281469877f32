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

type vetOptions struct {
	format choice
	strict bool
	config configFlags
}

func vetCommand() command {
	o := new(vetOptions)
	return command{
		name: "vet", args: "[PATH]", summary: "Check the fleet offline",
		details: `
Vet finds what Cloud Run would reject, and mistakes that only show across
services. It needs no credentials. Each finding ends with the ID of its rule,
which skipRules can switch off for the fleet or for one service.

Findings go to standard error as text. The formats json, github (workflow
annotations) and sarif also write them to standard output.`,
		declare: o.declare, run: o.run,
	}
}

func (o *vetOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "json", "github", "sarif")
	flags.BoolVar(&o.strict, "strict", false, "fail on warnings too")
	o.config.declare(flags)
}

func (o *vetOptions) run(_ context.Context, c *console, paths []string) error {
	config := o.config.build(c, paths)
	config.Abort = func(d diag.Diagnostic) { // like the default Abort, but supports vet's output formats
		_ = writeFindings(c, o.format.value, diag.List{d}, paths)
		os.Exit(int(exitFailure))
	}
	diags := engine.Vet(config).Sorted()
	if err := writeFindings(c, o.format.value, diags, paths); err != nil {
		return err
	}
	switch {
	case diags.HasErrors():
		return exitFailure
	case o.strict && diags.Count(diag.Warning) > 0:
		fmt.Fprintln(c.stderr, "Failed, because --strict allows no warnings.")
		return exitFailure
	case c.errStyle.Terminal:
		fmt.Fprintln(c.stderr, "No errors.")
	}
	return nil
}

// writeFindings writes the diagnostics to stderr as text, and to stdout in the given format. paths are the fleet's PATH arguments.
func writeFindings(c *console, format string, list diag.List, paths []string) error {
	report.Diagnostics(c.stderr, list, c.errStyle)
	// GitHub expects paths relative to the root of the checkout, whatever the step's working directory is.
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
