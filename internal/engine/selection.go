package engine

import (
	"path"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// A Selection is the part of the fleet that a command works on. The zero Selection selects the whole fleet.
type Selection struct {
	Only     []string // keys or globs
	WithDeps bool
	// Images overrides the images of the selected resources for this command.
	Images []fleet.ImageChoice
	// ImageFiles does the same for the containers that Images leaves alone.
	ImageFiles []fleet.ImageFile
}

// keys returns the selected keys, sorted.
func (s Selection) keys(f *fleet.Fleet, g *graph.Graph) []string {
	keys := slices.DeleteFunc(f.Keys(), func(key string) bool { return !selects(s.Only, key) })
	if s.WithDeps {
		return g.Closure(keys)
	}
	return keys
}

// selects reports whether any of the patterns, which are names or globs, matches name. An empty list matches everything.
func selects(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a malformed glob matches nothing
		return matched || pattern == name
	})
}

// unmatched reports each pattern that selects none of the names. hint returns a suffix for the message.
func unmatched(patterns, names []string, hint func(pattern string) string) diag.List {
	var diags diag.List
	for _, pattern := range patterns {
		if !slices.ContainsFunc(names, func(name string) bool { return selects([]string{pattern}, name) }) {
			diags.Errorf("unknown-service", diag.Pos{}, "", "no resource matches %q%s", pattern, hint(pattern))
		}
	}
	return diags
}

// keyHint suggests keys for a word that is not a key. It may be a resource's name, or the name of its revision or execution.
func keyHint(f *fleet.Fleet, word string) string {
	const mostKeys = 5
	var named, parents []string
	for _, r := range f.Resources {
		if r.Name == word {
			named = append(named, r.Key)
		} else if strings.HasPrefix(word, r.Name+"-") {
			parents = append(parents, r.Key)
		}
	}
	if len(named) > 0 {
		return "; that is the name of " + diag.Abridge(named, mostKeys) + ", so use those keys"
	}
	hint := diag.DidYouMean(word, f.Keys())
	if hint == "" && len(parents) == 1 {
		return diag.Propose(parents[0])
	}
	return hint
}
