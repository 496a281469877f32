package engine

import (
	"path"
	"slices"

	"github.com/runcue/runcue/internal/diag"
)

// A Selection is the part of the fleet that a command works on. The zero
// Selection is all of it.
type Selection struct {
	Only     []string // keys or globs
	WithDeps bool
}

// Select returns the selected keys, sorted.
func (c *Compiled) Select(s Selection) ([]string, diag.List) {
	all := c.Fleet.Keys()
	if len(s.Only) == 0 {
		return all, nil
	}
	var keys []string
	var diags diag.List
	for _, pattern := range s.Only {
		before := len(keys)
		for _, key := range all {
			if matched, _ := path.Match(pattern, key); matched || key == pattern { // a malformed glob matches nothing
				keys = append(keys, key)
			}
		}
		if len(keys) == before {
			diags.Errorf("unknown-service", diag.Pos{}, "", "no service matches %q%s", pattern, diag.DidYouMean(pattern, all))
		}
	}
	if s.WithDeps {
		return c.Graph.Closure(keys), diags
	}
	slices.Sort(keys)
	return slices.Compact(keys), diags
}
