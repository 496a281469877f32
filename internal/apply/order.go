package apply

import (
	"slices"

	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/meaning"
	"github.com/runcue/runcue/internal/plan"
)

// A node is a task, or with no task a junction that only passes readiness on.
type node struct {
	task *task
	next []*node // those that wait for this one
	// waits counts the nodes that this one still waits for.
	waits int
	// cause is the key of a failed service that this one depends on.
	cause string
	// depth is the number of writes on the longest path from here.
	depth int
}

func (n *node) after(earlier *node) {
	earlier.next = append(earlier.next, n)
	n.waits++
}

// orderDeploys links the tasks as the graph says. Each group of the graph gets a
// junction that is passed once the group and all that it depends on are ready.
// So order and failure also travel through services that are unchanged or not selected.
func orderDeploys(tasks []*task, g *graph.Graph) []*node {
	var nodes []*node
	byKey := map[string]*node{}
	for _, t := range tasks {
		n := &node{task: t}
		nodes, byKey[t.approved.Key] = append(nodes, n), n
	}
	if g == nil {
		return nodes
	}

	passed := map[string]*node{}
	for _, group := range g.Groups() {
		entry, exit := &node{}, &node{}
		exit.after(entry)
		nodes = append(nodes, entry, exit)
		for _, key := range group {
			n := byKey[key]
			for _, e := range g.Edges(key) {
				if earlier := passed[e.To]; earlier != nil {
					entry.after(earlier)
				} else if member := byKey[e.To]; e.DependsOn && n != nil && member != nil && blocks(member.task.approved) {
					n.after(member) // on a cycle of URLs, dependsOn still says who goes first
				}
			}
			if n == nil {
				continue
			}
			if n.task.approved.Action != plan.None {
				n.after(entry)
			}
			if blocks(n.task.approved) {
				exit.after(n)
			}
		}
		for _, key := range group {
			passed[key] = exit
		}
	}
	return nodes
}

// blocks reports whether dependants wait for the step. Someone else's failed
// deploy must not hold up a hotfix, as long as an older revision serves.
func blocks(step *plan.Step) bool { return step.Action != plan.Retry || !meaning.Serves(step.Live) }

// orderDeletions links each deletion to those of its callers, which the plan lists before it.
func orderDeletions(tasks []*task) []*node {
	var nodes []*node
	for _, t := range tasks {
		n := &node{task: t}
		for _, earlier := range nodes {
			if slices.Contains(t.approved.DependsOn, earlier.task.approved.Key) {
				n.after(earlier)
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// measure sets each node's depth.
func measure(nodes []*node) {
	measured := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if measured[n] {
			return
		}
		measured[n] = true
		for _, next := range n.next {
			visit(next)
			n.depth = max(n.depth, next.depth)
		}
		if n.task != nil && n.task.approved.Write != nil {
			n.depth++
		}
	}
	for _, n := range nodes {
		visit(n)
	}
}
