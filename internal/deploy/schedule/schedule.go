package schedule

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"
	"time"
)

// A scheduler makes every decision on one goroutine, and attempts send it what
// happened. So when work ends, the work that it frees competes for its slot.
type scheduler struct {
	slots    int
	holders  map[*Node]bool // of a slot
	ready    []*Node        // the highest priority first
	attempts int            // that have yet to report their end
	events   chan event
}

// An event frees a node's slot. Unless the state is Running, it also ends the node's attempt.
type event struct {
	node  *Node
	state State
}

// Run runs the nodes, which must hold no cycle, until all have ended. When ctx
// ends it starts nothing new, and returns once the running attempts have.
func Run(ctx context.Context, nodes []*Node, slots int) {
	s := &scheduler{slots: slots, holders: map[*Node]bool{}, events: make(chan event, len(nodes))}
	link(nodes)
	for _, n := range nodes {
		if len(n.After) == 0 {
			s.open(n)
		}
	}
	for _, n := range nodes {
		if n.state == Waiting {
			n.block(OnDependency)
		}
	}

	for ctx.Err() == nil && s.attempts+len(s.ready) > 0 {
		quotaFrees := s.dispatch(ctx)
		select {
		case e := <-s.events:
			s.handle(e)
		case <-quotaFrees:
		case <-ctx.Done():
		}
		for len(s.events) > 0 {
			s.handle(<-s.events)
		}
	}
	for s.attempts > 0 {
		s.handle(<-s.events)
	}
}

// open is called when a node waits for no other any more.
func (s *scheduler) open(n *Node) {
	state := Succeeded
	if n.Work != nil {
		state = n.Work.Open(n.failed)
	}
	s.enter(n, state)
}

func (s *scheduler) handle(e event) {
	delete(s.holders, e.node)
	if e.state != Running {
		s.attempts--
		s.enter(e.node, e.state)
	}
}

func (s *scheduler) enter(n *Node, state State) {
	n.state = state
	switch state {
	case Ready:
		s.enqueue(n)
	case Halfway:
		n.priority = math.MaxInt
		s.enqueue(n)
	case Succeeded, Failed:
		s.end(n)
	}
}

func (s *scheduler) enqueue(n *Node) {
	i := sort.Search(len(s.ready), func(i int) bool { return s.ready[i].priority < n.priority })
	s.ready = slices.Insert(s.ready, i, n)
}

// end passes a failure on, and opens the nodes that waited only for this one.
func (s *scheduler) end(n *Node) {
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
			s.open(next)
		}
	}
}

// dispatch starts what can start. If a quota holds work back, it returns a
// channel that fires when asking again makes sense.
func (s *scheduler) dispatch(ctx context.Context) <-chan time.Time {
	waits := map[Quota]time.Duration{}
	blocked := s.ready[:0]
	for _, n := range s.ready {
		reason := s.reserve(n, waits)
		if reason == NotBlocked {
			s.start(ctx, n)
			continue
		}
		n.block(reason)
		blocked = append(blocked, n)
	}
	s.ready = blocked

	if len(waits) == 0 {
		return nil
	}
	return time.After(slices.Min(slices.Collect(maps.Values(waits))))
}

// reserve takes a slot and quota for the node, or says which it lacks. It notes in waits each quota that is used up.
func (s *scheduler) reserve(n *Node, waits map[Quota]time.Duration) Reason {
	if len(s.holders) >= s.slots {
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
	s.holders[n] = true
	return NotBlocked
}

func (s *scheduler) start(ctx context.Context, n *Node) {
	n.state, n.reason = Running, NotBlocked
	s.attempts++
	go s.attempt(ctx, n)
}

// attempt runs on a goroutine of its own.
func (s *scheduler) attempt(ctx context.Context, n *Node) {
	freeSlot := func() { s.events <- event{n, Running} }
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
	s.events <- event{n, next}
}
