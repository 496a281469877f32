package canaries

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// A Group is the canaries on one cycle. They call each other, so none moves to a share until
// all have passed the steps before it. Most groups have one member. A Group is safe for concurrent use.
type Group struct {
	mu sync.Mutex
	// earned holds, by key, the share of the traffic that each member is ready to move to.
	earned  map[string]int32
	changed chan struct{} // closed and replaced whenever earned changes
	// stopped is canceled when a member ends without being promoted. Its cause is the error that the other members return.
	stopped context.Context
	cancel  context.CancelCauseFunc
}

// A peerError says that another member of the group has failed.
type peerError struct{ key string }

func (e peerError) Error() string { return e.key + ", which is on a cycle with it, has failed" }

// NewGroup returns a group of the resources with the keys.
func NewGroup(keys ...string) *Group {
	g := &Group{earned: map[string]int32{}, changed: make(chan struct{})}
	g.stopped, g.cancel = context.WithCancelCause(context.Background())
	for _, key := range keys {
		g.earned[key] = 0
	}
	return g
}

// Pass records that the member has passed every step before percent, and is ready to move to it.
func (g *Group) Pass(key string, percent int32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.earned[key] = percent
	close(g.changed)
	g.changed = make(chan struct{})
}

// least returns the highest share that all members are ready for, and a channel that is closed when that may have changed.
func (g *Group) least() (int32, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Min(slices.Collect(maps.Values(g.earned))), g.changed
}

// Await calls Pass, and then waits until all the other members are ready to move to percent too. It calls waiting before it blocks.
func (g *Group) Await(ctx context.Context, key string, percent int32, waiting func()) error {
	g.Pass(key, percent)
	for {
		least, changed := g.least()
		switch {
		case least == 100: // some may already be promoted, so it is too late to go back together
			return nil
		case g.stopped.Err() != nil:
			return context.Cause(g.stopped)
		case least >= percent:
			return nil
		}
		waiting()
		select {
		case <-changed:
		case <-g.stopped.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Sleep pauses for the duration. It ends early, with an error, if the group stops.
func (g *Group) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-g.stopped.Done():
		return context.Cause(g.stopped)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stop tells the other members that this member has ended with err.
// If err is an InconclusiveError, the others keep their traffic. Otherwise they roll back.
func (g *Group) Stop(key string, err error) {
	if _, inconclusive := errors.AsType[InconclusiveError](err); inconclusive {
		g.cancel(InconclusiveError(key + ", which is on a cycle with it, is held"))
		return
	}
	g.cancel(peerError{key})
}
