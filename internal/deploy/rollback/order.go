package rollback

import (
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// orderCallersFirst sorts and links the steps so that each step comes after its direct and indirect dependants.
func orderCallersFirst(steps []*plan.Step, in plan.Input) (sorted []*plan.Step, nodes []*plan.Node) {
	dependencies, byKey := dependenciesOf(in), map[string]*plan.Step{}
	for _, step := range steps {
		byKey[step.Key] = step
	}
	// For each key, exits holds the exit barriers of the groups that depend on it, and dependants holds its dependants that have a step.
	exits, dependants := map[string][]*plan.Node{}, map[string][]string{}
	groups := graph.Components(in.Fleet.Keys(), func(key string) []string { return dependencies[key] })
	for _, group := range slices.Backward(groups) {
		entry := &plan.Node{}
		exit := &plan.Node{After: []*plan.Node{entry}}
		for _, key := range group {
			entry.After = append(entry.After, exits[key]...)
			if step := byKey[key]; step != nil {
				step.DependsOn = slices.Compact(slices.Sorted(slices.Values(dependants[key])))
				n := &plan.Node{Step: step}
				n.PlaceBetween(entry, exit)
				sorted, nodes = append(sorted, step), append(nodes, n)
			}
		}
		for _, key := range group {
			for _, dependency := range dependencies[key] {
				exits[dependency] = append(exits[dependency], exit)
				if byKey[key] != nil {
					dependants[dependency] = append(dependants[dependency], key)
				}
			}
		}
		nodes = append(nodes, entry, exit)
	}
	return sorted, nodes
}

// dependenciesOf returns the keys that each resource depends on, in the configuration or through
// a URL in its live spec. The configuration alone says little about a resource that does not compile.
func dependenciesOf(in plan.Input) map[string][]string {
	dependencies, keyOf := map[string][]string{}, map[addr.ID]string{}
	for _, r := range in.Fleet.Resources {
		dependencies[r.Key], keyOf[r.ID] = slices.Clone(in.Graph.DependsOn(r.Key)), r.Key
	}
	index := callers.NewIndex(in.Fleet, in.Live, nil)
	for _, r := range in.Fleet.Resources {
		for _, c := range index.Of(in.Live.Get(r.ID)) {
			if caller, declared := keyOf[c.Resource]; declared {
				dependencies[caller] = append(dependencies[caller], r.Key)
			}
		}
	}
	return dependencies
}
