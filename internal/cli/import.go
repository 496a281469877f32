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

type importOptions struct {
	scope   meaning.Scope
	regions keyList
	only    keyList
	dir     string
	target  targetFlags
}

func importCommand() command {
	o := new(importOptions)
	return command{
		name: "import", args: "[FILE...]", summary: "Write CUE for live resources, or for YAML and JSON files",
		details: `
Without a file, import reads the live services, jobs and worker pools of --project
in each --region, and the Cloud Scheduler jobs and Pub/Sub push subscriptions that
point at them. It only reads.

A FILE contains Knative or v2 API resources, as YAML or JSON. The file "-" is
standard input. With files, import works offline, and --project, --project-number
and --region supply the values that the files omit.`,
		declare: o.declare, run: o.run,
	}
}

func (o *importOptions) declare(flags *pflag.FlagSet) {
	flags.StringVar(&o.scope.Project, "project", "", "the project's `ID`")
	flags.StringVar(&o.scope.Number, "project-number", "", "the project's `number`")
	flags.Var(&o.regions, "region", "the `region`; may repeat for live resources")
	flags.Var(&o.only, "only", "only the resources with these `names`, separated by commas; globs are allowed")
	flags.StringVar(&o.dir, "out", "", "write one file for each resource to this `directory` instead of standard output")
	o.target.declare(flags)
}

func (o *importOptions) run(ctx context.Context, c *console, files []string) error {
	switch {
	case o.scope.Number != "" && !addr.IsNumber(o.scope.Number):
		return fmt.Errorf("--project-number takes digits, not %q", o.scope.Number)
	case slices.ContainsFunc(o.regions, addr.SpansRegions):
		return errors.New("--region takes the name of a region, such as europe-west1")
	case len(files) == 0 && (o.scope.Project == "" || len(o.regions) == 0):
		return errors.New("give the files to import, or --project and --region for live resources")
	case len(files) > 0 && len(o.regions) > 1:
		return errors.New("with files, give --region once")
	}
	var imported *importer.Fleet
	var diags diag.List
	if len(files) == 0 {
		imported, diags = engine.ImportLive(ctx, o.target.build(c), o.scope, o.regions, o.only)
	} else {
		o.scope.Region = o.regions.String()
		imported, diags = engine.ImportFiles(files, c.stdin, o.scope, o.only)
	}
	if err := c.diagnose(diags); err != nil {
		return err
	}
	return writeImport(c, imported, o.dir)
}

func writeImport(c *console, imported *importer.Fleet, dir string) error {
	if dir == "" {
		data, err := imported.Single()
		if err != nil {
			return err
		}
		_, err = c.stdout.Write(data)
		return err
	}
	if err := engine.SaveImport(imported, dir); err != nil {
		return err
	}
	report.Imported(c.stdout, imported.Count, dir)
	return nil
}
