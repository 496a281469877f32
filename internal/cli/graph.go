package cli

import (
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

func graphCommand() command {
	return command{
		name: "graph", args: "[PATH]", summary: "Draw which service depends on which, offline",
		details: `
Each edge is labelled with its reason: the fields that hold the other service's
URL, or dependsOn. Services on a cycle of URLs are grouped, and deploy together.`,
		setup: func(flags *pflag.FlagSet) action {
			format := formatFlag(flags, "text", "mermaid", "dot")
			selection := selectionFlags(flags)
			source := sourceFlags(flags)
			return func(_ context.Context, c *console, args []string) error {
				g, keys, diags := engine.Graph(source(c, args), *selection)
				if err := c.diagnose(diags); err != nil {
					return err
				}
				var picture string
				switch *format {
				case "mermaid":
					picture = report.Mermaid(g, keys)
				case "dot":
					picture = report.DOT(g, keys)
				default:
					picture = report.Tree(g, keys, c.outStyle)
				}
				_, err := io.WriteString(c.stdout, picture)
				return err
			}
		},
	}
}
