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
	diags := unmatched(s.Only, all)
	keys := slices.DeleteFunc(all, func(key string) bool { return !selects(s.Only, key) })
	if s.WithDeps {
		keys = c.Graph.Closure(keys)
	}
	return keys, diags
}

// selects reports whether a name or a glob matches the name. No pattern at all selects everything.
func selects(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a malformed glob matches nothing
		return matched || pattern == name
	})
}

// unmatched reports each pattern that selects none of the names.
func unmatched(patterns, names []string) diag.List {
	var diags diag.List
	for _, pattern := range patterns {
		if !slices.ContainsFunc(names, func(name string) bool { return selects([]string{pattern}, name) }) {
			diags.Errorf("unknown-service", diag.Pos{}, "", "no service matches %q%s", pattern, diag.DidYouMean(pattern, names))
		}
	}
	return diags
}
