package cloudrun

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

const (
	// A location is dead once it has been silent for deadAfter, and has been
	// probed for at least minProbing. Even a write that hangs then ends within 30 seconds.
	deadAfter  = 20 * time.Second
	minProbing = 8 * time.Second
	probeEvery = time.Second
	// probeName need not exist: "not found" and "denied" are answers too.
	probeName = "runcue-probe"
)

// A pulse tells a dead location from an unlucky or slow call, so that a thousand
// services need not each wait out their own retries. Failed calls alone prove
// nothing: they only start a series of cheap probes.
type pulse struct {
	// alive ends, for good, with the reason why the location counts as dead.
	alive context.Context
	kill  context.CancelCauseFunc

	answers  atomic.Int64
	examined atomic.Bool
}

// bind returns a context that also ends if the location dies.
func (p *pulse) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if p.alive.Err() != nil {
		cancel(context.Cause(p.alive))
	}
	stop := context.AfterFunc(p.alive, func() { cancel(context.Cause(p.alive)) })
	return ctx, func() { stop(); cancel(nil) }
}

// pulses holds the pulse of each location that the client has heard of.
type pulses struct {
	mu     sync.Mutex
	all    map[addr.Location]*pulse
	probes sync.WaitGroup
}

func (ps *pulses) of(l addr.Location) *pulse {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.all[l] == nil {
		p := &pulse{}
		p.alive, p.kill = context.WithCancelCause(context.Background())
		ps.all[l] = p
	}
	return ps.all[l]
}

func (ps *pulses) locations() []addr.Location {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Collect(maps.Keys(ps.all))
}

func (ps *pulses) close() {
	for _, l := range ps.locations() {
		ps.of(l).kill(errors.New("the client is closed"))
	}
	ps.probes.Wait()
}

// suspect has a location examined, because a call that began at since went unanswered.
// If its first probe goes unanswered too, the whole endpoint may be dead. Then all
// locations are examined, rather than one by one as their services get their turn.
func (c *Client) suspect(l addr.Location, since time.Time, cause error) {
	verdict := time.Now().Add(max(deadAfter-time.Since(since), minProbing))
	c.examine(l, verdict, cause, func() {
		for _, other := range c.pulses.locations() {
			c.examine(other, verdict, cause, func() {})
		}
	})
}

// examine probes the location in the background until any call to it is answered.
// If none is by the time of the verdict, it is dead.
func (c *Client) examine(l addr.Location, verdict time.Time, cause error, firstProbeFailed func()) {
	p := c.pulses.of(l)
	if l.Region == "" || l.Region == allRegions || !p.examined.CompareAndSwap(false, true) {
		return
	}
	before := p.answers.Load()
	c.pulses.probes.Go(func() {
		defer p.examined.Store(false)
		ctx, cancel := context.WithCancel(p.alive)
		defer cancel()
		for sent := 0; sleep(ctx, probeEvery) == nil && p.answers.Load() == before; sent++ {
			if !time.Now().Before(verdict) {
				p.kill(errors.New(cause.Error())) // without the code, so that nothing tries again
				return
			}
			if sent == 1 {
				firstProbeFailed()
			}
			c.pulses.probes.Go(func() { c.probe(ctx, l) })
		}
	})
}

// probe asks without a permit: if the quota is used up, the refusal is an answer.
func (c *Client) probe(ctx context.Context, l addr.Location) {
	name := addr.ID{Kind: kind.Service, Location: l, Name: probeName}.FullName()
	_ = c.exchange(ctx, request{method: "GetService", resource: name, Location: l}, func(ctx context.Context) error {
		_, err := c.services.GetService(ctx, &runpb.GetServiceRequest{Name: name}, noRetry())
		return err
	})
}
