package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
)

func exportCommand() command {
	return command{
		name: "export", args: "[PATH]", summary: "Print the services as YAML or JSON, offline",
		details: `
The formats yaml and json give the payloads of the Cloud Run v2 API. The format
knative gives what "gcloud run services replace", Cloud Deploy and Skaffold take.
A service that uses a #url needs projectNumber to be declared.`,
		setup: func(flags *pflag.FlagSet) action {
			format := formatFlag(flags, string(engine.ExportYAML), string(engine.ExportJSON), string(engine.ExportKnative))
			dir := flags.String("out", "", "write one file for each service to this `directory`")
			selection := selectionFlags(flags)
			source := sourceFlags(flags)
			return func(_ context.Context, c *console, args []string) error {
				exported, diags := engine.Export(source(c, args), *selection, engine.ExportFormat(*format))
				if err := c.diagnose(diags); err != nil {
					return err
				}
				if *dir != "" {
					return exported.Save(*dir)
				}
				data, err := exported.Bytes()
				if err == nil {
					_, err = c.stdout.Write(data)
				}
				return err
			}
		},
	}
}
