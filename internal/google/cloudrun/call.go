package cloudrun

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
)

const (
	readTimeout  = 9 * time.Second
	writeTimeout = 15 * time.Second

	// Tries of one call, for each kind of failure. A connection that drops takes
	// every call on it along, so a busy run needs many. Their pauses add up to about 20 s at most.
	maxUnanswered = 25
	maxThrottled  = 30
)

// A request describes a call for tracing, quota and error messages.
type request struct {
	method, resource string
	addr.Location
	write bool
	// patience, if set, is the time after which an unanswered call is not made again.
	patience time.Duration
	// permit, if set, is for the first try. Its holder waits for the quota in
	// its own way, so a 429 is not tried again.
	permit *Permit
}

// noRetry switches off the client library's own retries, which know no quota.
func noRetry() gax.CallOption { return gax.WithRetry(func() gax.Retryer { return nil }) }

// call makes a call that is safe to repeat, until it is answered.
func (c *Client) call(ctx context.Context, r request, send func(context.Context) error) error {
	var backoff Backoff
	for start, permit := time.Now(), r.permit; ; permit = nil {
		err := c.once(ctx, r, permit, send)
		delay, again := backoff.After(err)
		impatient := r.patience > 0 && unanswered(err) && time.Since(start) >= r.patience
		if !again || impatient || r.permit != nil && Is(err, codes.ResourceExhausted) {
			return err
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// once sends a call and spends the permit, for which it waits if it is given none.
func (c *Client) once(ctx context.Context, r request, permit *Permit, send func(context.Context) error) (err error) {
	ctx, unbind := c.pulses.of(r.Location).bind(ctx)
	defer unbind()
	if permit == nil {
		if permit, err = c.quotas.of(r.Location, r.write).await(ctx); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		permit.Return()
		return context.Cause(ctx)
	}
	start := time.Now()
	err = c.exchange(ctx, r, send)
	hopeless := permit.spend(Is(err, codes.ResourceExhausted))
	switch {
	case err == nil:
	case ctx.Err() != nil && unanswered(err):
		return cutShortError{context.Cause(ctx)}
	case ctx.Err() != nil && errors.As(err, new(tokenError)): // the credentials were given no time
		return context.Cause(ctx)
	case hopeless:
		return fmt.Errorf("%s (still so after %v; raise the quota, or try later)", err.Error(), quotaPatience)
	case silence(err):
		c.suspect(r.Location, start, err)
	}
	return err
}

// exchange makes one request within its time, and traces it. Its error is an *Error,
// or a tokenError if the request could not be signed.
func (c *Client) exchange(ctx context.Context, r request, send func(context.Context) error) error {
	timeout := readTimeout
	if r.write {
		timeout = writeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	start := time.Now()
	outcome := &Error{Code: codes.OK}
	err := send(ctx)
	if unsent, ok := errors.AsType[tokenError](err); ok {
		return unsent
	}
	if err != nil {
		outcome = classify(err)
		outcome.advise(r)
	}
	if c.trace != nil {
		c.trace(Call{r.method, r.resource, time.Since(start), outcome.Code.String()})
	}
	if silence(outcome) {
		outcome.Message = fmt.Sprintf("no answer from %s: %s", c.endpoint.address, outcome.Message)
		outcome.fix = "check the network and --endpoint, and try again"
	} else if outcome.Code != codes.Canceled {
		c.pulses.of(r.Location).answers.Add(1)
	}
	if outcome.Code == codes.OK {
		return nil
	}
	return outcome
}

// A Backoff counts the failures of one call. The zero value is ready for use.
type Backoff struct {
	unanswered, throttled int
}

// After says whether a call that failed with err is worth making again, and when.
func (b *Backoff) After(err error) (delay time.Duration, again bool) {
	switch {
	case Is(err, codes.ResourceExhausted):
		b.throttled++
		return jitter(250*time.Millisecond, b.throttled, 16*time.Second), b.throttled < maxThrottled
	case unanswered(err):
		b.unanswered++
		return jitter(50*time.Millisecond, b.unanswered, time.Second), b.unanswered < maxUnanswered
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
