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
	// MaxSilence is how long a location may go without responding before its breaker opens, provided that it has been
	// probed for at least minProbing. Even a write that hangs therefore fails within 30 seconds.
	MaxSilence    = 20 * time.Second
	minProbing    = 8 * time.Second
	probeInterval = time.Second
	// coolDown is how long a breaker stays open. After it, calls are sent again.
	coolDown = 30 * time.Second
)

// A breaker is the circuit breaker of one location. While it is open, every call to the location fails immediately, so
// that a thousand resources do not each wait for their own retries. A single failed call may be a fluke, so it only
// starts probes. The breaker opens if the probes get no response either.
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
	if closed.Err() != nil { // cancel now, because AfterFunc runs its function asynchronously
		cancel(context.Cause(closed))
	}
	stop := context.AfterFunc(closed, func() { cancel(context.Cause(closed)) })
	return guarded, func() {
		stop()
		cancel(nil)
	}
}

// noteSilence starts probing a location after a call that began at start got no response. If the first probe also gets
// no response, the whole API may be down. In that case all locations are probed at once, instead of each waiting until
// one of its own calls fails.
func (c *Caller) noteSilence(l addr.Location, start time.Time, cause error) {
	deadline := time.Now().Add(max(MaxSilence-time.Since(start), minProbing))
	c.startProbes(l, deadline, cause, func() {
		for other := range c.watched() {
			c.startProbes(other, deadline, cause, func() {})
		}
	})
}

// startProbes probes a region in the background until any call to it gets a response. It opens the breaker if there is
// no response by the deadline.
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
				b.open(errors.New(cause.Error())) // drop the status code, so that callers do not retry
				return
			}
			if sent == 1 {
				firstProbeFailed()
			}
			// A probe needs no permit. If the quota is exhausted, exchange still counts the 429 as a response.
			c.probes.Go(func() { _ = c.exchange(ctx, probe, send) })
			sent++
		}
	})
}
