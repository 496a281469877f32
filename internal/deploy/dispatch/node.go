package dispatch

import "sync/atomic"

// A Node is a piece of work and its dependencies.
// A node with nil Work is a barrier: it ends when its dependencies have ended, and passes on any failure among them.
type Node struct {
	Work  Work
	After []*Node
	// Cost estimates the work's duration, in any unit. The node at the head of the most expensive chain of dependents starts first.
	Cost int

	next     []*Node // the nodes that have this one in After
	pending  int     // the number of nodes in After that have not ended
	priority int
	state    State
	reason   Reason // the last reason passed to Work.Blocked
	failed   Work   // the work that failed originally: this node's or a dependency's
	// ended is atomic because Dependencies reads it. Only the dispatcher's goroutine uses the other unexported fields.
	ended atomic.Bool
}

// Dependencies returns the nearest unfinished work that the node waits for, looking through barriers. Any goroutine may call it.
func (n *Node) Dependencies() []Work {
	var found []Work
	seen := map[*Node]bool{}
	queue := []*Node{n}
	for i := 0; i < len(queue); i++ {
		for _, earlier := range queue[i].nearest() {
			switch {
			case seen[earlier]:
			case earlier.Work == nil:
				queue = append(queue, earlier)
			default:
				found = append(found, earlier.Work)
			}
			seen[earlier] = true
		}
	}
	return found
}

// nearest returns the unfinished nodes in After that have work. If there are none, it returns the unfinished barriers.
func (n *Node) nearest() []*Node {
	var work, barriers []*Node
	for _, earlier := range n.After {
		switch {
		case earlier.ended.Load():
		case earlier.Work == nil:
			barriers = append(barriers, earlier)
		default:
			work = append(work, earlier)
		}
	}
	if len(work) > 0 {
		return work
	}
	return barriers
}

// block tells the work why it is waiting, if the reason has changed.
func (n *Node) block(reason Reason) {
	if n.Work != nil && n.state != Resuming && n.reason != reason {
		n.reason = reason
		n.Work.Blocked(reason)
	}
}

// link fills in each node's dependents. It sets each node's priority to the cost of the most expensive path that starts there.
func link(nodes []*Node) {
	for _, n := range nodes {
		n.pending = len(n.After)
		for _, earlier := range n.After {
			earlier.next = append(earlier.next, n)
		}
	}
	measured := map[*Node]bool{}
	var measure func(*Node)
	measure = func(n *Node) {
		if measured[n] {
			return
		}
		measured[n] = true
		for _, next := range n.next {
			measure(next)
			n.priority = max(n.priority, next.priority)
		}
		n.priority += n.Cost
	}
	for _, n := range nodes {
		measure(n)
	}
}
