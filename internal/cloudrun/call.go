package cloudrun

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/fleet"
)

const (
	readTimeout  = 9 * time.Second
	writeTimeout = 15 * time.Second

	// Tries of one call, for each kind of failure.
	maxUnanswered = 12
	maxThrottled  = 30

	// An endpoint is dead after this many calls in a row, over this long, with
	// no answer to any. Three reads that hang end within 30 seconds.
	deadCalls = 3
	deadAfter = 15 * time.Second
)

// A request describes a call for tracing, quota and error messages.
type request struct {
	method, resource string
	fleet.Location
	write bool
	tries int // if fewer than maxUnanswered
}

// noRetry switches off the client library's own retries, which know no quota.
func noRetry() gax.CallOption { return gax.WithRetry(func() gax.Retryer { return nil }) }

// call makes a call that is safe to repeat, until it is answered.
func (c *Client) call(ctx context.Context, r request, send func(context.Context) error) error {
	backoff := Backoff{tries: r.tries}
	for {
		permit, err := c.quotas.of(r.Location, r.write).await(ctx)
		if err != nil {
			return err
		}
		if err = c.once(ctx, r, permit, send); err == nil {
			return nil
		}
		delay, again := backoff.After(err)
		if !again {
			return err
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// once sends a call, and spends the permit.
func (c *Client) once(ctx context.Context, r request, permit *Permit, send func(context.Context) error) error {
	if err := c.pulse.check(); err != nil {
		permit.Return()
		return err
	}
	timeout := readTimeout
	if r.write {
		timeout = writeTimeout
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	start := time.Now()
	err := send(limited)

	outcome := &Error{Code: codes.OK}
	if err != nil {
		outcome = classify(err)
		outcome.advise(r)
	}
	if c.trace != nil {
		c.trace(Call{r.method, r.resource, time.Since(start), outcome.Code.String()})
	}
	hopeless := permit.spend(outcome.Code == codes.ResourceExhausted)
	switch {
	case err == nil:
		c.pulse.answered()
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case hopeless:
		return fmt.Errorf("%s (still so after %v; raise the quota, or try later)", outcome.Error(), quotaPatience)
	case outcome.Code == codes.Unavailable || outcome.Code == codes.DeadlineExceeded:
		outcome.Message = fmt.Sprintf("no answer from %s: %s", c.endpoint.address, outcome.Message)
		outcome.fix = "check the network and --endpoint, and try again"
		if dead := c.pulse.unanswered(start, outcome); dead != nil {
			return dead
		}
	default:
		c.pulse.answered()
	}
	return outcome
}

// A Backoff counts the failures of one call. The zero value is ready for use.
type Backoff struct {
	tries                 int
	unanswered, throttled int
}

// After says whether a call that failed with err is worth making again, and when.
func (b *Backoff) After(err error) (delay time.Duration, again bool) {
	switch {
	case Is(err, codes.ResourceExhausted):
		b.throttled++
		return jitter(250*time.Millisecond, b.throttled, 16*time.Second), b.throttled < maxThrottled
	case Unanswered(err):
		b.unanswered++
		return jitter(50*time.Millisecond, b.unanswered, 1500*time.Millisecond), b.unanswered < maxUnanswered && b.unanswered != b.tries
	}
	return 0, false
}

// jitter doubles first with each further try, up to limit, and takes up to half off.
func jitter(first time.Duration, try int, limit time.Duration) time.Duration {
	d := min(first<<min(try-1, 16), limit)
	return d/2 + rand.N(d/2+1)
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A pulse tells a dead endpoint from an unlucky call: a thousand services must
// not each wait out their own retries.
type pulse struct {
	mu     sync.Mutex
	since  time.Time
	silent int
	dead   error
}

func (p *pulse) answered() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = 0
}

// unanswered returns an error, which is final, if the endpoint now counts as dead.
func (p *pulse) unanswered(start time.Time, cause *Error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.silent++; p.silent == 1 {
		p.since = start
	}
	if p.dead == nil && p.silent >= deadCalls && time.Since(p.since) >= deadAfter {
		p.dead = errors.New(cause.Error()) // without the code, so that nothing tries again
	}
	return p.dead
}

func (p *pulse) check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dead
}
