package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
)

type exportOptions struct {
	format    choice
	dir       string
	selection engine.Selection
	images    imageFiles
	config    configFlags
}

func exportCommand() command {
	o := new(exportOptions)
	return command{
		name: "export", args: "[PATH]", summary: "Print the fleet as YAML or JSON, offline",
		details: `
The yaml and json formats print Cloud Run v2 API payloads. The knative format
prints the YAML for "gcloud run services replace", "jobs replace" and "worker-pools
replace", which Cloud Deploy and Skaffold also accept. Schedules, subscriptions
and IAM grants are separate resources, and are left out.
A resource that uses a #url needs projectNumber to be declared.`,
		declare: o.declare, run: o.run,
	}
}

func (o *exportOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, string(engine.ExportYAML), string(engine.ExportJSON), string(engine.ExportKnative))
	flags.StringVar(&o.dir, "out", "", "write one file for each resource to this `directory`")
	declareSelection(flags, &o.selection)
	declareImages(flags, &o.selection)
	o.images.declare(flags)
	o.config.declare(flags)
}

func (o *exportOptions) run(_ context.Context, c *console, paths []string) error {
	if err := o.images.readInto(&o.selection, c); err != nil {
		return err
	}
	exported, diags := engine.Export(o.config.build(c, paths), o.selection, engine.ExportFormat(o.format.value))
	if err := c.diagnose(diags); err != nil {
		return err
	}
	if o.dir != "" {
		return exported.Save(o.dir)
	}
	data, err := exported.Bytes()
	if err != nil {
		return err
	}
	_, err = c.stdout.Write(data)
	return err
}
