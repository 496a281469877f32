package cli

import (
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type graphOptions struct {
	format    choice
	selection engine.Selection
	config    configFlags
}

func graphCommand() command {
	o := new(graphOptions)
	return command{
		name: "graph", args: "[PATH]", summary: "Draw the dependency graph, offline",
		details: `
Each edge is labelled with its reason: the fields that contain the other service's
URL, or dependsOn. Services that refer to each other in a cycle are grouped, and
deploy together. If the fleet has waves, each resource is shown in its wave.`,
		declare: o.declare, run: o.run,
	}
}

func (o *graphOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "mermaid", "dot")
	declareSelection(flags, &o.selection)
	o.config.declare(flags)
}

func (o *graphOptions) run(_ context.Context, c *console, paths []string) error {
	g, keys, diags := engine.Graph(o.config.build(c, paths), o.selection)
	if err := c.diagnose(diags); err != nil {
		return err
	}
	var picture string
	switch o.format.value {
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
