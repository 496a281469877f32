package engine

import (
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// Graph returns the fleet's graph and the selected keys. It runs no rule, since
// the picture is a way to understand a cycle that a rule refuses.
func Graph(src Source, selection Selection) (*graph.Graph, []string, diag.List) {
	c, diags := Compile(src)
	if diags.HasErrors() {
		return nil, nil, diags
	}
	keys, more := c.Select(selection)
	return c.Graph, keys, append(diags, more...)
}
