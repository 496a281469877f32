package apply

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// A cohort is the canaries on one cycle. They call each other, so none gets a share that not all have earned.
// Each task has one, though most are alone in it.
type cohort struct {
	mu sync.Mutex
	// earned holds the share that each member may now move to.
	earned  map[*task]int32
	changed chan struct{} // it is closed and replaced whenever earned changes
	// stopped ends when a member does so short of its promotion. Its cause is the error for the others.
	stopped context.Context
	cancel  context.CancelCauseFunc
}

// A peerError says that another member has failed.
type peerError struct{ key string }

func (e peerError) Error() string { return e.key + ", which is on a cycle with it, has failed" }

// formCohort makes the tasks one cohort.
func formCohort(members ...*task) {
	c := &cohort{earned: map[*task]int32{}, changed: make(chan struct{})}
	c.stopped, c.cancel = context.WithCancelCause(context.Background())
	for _, t := range members {
		c.earned[t], t.cohort = 0, c
	}
}

// earn notes that the member has passed all that comes before the share.
func (c *cohort) earn(t *task, percent int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.earned[t] = percent
	close(c.changed)
	c.changed = make(chan struct{})
}

// least returns the share that all have earned, and a channel that is closed when that may have changed.
func (c *cohort) least() (int32, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Min(slices.Collect(maps.Values(c.earned))), c.changed
}

// await is earn, and then waits until all the others have earned the share too.
func (c *cohort) await(ctx context.Context, t *task, percent int32) error {
	c.earn(t, percent)
	for {
		least, changed := c.least()
		switch {
		case least == 100: // it is too late to go back together
			return nil
		case c.stopped.Err() != nil:
			return context.Cause(c.stopped)
		case least >= percent:
			return nil
		}
		t.runner.Observer.Doing(t.approved, "waiting for its cycle")
		select {
		case <-changed:
		case <-c.stopped.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// sleep ends early, with an error, if the cohort stops.
func (c *cohort) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-c.stopped.Done():
		return context.Cause(c.stopped)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// stop tells the others that the member ends with the error.
func (c *cohort) stop(t *task, err error) {
	if _, held := errors.AsType[heldError](err); held {
		c.cancel(heldError(t.approved.Key + ", which is on a cycle with it, is held"))
		return
	}
	c.cancel(peerError{t.approved.Key})
}
