package cloudrun

import (
	"context"
	"sync"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
)

// DefaultWriteRate is Cloud Run's quota of writes a minute for a project and region.
const DefaultWriteRate = 180

const (
	readRate    = 3000
	quotaWindow = time.Minute
	// quotaPatience is how long a quota may refuse every call before runcue gives up.
	quotaPatience = 5 * time.Minute
	// The range of the gap between calls while others use up the quota.
	minGap, maxGap = 20 * time.Millisecond, 4 * time.Second
)

type quotaKey struct {
	addr.Location
	write bool
}

// quotas holds a read and a write quota for each location.
type quotas struct {
	writeRate int

	mu  sync.Mutex
	all map[quotaKey]*quota
}

func (q *quotas) of(l addr.Location, write bool) *quota {
	q.mu.Lock()
	defer q.mu.Unlock()
	key := quotaKey{l, write}
	if q.all[key] == nil {
		q.all[key] = &quota{rate: readRate}
		if write {
			q.all[key].rate = q.writeRate
		}
	}
	return q.all[key]
}

// A quota allows rate calls in any window, and spaces them out while the server
// refuses them all the same.
//
// A token bucket will not do: with a full burst it allows twice the rate in the
// first minute, and without one a small fleet waits for no reason. A call counts
// until a window after its answer, because the server saw it no later than that.
type quota struct {
	rate int // 0 is no limit

	mu      sync.Mutex
	held    int         // permits that are out
	frees   []time.Time // when each spent permit comes back, in order
	waiting int         // callers of await, who go before callers of TryTurn
	gap     time.Duration
	next    time.Time // no permit before this
	// The first and the last of the refusals since the last call that got through.
	refusedSince, refusedLast time.Time
}

// A Permit allows one call within the quota.
type Permit struct{ quota *quota }

// A Turn is the permits for reading a service and then writing it. Either may be nil.
type Turn struct{ Read, Write *Permit }

// Return gives back the permits that were not used.
func (t Turn) Return() {
	t.Read.Return()
	t.Write.Return()
}

// TryTurn returns a turn at the location, with a permit to write if that is asked for.
// If a quota has none to give, it returns how long it is pointless to ask again.
func (c *Client) TryTurn(l addr.Location, write bool) (turn Turn, wait time.Duration) {
	if c.pulses.of(l).alive.Err() != nil {
		return Turn{}, 0 // each call fails at once, which is not worth waiting for
	}
	reads, writes := c.quotas.of(l, false), c.quotas.of(l, true)
	reads.mu.Lock()
	defer reads.mu.Unlock()
	writes.mu.Lock()
	defer writes.mu.Unlock()
	if wait = reads.delay(reads.waiting); write {
		wait = max(wait, writes.delay(writes.waiting))
	}
	if wait > 0 {
		return Turn{}, wait
	}
	if turn.Read = reads.take(); write {
		turn.Write = writes.take()
	}
	return turn, 0
}

// AwaitWrite returns a permit for one write at the location, once there is one.
func (c *Client) AwaitWrite(ctx context.Context, l addr.Location) (*Permit, error) {
	ctx, unbind := c.pulses.of(l).bind(ctx)
	defer unbind()
	return c.quotas.of(l, true).await(ctx)
}

func (q *quota) await(ctx context.Context) (*Permit, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting++
	defer func() { q.waiting-- }()
	for {
		wait := q.delay(0)
		if wait == 0 {
			return q.take(), nil
		}
		q.mu.Unlock()
		err := sleep(ctx, wait)
		q.mu.Lock()
		if err != nil {
			return nil, err
		}
	}
}

// delay returns 0 if a permit can be given out and reserved more remain, and else when to ask again.
func (q *quota) delay(reserved int) time.Duration {
	now := time.Now()
	for len(q.frees) > 0 && !q.frees[0].After(now) {
		q.frees = q.frees[1:]
	}
	if wait := q.next.Sub(now); wait > 0 && !q.hopeless() {
		return wait
	}
	if q.rate > 0 && q.held+len(q.frees)+reserved >= q.rate {
		wait := time.Second // a permit that is out may be returned unused
		if len(q.frees) > 0 {
			wait = min(wait, q.frees[0].Sub(now))
		}
		return wait
	}
	return 0
}

func (q *quota) take() *Permit {
	q.held++
	q.next = time.Now().Add(q.gap)
	return &Permit{q}
}

func (q *quota) hopeless() bool { return q.refusedLast.Sub(q.refusedSince) > quotaPatience }

// Return gives back a permit that was not used. It does nothing to any other, or to nil.
func (p *Permit) Return() {
	if p == nil || p.quota == nil {
		return
	}
	p.quota.mu.Lock()
	p.quota.held--
	p.quota.mu.Unlock()
	p.quota = nil
}

// spend records the call, and reports whether the quota has been refusing calls for too long.
func (p *Permit) spend(refused bool) (hopeless bool) {
	q, now := p.quota, time.Now()
	p.quota = nil
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held--
	if refused {
		q.gap = min(max(2*q.gap, minGap), maxGap)
		if now.Sub(q.refusedLast) > quotaWindow {
			q.refusedSince = now
		}
		q.refusedLast = now
		return q.hopeless()
	}
	if q.gap /= 2; q.gap < minGap {
		q.gap = 0
	}
	q.refusedSince, q.refusedLast = time.Time{}, time.Time{}
	if q.rate > 0 {
		q.frees = append(q.frees, now.Add(quotaWindow))
	}
	return false
}
