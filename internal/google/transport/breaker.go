package transport

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
)

const (
	// MaxSilence is how long a location may answer nothing before its breaker opens,
	// given minProbing of probes. Even a write that hangs then ends within 30 seconds.
	MaxSilence    = 20 * time.Second
	minProbing    = 8 * time.Second
	probeInterval = time.Second
	// coolDown is how long a breaker stays open. After it, calls are sent again.
	coolDown = 30 * time.Second
)

// A breaker, while it is open, fails every call to a location at once, so that a
// thousand resources need not each wait out their own retries. A failed call may be
// bad luck, so it only starts probes. The breaker opens if those get no answer either.
//
// The zero value is closed.
type breaker struct {
	answers atomic.Int64
	probing atomic.Bool

	mu       sync.Mutex
	closed   context.Context
	cancel   context.CancelCauseFunc
	openedAt time.Time
}

// whileClosed returns a context that ends, with the cause, when the breaker opens.
func (b *breaker) whileClosed() context.Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeIfDue()
	return b.closed
}

func (b *breaker) open(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeIfDue()
	b.cancel(cause)
	b.openedAt = time.Now()
}

func (b *breaker) closeIfDue() {
	if b.closed == nil || b.closed.Err() != nil && time.Since(b.openedAt) >= coolDown {
		b.closed, b.cancel = context.WithCancelCause(context.Background())
	}
}

// guard returns a context that also ends if the breaker is open, or opens.
func (b *breaker) guard(ctx context.Context) (guarded context.Context, release func()) {
	closed := b.whileClosed()
	guarded, cancel := context.WithCancelCause(ctx)
	if closed.Err() != nil { // AfterFunc would be too late, since it starts a goroutine
		cancel(context.Cause(closed))
	}
	stop := context.AfterFunc(closed, func() { cancel(context.Cause(closed)) })
	return guarded, func() {
		stop()
		cancel(nil)
	}
}

// noteSilence probes a location, because a call that began at start went unanswered.
// If the first probe goes unanswered too, the whole API may be down. Then all
// locations are probed, rather than one by one as their resources get their turn.
func (c *Caller) noteSilence(l addr.Location, start time.Time, cause error) {
	deadline := time.Now().Add(max(MaxSilence-time.Since(start), minProbing))
	c.startProbes(l, deadline, cause, func() {
		for other := range c.watched() {
			c.startProbes(other, deadline, cause, func() {})
		}
	})
}

// startProbes probes a region in the background until any call to it is answered.
// If none is by the deadline, it opens the breaker.
func (c *Caller) startProbes(l addr.Location, deadline time.Time, cause error, firstProbeFailed func()) {
	if l.Region == "" || l.Region == addr.AllRegions {
		return
	}
	b := &c.at(l).breaker
	started := b.probing.CompareAndSwap(false, true)
	if !started {
		return
	}
	answers := b.answers.Load()
	probe, send := c.api.Probe(l)
	c.probes.Go(func() {
		defer b.probing.Store(false)
		ctx, cancel := context.WithCancel(b.whileClosed())
		defer cancel()
		sent := 0
		for {
			err := Sleep(ctx, probeInterval)
			if err != nil || b.answers.Load() != answers {
				return
			}
			if !time.Now().Before(deadline) {
				b.open(errors.New(cause.Error())) // without the code, so that nothing tries again
				return
			}
			if sent == 1 {
				firstProbeFailed()
			}
			// A probe needs no permit: if the quota is used up, the refusal is an answer, which exchange counts.
			c.probes.Go(func() { _ = c.exchange(ctx, probe, send) })
			sent++
		}
	})
}
