package transport

import (
	"context"
	"sync"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
)

const (
	quotaWindow = time.Minute
	// quotaRetryBudget is how long the server may throttle every call before runcue gives up.
	quotaRetryBudget = 5 * time.Minute
	// The minimum and maximum gap between calls while other clients are exhausting the quota.
	minGap, maxGap = 20 * time.Millisecond, 4 * time.Second
	// urgentReserve is how many writes of each window ReserveWrites keeps free.
	urgentReserve = 10
)

// A quota allows at most rate calls in any window. If the server still returns 429, it also spaces the calls out.
//
// A token bucket would not work. With a full burst it allows twice the rate in the first minute, and without a burst a
// small fleet waits needlessly. A call counts against the quota until one window after its response, because the
// server cannot have received it later than the response.
type quota struct {
	rate int // 0 is no limit

	mu      sync.Mutex
	held    int         // permits issued but not yet spent or returned
	frees   []time.Time // when each spent permit becomes available again, in order
	waiting int         // callers of await, which have priority over TryTurn
	// urgent counts the waiting callers that are urgent. reservers counts the active ReserveWrites reservations.
	urgent, reservers int
	gap               time.Duration
	next              time.Time // no permit is issued before this time
	// The times of the first and the last 429 since the last call that was not throttled.
	refusedSince, refusedLast time.Time
}

// A Permit allows one call within the quota.
type Permit struct{ quota *quota }

// A Turn holds the permits to read a resource and then write it. Either may be nil.
type Turn struct{ Read, Write *Permit }

// Return gives back the permits that were not used.
func (t Turn) Return() {
	t.Read.Return()
	t.Write.Return()
}

// TryTurn returns a read permit for the location, and a write permit if write is set. It does not block. If a permit
// is unavailable, it returns how long to wait before trying again.
func (c *Caller) TryTurn(l addr.Location, write bool) (turn Turn, wait time.Duration) {
	at := c.at(l)
	if at.breaker.whileClosed().Err() != nil {
		return Turn{}, 0 // the breaker is open, so calls fail immediately and need no permit
	}
	at.reads.mu.Lock()
	defer at.reads.mu.Unlock()
	at.writes.mu.Lock()
	defer at.writes.mu.Unlock()
	wait = at.reads.delay(at.reads.waiting)
	if write {
		wait = max(wait, at.writes.delay(at.writes.waiting+at.writes.reserve()))
	}
	if wait > 0 {
		return Turn{}, wait
	}
	turn.Read = at.reads.take()
	if write {
		turn.Write = at.writes.take()
	}
	return turn, 0
}

type urgentKey struct{}

// Urgent returns a context whose calls go ahead of all others that wait for the quota, and may use its reserve.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// ReserveWrites keeps a few of the location's writes free for urgent calls, until release is called.
func (c *Caller) ReserveWrites(l addr.Location) (release func()) {
	q := &c.at(l).writes
	add := func(n int) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.reservers += n
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// reserve returns how many permits only urgent calls may take. It never reserves more than half of the quota.
func (q *quota) reserve() int {
	if q.reservers == 0 {
		return 0
	}
	return min(urgentReserve, q.rate/2)
}

func (q *quota) await(ctx context.Context) (*Permit, error) {
	isUrgent := ctx.Value(urgentKey{}) != nil
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting++
	defer func() { q.waiting-- }()
	if isUrgent {
		q.urgent++
		defer func() { q.urgent-- }()
	}
	for {
		ahead := q.urgent + q.reserve()
		if isUrgent {
			ahead = 0
		}
		wait := q.delay(ahead)
		if wait == 0 {
			return q.take(), nil
		}
		q.mu.Unlock()
		err := Sleep(ctx, wait)
		q.mu.Lock()
		if err != nil {
			return nil, err
		}
	}
}

// delay returns how long to wait before asking again, or 0 if a permit is free beyond those reserved.
func (q *quota) delay(reserved int) time.Duration {
	now := time.Now()
	for len(q.frees) > 0 && !q.frees[0].After(now) {
		q.frees = q.frees[1:]
	}
	if wait := q.next.Sub(now); wait > 0 && !q.exhausted() {
		return wait
	}
	if q.rate > 0 && q.held+len(q.frees)+reserved >= q.rate {
		wait := time.Second // poll, because an issued permit may be returned unused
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

func (q *quota) exhausted() bool { return q.refusedLast.Sub(q.refusedSince) > quotaRetryBudget }

// Return releases an unused permit. It does nothing if p is nil, spent or already returned.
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
func (p *Permit) spend(refused bool) (exhausted bool) {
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
		return q.exhausted()
	}
	q.gap /= 2
	if q.gap < minGap {
		q.gap = 0
	}
	q.refusedSince, q.refusedLast = time.Time{}, time.Time{}
	if q.rate > 0 {
		q.frees = append(q.frees, now.Add(quotaWindow))
	}
	return false
}
