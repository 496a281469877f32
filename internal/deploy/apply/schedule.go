package apply

import (
	"context"
	"math"
	"slices"
	"sort"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/cloudrun"
)

// A scheduler starts tasks when their dependencies, a slot and the quota allow.
//
// One goroutine makes every decision, and tasks send it what happened. So when
// a rollout ends, the services that it frees compete for its slot, and the one
// with the longest path ahead wins. A task that must wait for the quota or for
// a retry holds no slot, so a throttled region does not hold up another.
type scheduler struct {
	*runner
	ready   []*node // the deepest first
	slots   int     // that are free
	running int     // goroutines that have yet to report back
	events  chan func()
	workers errgroup.Group
	// throttled holds when the observer last heard of each location.
	throttled map[addr.Location]time.Time
}

// schedule runs the nodes until each has a result.
func (r *runner) schedule(ctx context.Context, nodes []*node) {
	s := &scheduler{runner: r, slots: r.Parallelism, events: make(chan func(), len(nodes)), throttled: map[addr.Location]time.Time{}}
	measure(nodes)
	for _, n := range slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.waits > 0 }) {
		s.open(n)
	}
	for ctx.Err() == nil && (s.running > 0 || len(s.ready) > 0) {
		quotaFrees := s.dispatch(ctx)
		select {
		case event := <-s.events:
			for event(); len(s.events) > 0; {
				(<-s.events)()
			}
		case <-quotaFrees:
		case <-ctx.Done():
		}
	}
	for s.running > 0 {
		(<-s.events)()
	}
	_ = s.workers.Wait() // a task's failure is its result, not the group's

	for _, n := range nodes {
		if t := n.task; t != nil && t.result.Outcome == "" {
			t.abandon(context.Cause(ctx))
			r.Observer.Finished(t.result)
		}
	}
}

// open is called when a node waits for nothing more.
func (s *scheduler) open(n *node) {
	switch t := n.task; {
	case t == nil:
		s.pass(n)
	case t.idle():
		t.end(t.judge(t.approved, t.approved.Live))
		s.finish(n)
	case n.cause != "":
		t.skip(n.cause + " failed")
		s.finish(n)
	case t.result.Outcome != "": // refused at the last moment
		s.finish(n)
	default:
		i := sort.Search(len(s.ready), func(i int) bool { return s.ready[i].depth < n.depth })
		s.ready = slices.Insert(s.ready, i, n)
	}
}

func (s *scheduler) finish(n *node) {
	s.Observer.Finished(n.task.result)
	if n.cause == "" && !n.task.usable() {
		n.cause = n.task.approved.Key
	}
	s.pass(n)
}

func (s *scheduler) pass(n *node) {
	for _, next := range n.next {
		if next.cause == "" {
			next.cause = n.cause
		}
		if next.waits--; next.waits == 0 {
			s.open(next)
		}
	}
}

// dispatch starts what can start. If a quota holds a task back, it returns a
// channel that fires when asking again makes sense.
func (s *scheduler) dispatch(ctx context.Context) <-chan time.Time {
	type need struct {
		addr.Location
		write bool
	}
	full := map[need]bool{}
	soonest := time.Hour
	s.ready = slices.DeleteFunc(s.ready, func(n *node) (started bool) {
		needs := need{n.task.approved.ID.Location, n.task.current.Write != nil}
		if s.slots == 0 || full[needs] {
			return false
		}
		turn, wait := s.client.TryTurn(needs.Location, needs.write)
		if wait > 0 {
			full[needs], soonest = true, min(soonest, wait)
			s.noteThrottled(needs.Location, wait)
			return false
		}
		s.start(ctx, n, turn)
		return true
	})
	if len(full) == 0 {
		return nil
	}
	return time.After(soonest)
}

func (s *scheduler) noteThrottled(l addr.Location, wait time.Duration) {
	if wait >= time.Second && time.Since(s.throttled[l]) >= time.Minute {
		s.throttled[l] = time.Now()
		s.Observer.Throttled(l)
	}
}

func (s *scheduler) start(ctx context.Context, n *node, turn cloudrun.Turn) {
	s.slots--
	s.running++
	s.Observer.Started(n.task.approved)
	s.workers.Go(func() error {
		held := 1
		release := func() {
			freed := held
			held = 0
			s.events <- func() { s.slots += freed }
		}
		delay, again := n.task.run(ctx, turn, release)
		if again {
			if !n.task.inFlight && delay > 0 {
				s.Observer.Deferred(n.task.approved)
			}
			release()
			select {
			case <-time.After(delay):
			case <-ctx.Done():
			}
		}
		s.events <- func() {
			s.slots += held
			s.running--
			switch {
			case again:
				if n.task.inFlight || delay == 0 { // it is halfway, and its rollout may be under way, unwatched and uncounted
					n.depth = math.MaxInt
				}
				s.open(n)
			case n.task.result.Outcome != "": // else it was interrupted, and fails no one
				s.finish(n)
			}
		}
		return nil
	})
}
