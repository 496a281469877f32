package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
)

const (
	// ReadTimeout bounds one try of a read.
	ReadTimeout  = 9 * time.Second
	writeTimeout = 15 * time.Second

	// The maximum number of tries of one call, for each kind of failure. A dropped connection fails every call on it, so a
	// busy run needs many tries. The pauses between unanswered tries add up to at most about 20 s.
	maxUnanswered = 25
	maxThrottled  = 30
)

// A Request describes a call for tracing, quota and error messages.
type Request struct {
	Method, Resource string
	Location         addr.Location
	Write            bool
	// RetryBudget, if set, limits how long a call that gets no response is retried.
	RetryBudget time.Duration
	// Permit, if set, is used for the first try. A 429 is then not retried, because the permit's holder does
	// its own waiting for quota.
	Permit *Permit
}

// NoRetry disables the client library's own retries, which would bypass the quota.
var NoRetry = gax.WithRetry(func() gax.Retryer { return nil })

// Do makes a call that is safe to repeat, and retries it if it is throttled or gets no response.
func (c *Caller) Do(ctx context.Context, r Request, send func(context.Context) error) error {
	backoff := c.Backoff(r.Method + " " + r.Resource)
	start := time.Now()
	hadPermit := r.Permit != nil
	for {
		err := c.Once(ctx, r, send)
		r.Permit = nil
		delay, again := backoff.After(err)
		overBudget := r.RetryBudget > 0 && Unanswered(err) && time.Since(start) >= r.RetryBudget
		if !again || overBudget || hadPermit && Is(err, codes.ResourceExhausted) {
			return err
		}
		if err := Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// Once sends a call without retries, using the request's permit. If the request has no permit, Once waits for quota.
func (c *Caller) Once(ctx context.Context, r Request, send func(context.Context) error) (err error) {
	at := c.at(r.Location)
	ctx, release := at.breaker.guard(ctx)
	defer release()
	permit := r.Permit
	if permit == nil {
		quota := &at.reads
		if r.Write {
			quota = &at.writes
		}
		permit, err = quota.await(ctx)
		if err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		permit.Return()
		return context.Cause(ctx)
	}
	start := time.Now()
	err = c.exchange(ctx, r, send)
	exhausted := permit.spend(Is(err, codes.ResourceExhausted))
	switch {
	case err == nil:
	case ctx.Err() != nil && Unanswered(err):
		return interruptedError{context.Cause(ctx)}
	case ctx.Err() != nil && errors.As(err, new(tokenError)): // ctx ended while fetching a token
		return context.Cause(ctx)
	case exhausted: // drop the status code, so that callers do not retry
		return fmt.Errorf("%s (still throttled after %v; raise the quota, or try later)", err.Error(), quotaRetryBudget)
	case silent(err):
		c.noteSilence(r.Location, start, err)
	}
	return err
}

// exchange sends one request with a timeout, and traces it. It returns an *Error, or a tokenError if no
// access token was available.
func (c *Caller) exchange(ctx context.Context, r Request, send func(context.Context) error) error {
	timeout := ReadTimeout
	if r.Write {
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
		outcome.advise(c.api, r)
	}
	if trace := c.conn.options.Trace; trace != nil {
		trace(Call{r.Method, r.Resource, time.Since(start), outcome.Code.String()})
	}
	if silent(outcome) {
		outcome.Message = fmt.Sprintf("no answer from %s: %s", c.address, outcome.Message)
		outcome.fix = "check the network and --endpoint, and try again"
	} else if outcome.Code != codes.Canceled {
		c.at(r.Location).breaker.answers.Add(1)
	}
	if outcome.Code == codes.OK {
		return nil
	}
	return outcome
}

// Sleep waits for d, or returns the cause if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
