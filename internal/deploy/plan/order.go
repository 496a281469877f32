package plan

import (
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A Node is a step and what it waits for. A node without a step is a junction,
// which only passes on whether those before it have succeeded.
type Node struct {
	Step  *Step
	After []*Node
}

// Dependencies returns the steps that the node waits for: all the direct ones, and up to limit of the nearest others.
func (n *Node) Dependencies(limit int) []*Step {
	const direct = 3 // the path leads through the entry of the node's own group, and the exit of the dependency's
	var steps []*Step
	seen := map[*Node]bool{}
	level := n.After
	for depth := 1; len(level) > 0 && limit > 0; depth++ {
		var next []*Node
		for _, earlier := range level {
			if seen[earlier] || limit == 0 {
				continue
			}
			seen[earlier], next = true, append(next, earlier.After...)
			if earlier.Step != nil {
				steps = append(steps, earlier.Step)
			}
			if earlier.Step != nil && depth > direct {
				limit--
			}
		}
		level = next
	}
	return steps
}

// orderDeploys links the steps as the graph says. Each of its groups, a resource
// or a cycle, gets two junctions: the entry waits for all that the group depends
// on, and the exit for the group itself. So order and failure also travel through
// resources that are unchanged or not selected.
func orderDeploys(steps []*Step, g *graph.Graph, groups [][]string) []*Node {
	nodes := unordered(steps)
	byKey := map[string]*Node{}
	for _, n := range nodes {
		byKey[n.Step.Key] = n
	}
	exits := map[string]*Node{}
	for _, group := range groups {
		entry := &Node{}
		exit := &Node{After: []*Node{entry}}
		for _, key := range group {
			for _, dependency := range g.DependsOn(key) {
				if earlier := exits[dependency]; earlier != nil {
					entry.After = append(entry.After, earlier)
				}
			}
			if n := byKey[key]; n != nil {
				n.placeBetween(entry, exit)
				n.After = append(n.After, firstOnCycle(g.Edges(key), byKey, exits)...)
			}
		}
		waitForStuckMember(group, byKey)
		for _, key := range group {
			exits[key] = exit
		}
		nodes = append(nodes, entry, exit)
	}
	return nodes
}

func (n *Node) placeBetween(entry, exit *Node) {
	if n.Step.Action != None {
		n.After = append(n.After, entry)
	}
	if n.Step.holdsUpDependants() {
		exit.After = append(exit.After, n)
	}
}

// waitForStuckMember makes the members of a cycle wait for one that is blocked or held, so that they are skipped like any
// other dependant. A canary that already has traffic does not wait, because its rollout group must take that traffic back.
func waitForStuckMember(group []string, byKey map[string]*Node) {
	first := slices.IndexFunc(group, func(key string) bool {
		n := byKey[key]
		return n != nil && n.Step.Rollout.IsStuck() && !slices.ContainsFunc(n.After, func(earlier *Node) bool { return earlier.Step != nil })
	})
	if first < 0 {
		return
	}
	for _, key := range group {
		n := byKey[key]
		if n == nil || n.Step.Action == None || n.Step.Rollout.IsStuck() {
			continue
		}
		if resumes := n.Step.Rollout.Moves() && !n.Step.NewRevision; !resumes {
			n.After = append(n.After, byKey[group[first]])
		}
	}
}

// firstOnCycle returns the members of a resource's own group, which has no exit
// yet, that it lists in dependsOn. On a cycle of URLs, that still says who goes first.
func firstOnCycle(edges []graph.Edge, byKey, exits map[string]*Node) []*Node {
	var first []*Node
	for _, e := range edges {
		if member := byKey[e.To]; e.DependsOn && exits[e.To] == nil && member != nil && member.Step.holdsUpDependants() {
			first = append(first, member)
		}
	}
	return first
}

// holdsUpDependants is false for the retry of another tool's failed deploy, if the resource is usable meanwhile.
// That must not hold up a hotfix. If runcue's own deploy has failed, its dependants may need that version.
func (s *Step) holdsUpDependants() bool {
	if s.Action != Retry || s.Run != nil || s.Rollout.Action != rollout.Done || !readiness.Usable(s.Live) {
		return true
	}
	return record.Of(s.Live).Rollout.Deployed().Revision == traffic.Newest(s.Live)
}

// cohorts returns the canaries that share a cycle. One that dependsOn puts after another of them cannot go with that, and goes alone.
func cohorts(nodes []*Node, groupOf map[string]int) [][]*Step {
	byGroup := map[int][]*Step{}
	followsCanary := map[*Node]bool{}
	for _, n := range nodes {
		if n.Step != nil && n.Step.joinsCohort() && !n.followsCanary(followsCanary) {
			byGroup[groupOf[n.Step.Key]] = append(byGroup[groupOf[n.Step.Key]], n.Step)
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(byGroup)), func(steps []*Step) bool { return len(steps) < 2 })
}

func (s *Step) joinsCohort() bool { return s.Rollout.Action == rollout.Progress || s.Rollout.IsStuck() }

// followsCanary reports whether the node waits for a canary of its own cycle. It remembers its answers in known.
func (n *Node) followsCanary(known map[*Node]bool) bool {
	if _, ok := known[n]; !ok {
		known[n] = slices.ContainsFunc(n.After, func(earlier *Node) bool {
			return earlier.Step != nil && (earlier.Step.joinsCohort() || earlier.followsCanary(known))
		})
	}
	return known[n]
}

// unordered returns a node for each step, none of which waits for another.
func unordered(steps []*Step) []*Node {
	nodes := make([]*Node, len(steps))
	for i, step := range steps {
		nodes[i] = &Node{Step: step}
	}
	return nodes
}

// orderCallersFirst sorts and links the steps so that each comes after those that depend on it, directly or not.
func orderCallersFirst(steps []*Step, keys []string, dependencies map[string][]string) (sorted []*Step, nodes []*Node) {
	byKey := map[string]*Step{}
	for _, step := range steps {
		byKey[step.Key] = step
	}
	exits := map[string][]*Node{}    // of each group that depends on the key
	callers := map[string][]string{} // the keys in those groups that depend on it and have a step
	for _, group := range slices.Backward(graph.Components(keys, func(key string) []string { return dependencies[key] })) {
		entry := &Node{}
		exit := &Node{After: []*Node{entry}}
		for _, key := range group {
			entry.After = append(entry.After, exits[key]...)
			if step := byKey[key]; step != nil {
				step.DependsOn = sortedSet(callers[key])
				n := &Node{Step: step}
				n.placeBetween(entry, exit)
				sorted, nodes = append(sorted, step), append(nodes, n)
			}
		}
		for _, key := range group {
			for _, dependency := range dependencies[key] {
				exits[dependency] = append(exits[dependency], exit)
				if byKey[key] != nil {
					callers[dependency] = append(callers[dependency], key)
				}
			}
		}
		nodes = append(nodes, entry, exit)
	}
	return sorted, nodes
}

// orderDeletions sorts and links the deletions so that each comes after those of its callers,
// and of the resources that still declare it in dependsOn.
func (p *planner) orderDeletions(deletions []*Step, usage *Usage) (sorted []*Step, nodes []*Node) {
	byName := map[string]*Step{}
	for _, step := range deletions {
		byName[step.ID.FullName()] = step
	}
	dependants := p.declaredDependants()
	callers := func(name string) []string {
		names := slices.Clone(dependants[name])
		for _, who := range usage.of(byName[name].Live) {
			names = append(names, who.resource.FullName())
		}
		return sortedSet(slices.DeleteFunc(names, func(caller string) bool { return byName[caller] == nil || caller == name }))
	}
	placed := map[string]*Node{}
	for _, name := range slices.Concat(graph.Components(slices.Sorted(maps.Keys(byName)), callers)...) {
		n := &Node{Step: byName[name]}
		for _, caller := range callers(name) {
			n.Step.DependsOn = append(n.Step.DependsOn, byName[caller].Key)
			if earlier := placed[caller]; earlier != nil { // on a cycle, one has to go first
				n.After = append(n.After, earlier)
			}
		}
		placed[name] = n
		sorted = append(sorted, n.Step)
		nodes = append(nodes, n)
	}
	return sorted, nodes
}

// declaredDependants gives, for each resource, those that list it in dependsOn. All go by their full names.
func (p *planner) declaredDependants() map[string][]string {
	dependants := map[string][]string{}
	for _, r := range p.Fleet.Resources {
		for _, edge := range p.Graph.Edges(r.Key) {
			if edge.DependsOn {
				name := p.Fleet.Resource(edge.To).FullName()
				dependants[name] = append(dependants[name], r.FullName())
			}
		}
	}
	return dependants
}
