package apply

import (
	"github.com/runcue/runcue/internal/deploy/plan"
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

// link gives the scheduler's nodes for the plan's.
func link(planned []*plan.Node, tasks []*task) []*node {
	byStep := map[*plan.Step]*task{}
	for _, t := range tasks {
		byStep[t.approved] = t
	}
	nodes, linked := make([]*node, len(planned)), map[*plan.Node]*node{}
	for i, p := range planned {
		nodes[i] = &node{task: byStep[p.Step]}
		linked[p] = nodes[i]
	}
	for i, p := range planned {
		for _, earlier := range p.After {
			nodes[i].after(linked[earlier])
		}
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
