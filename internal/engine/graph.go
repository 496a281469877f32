package engine

import (
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// Graph returns the fleet's graph and the selected keys.
// It runs no rules, because users draw the graph to understand a cycle that a rule rejects.
func Graph(config Config, selection Selection) (*graph.Graph, []string, diag.List) {
	c := compileFleet(config, selection, needFleet)
	return c.graph, c.selected, c.diags
}
