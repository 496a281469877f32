package dispatch

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"
	"time"
)

// A dispatcher makes all scheduling decisions on one goroutine. Attempts report to it through events.
// When a node ends, the nodes that it unblocks can therefore compete for the slot that it frees.
type dispatcher struct {
	slots    int
	holders  map[*Node]bool // nodes that occupy a slot
	ready    []*Node        // the highest priority first
	attempts int            // attempts that have not reported their end yet
	events   chan event
}

// An event frees a node's slot. Unless the state is Running, it also ends the node's attempt.
type event struct {
	node  *Node
	state State
}

// Run runs the nodes until all have ended. The nodes must not form a cycle.
// When ctx is done, Run starts no new attempts, and returns after the running attempts have returned.
func Run(ctx context.Context, nodes []*Node, slots int) {
	d := &dispatcher{slots: slots, holders: map[*Node]bool{}, events: make(chan event, len(nodes))}
	link(nodes)
	for _, n := range nodes {
		if len(n.After) == 0 {
			d.open(n)
		}
	}
	for _, n := range nodes {
		if n.state == Waiting {
			n.block(OnDependency)
		}
	}

	for ctx.Err() == nil && d.attempts+len(d.ready) > 0 {
		quotaFrees := d.startReady(ctx)
		select {
		case e := <-d.events:
			d.handle(e)
		case <-quotaFrees:
		case <-ctx.Done():
		}
		for len(d.events) > 0 {
			d.handle(<-d.events)
		}
	}
	for d.attempts > 0 {
		d.handle(<-d.events)
	}
}

// open is called when all of a node's dependencies have ended.
func (d *dispatcher) open(n *Node) {
	state := Succeeded
	if n.Work != nil {
		state = n.Work.Open(n.failed)
	}
	d.enter(n, state)
}

func (d *dispatcher) handle(e event) {
	delete(d.holders, e.node)
	if e.state != Running {
		d.attempts--
		d.enter(e.node, e.state)
	}
}

func (d *dispatcher) enter(n *Node, state State) {
	n.state = state
	switch state {
	case Ready:
		d.enqueue(n)
	case Resuming:
		n.priority = math.MaxInt
		d.enqueue(n)
	case Succeeded, Failed:
		d.end(n)
	}
}

func (d *dispatcher) enqueue(n *Node) {
	i := sort.Search(len(d.ready), func(i int) bool { return d.ready[i].priority < n.priority })
	d.ready = slices.Insert(d.ready, i, n)
}

// end propagates any failure to the nodes that depend on n, and opens those that have no other pending dependency.
func (d *dispatcher) end(n *Node) {
	n.ended.Store(true)
	if n.state == Failed && n.failed == nil {
		n.failed = n.Work
	}
	for _, next := range n.next {
		if next.failed == nil {
			next.failed = n.failed
		}
		next.pending--
		if next.pending == 0 {
			d.open(next)
		}
	}
}

// startReady starts each ready node that can get a slot and quota.
// If any node is waiting for quota, it returns a channel that fires when it is time to try again.
func (d *dispatcher) startReady(ctx context.Context) <-chan time.Time {
	waits := map[Quota]time.Duration{}
	blocked := d.ready[:0]
	for _, n := range d.ready {
		reason := d.reserve(n, waits)
		if reason == NotBlocked {
			d.start(ctx, n)
			continue
		}
		n.block(reason)
		blocked = append(blocked, n)
	}
	d.ready = blocked

	if len(waits) == 0 {
		return nil
	}
	return time.After(slices.Min(slices.Collect(maps.Values(waits))))
}

// reserve takes a slot and quota for the node, or returns which of them is unavailable. It records each exhausted quota in waits.
func (d *dispatcher) reserve(n *Node, waits map[Quota]time.Duration) Reason {
	if len(d.holders) >= d.slots {
		return OnSlot
	}
	quota := n.Work.Quota()
	if waits[quota] > 0 {
		return OnQuota
	}
	if wait := n.Work.Reserve(); wait > 0 {
		waits[quota] = wait
		return OnQuota
	}
	d.holders[n] = true
	return NotBlocked
}

func (d *dispatcher) start(ctx context.Context, n *Node) {
	n.state, n.reason = Running, NotBlocked
	d.attempts++
	go d.attempt(ctx, n)
}

// attempt runs one attempt of the node's work. It is called on its own goroutine.
func (d *dispatcher) attempt(ctx context.Context, n *Node) {
	freeSlot := func() { d.events <- event{n, Running} }
	next, pause := n.Work.Attempt(ctx, freeSlot)
	if pause > 0 {
		if next == Ready {
			n.Work.Blocked(OnPause)
		}
		freeSlot()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	d.events <- event{n, next}
}
