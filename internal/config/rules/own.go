package rules

import (
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// item returns the path of an item in one of runcue's own lists. It uses the item's text, because the list may be written as a set.
func item(list, text string) fieldpath.Path { return fieldpath.Path{list, text} }

func skipRules(s *subject) {
	if len(s.SkipRules) == 0 {
		return
	}
	rules := all()
	for _, id := range s.SkipRules {
		switch r := find(rules, id); {
		case r.id == "":
			s.reportf(item("skipRules", id), "no rule that can be skipped is called %s%s", show(id),
				diag.DidYouMean(id, mapped(rules, func(r rule) string { return r.id })))
		case r.level == levelRequired:
			s.reportf(item("skipRules", id), "%q cannot be skipped, because runcue itself relies on it", id)
		}
	}
}

func dependsOnUnknown(s *subject) {
	for _, key := range s.DependsOn {
		if s.fleet.Resource(key) != nil {
			continue
		}
		if problem := s.keyProblems.of(key, func() string { return unknownKey(s.fleet, key) }); problem != "" {
			s.reportf(item("dependsOn", key), "%s", problem)
		}
	}
}

// unknownKey returns the error message for a key that no compiled resource has.
// It returns "" if the key belongs to an external service or to a resource that did not compile.
func unknownKey(f *fleet.Fleet, key string) string {
	others := slices.Concat(f.Uncompiled, mapped(f.External, func(e *fleet.External) string { return e.Key }))
	if slices.Contains(others, key) {
		return ""
	}
	hint := diag.DidYouMean(key, append(others, f.Keys()...))
	if i := slices.IndexFunc(f.Resources, func(s *fleet.Resource) bool { return s.Name == key }); i >= 0 {
		hint = "; that is the name of the " + f.Resources[i].Kind.Noun + " with the key " + show(f.Resources[i].Key)
	}
	return "dependsOn names " + show(key) + ", which is not a key of the fleet" + hint
}

func dependsOnCycle(s *subject) {
	next := func(key string) []string {
		return slices.DeleteFunc(slices.Clone(s.fleet.Resource(key).DependsOn), func(to string) bool { return to == key })
	}
	for _, cycle := range cycles(s.fleet.Keys(), next) {
		first := s.fleet.Resource(cycle[0])
		s.about(first).reportf(item("dependsOn", cycle[1]),
			"dependsOn forms a cycle: %s; remove one of these", strings.Join(cycle, " -> "))
	}
}

// cycles returns one cycle for each strongly connected component, with its first node again at the end.
func cycles(keys []string, next func(string) []string) [][]string {
	var found [][]string
	for _, component := range graph.Components(keys, next) {
		if cycle := shortestCycle(component, next); cycle != nil {
			found = append(found, cycle)
		}
	}
	return found
}

// shortestCycle searches breadth first from the first node of a sorted component back to it.
func shortestCycle(component []string, next func(string) []string) []string {
	start := component[0]
	parents := map[string]string{}
	queue := []string{start}
	for len(queue) > 0 {
		from := queue[0]
		queue = queue[1:]
		for _, to := range next(from) {
			if to == start {
				cycle := []string{start, from}
				for from != start {
					from = parents[from]
					cycle = append(cycle, from)
				}
				slices.Reverse(cycle)
				return cycle
			}
			_, seen := parents[to]
			if _, inside := slices.BinarySearch(component, to); inside && !seen {
				parents[to] = from
				queue = append(queue, to)
			}
		}
	}
	return nil
}

func ownershipMetadata(s *subject) {
	for _, m := range kind.Maps(s.root) {
		for key := range m.Entries {
			switch {
			case key == meaning.FleetLabel || key == meaning.RecordAnnotation:
				s.reportf(m.Path.Child(key), "runcue writes %q itself; remove it", key)
			case strings.HasPrefix(key, meaning.ClientNamespace):
				s.reportf(m.Path.Child(key), "%s is set by clients such as gcloud, and runcue never compares it; remove it", show(key))
			}
		}
	}
}
