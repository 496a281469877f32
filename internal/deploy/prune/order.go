package prune

import (
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/callers"
)

// A Deletion is a resource to delete, with the other deletions that go first.
type Deletion struct {
	ID addr.ID
	// After holds its callers, and the resources that list it in dependsOn.
	After []addr.ID
}

// Order sorts the deletions so that each comes after those in its After. On a cycle, one of them has to go first.
func Order(ids []addr.ID, in Input, g *graph.Graph, index *callers.Index) []Deletion {
	byName := map[string]addr.ID{}
	for _, id := range ids {
		byName[id.FullName()] = id
	}
	earlier := declaredDependants(in.Fleet, g)
	for name, id := range byName {
		names := earlier[name]
		for _, c := range index.Of(in.Live.Get(id)) {
			names = append(names, c.Resource.FullName())
		}
		slices.Sort(names)
		earlier[name] = slices.DeleteFunc(slices.Compact(names), func(other string) bool {
			_, isDeleted := byName[other]
			return !isDeleted || other == name
		})
	}
	var sorted []Deletion
	groups := graph.Components(slices.Sorted(maps.Keys(byName)), func(name string) []string { return earlier[name] })
	for _, name := range slices.Concat(groups...) {
		d := Deletion{ID: byName[name]}
		for _, other := range earlier[name] {
			d.After = append(d.After, byName[other])
		}
		sorted = append(sorted, d)
	}
	return sorted
}

// declaredDependants returns, for each resource, those that list it in dependsOn. It uses full names.
func declaredDependants(f *fleet.Fleet, g *graph.Graph) map[string][]string {
	dependants := map[string][]string{}
	for _, r := range f.Resources {
		for _, edge := range g.Edges(r.Key) {
			if edge.DependsOn {
				name := f.Resource(edge.To).FullName()
				dependants[name] = append(dependants[name], r.FullName())
			}
		}
	}
	return dependants
}
