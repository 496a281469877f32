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

// A Node is a step together with the nodes that it waits for. A node without a step is a barrier:
// it does no work, and succeeds if all the nodes that it waits for succeed.
type Node struct {
	Step  *Step
	After []*Node
	// GateAfter is set on the gate that stands between that wave and the later ones.
	GateAfter *Wave
}

// Dependencies returns the steps that the node waits for: all its direct dependencies, and up to limit indirect ones, nearest first.
// It does not look through a gate, since a gate checks the earlier waves itself.
func (n *Node) Dependencies(limit int) []*Step {
	const direct = 3 // a direct dependency is three links away: this group's entry barrier, the other group's exit barrier, its node
	var steps []*Step
	seen := map[*Node]bool{}
	level := n.After
	for depth := 1; len(level) > 0 && limit > 0; depth++ {
		var next []*Node
		for _, earlier := range level {
			if seen[earlier] || limit == 0 || earlier.GateAfter != nil {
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

// orderDeploys links the steps according to the dependency graph. A group is a single resource or a cycle, and gets two barriers.
// The entry barrier waits for the group's dependencies, and the exit barrier waits for the group itself.
// The barriers carry order and failure through resources that are unchanged or not selected. entries and exits hold them by key.
func orderDeploys(steps []*Step, g *graph.Graph, groups [][]string) (nodes []*Node, entries, exits map[string]*Node) {
	byKey := map[string]*Node{}
	for _, step := range steps {
		byKey[step.Key] = &Node{Step: step}
		nodes = append(nodes, byKey[step.Key])
	}
	entries, exits = map[string]*Node{}, map[string]*Node{}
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
				n.PlaceBetween(entry, exit)
				n.After = append(n.After, firstOnCycle(g.Edges(key), byKey, exits)...)
			}
		}
		waitForStuckMember(group, byKey)
		for _, key := range group {
			entries[key], exits[key] = entry, exit
		}
		nodes = append(nodes, entry, exit)
	}
	return nodes, entries, exits
}

// PlaceBetween makes the node wait for the entry barrier of its group, and makes the exit barrier wait for it.
func (n *Node) PlaceBetween(entry, exit *Node) {
	if n.Step.Action != None {
		n.After = append(n.After, entry)
	}
	if n.Step.blocksDependants() {
		exit.After = append(exit.After, n)
	}
}

// waitForStuckMember makes the members of a cycle wait for a member that is blocked or held, so that they are skipped like any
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

// firstOnCycle returns the resources that a resource lists in dependsOn and that are on its own cycle. They are deployed before it.
// A resource is on the same cycle if it has no exit barrier yet.
func firstOnCycle(edges []graph.Edge, byKey, exits map[string]*Node) []*Node {
	var first []*Node
	for _, e := range edges {
		if member := byKey[e.To]; e.DependsOn && exits[e.To] == nil && member != nil && member.Step.blocksDependants() {
			first = append(first, member)
		}
	}
	return first
}

// blocksDependants reports whether the step's dependants must wait for it. They need not if the step only retries another tool's
// failed deploy and the resource is still usable, because such a retry must not block a hotfix.
// If the failed deploy was runcue's own, they do wait, because they may need that version.
func (s *Step) blocksDependants() bool {
	if s.Action != Retry || s.Run != nil || s.Rollout.Action != rollout.Done || !readiness.Usable(s.Live) {
		return true
	}
	return record.Of(s.Live).Rollout.Deployed().Revision == traffic.Newest(s.Live)
}

// rolloutGroups groups the canaries that are on the same cycle. If a canary lists another canary of its cycle in dependsOn,
// it is left out of the group, and advances alone after that dependency.
func rolloutGroups(nodes []*Node, groupOf map[string]int) [][]*Step {
	byGroup := map[int][]*Step{}
	followsCanary := map[*Node]bool{}
	for _, n := range nodes {
		if n.Step != nil && n.Step.joinsRolloutGroup() && !n.followsCanary(followsCanary) {
			byGroup[groupOf[n.Step.Key]] = append(byGroup[groupOf[n.Step.Key]], n.Step)
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(byGroup)), func(steps []*Step) bool { return len(steps) < 2 })
}

func (s *Step) joinsRolloutGroup() bool {
	return s.Rollout.Action == rollout.Progress || s.Rollout.IsStuck()
}

// followsCanary reports whether the node waits for a canary of its own cycle. It remembers its answers in known.
func (n *Node) followsCanary(known map[*Node]bool) bool {
	if _, ok := known[n]; !ok {
		known[n] = slices.ContainsFunc(n.After, func(earlier *Node) bool {
			return earlier.Step != nil && (earlier.Step.joinsRolloutGroup() || earlier.followsCanary(known))
		})
	}
	return known[n]
}
