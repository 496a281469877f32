package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/importer"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

func importCommand() command {
	return command{
		name: "import", args: "[FILE...]", summary: "Write CUE for live services, or for YAML and JSON files",
		details: `
Without a file, import reads the live services of --project in each --region.
It only reads.

A FILE holds services in Knative's form or the v2 API's, as YAML or JSON, and "-"
is standard input. Then import is offline, and --project, --project-number and
--region supply what the files do not say.`,
		setup: func(flags *pflag.FlagSet) action {
			var scope meaning.Scope
			var regions, only keyList
			flags.StringVar(&scope.Project, "project", "", "the project's `ID`")
			flags.StringVar(&scope.Number, "project-number", "", "the project's `number`")
			flags.Var(&regions, "region", "the `region`; may repeat for live services")
			flags.Var(&only, "only", "only the services with these `names`, separated by commas; globs are allowed")
			dir := flags.String("out", "", "write one file for each service to this `directory`, and not to standard output")
			target := targetFlags(flags)
			return func(ctx context.Context, c *console, files []string) (err error) {
				var imported *importer.Fleet
				var diags diag.List
				switch {
				case scope.Number != "" && !addr.IsNumber(scope.Number):
					err = fmt.Errorf("--project-number takes digits, not %q", scope.Number)
				case slices.Contains(regions, "-") || slices.Contains(regions, "global"):
					err = errors.New("--region takes the name of a region, such as europe-west1")
				case len(files) == 0 && (scope.Project == "" || len(regions) == 0):
					err = errors.New("give the files to import, or --project and --region for live services")
				case len(files) == 0:
					imported, diags, err = engine.ImportLive(ctx, target(c), scope, regions, only)
				case len(regions) > 1:
					err = errors.New("with files, give --region once")
				default:
					scope.Region = regions.String()
					imported, diags = engine.ImportFiles(files, c.stdin, scope, only)
				}
				if err != nil {
					return err
				}
				if err := c.diagnose(diags); err != nil {
					return err
				}
				return writeImport(c, imported, *dir)
			}
		},
	}
}

func writeImport(c *console, imported *importer.Fleet, dir string) error {
	if dir == "" {
		data, err := imported.Single()
		if err == nil {
			_, err = c.stdout.Write(data)
		}
		return err
	}
	if err := engine.SaveImport(imported, dir); err != nil {
		return err
	}
	noun := "services"
	if imported.Len() == 1 {
		noun = "service"
	}
	fmt.Fprintf(c.stdout, "Imported %d %s. Next: runcue plan %s\n", imported.Len(), noun, report.Plain(dir))
	return nil
}
