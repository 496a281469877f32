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

	// Tries of one call, for each kind of failure. A connection that drops takes
	// every call on it along, so a busy run needs many. Their pauses add up to about 20 s at most.
	maxUnanswered = 25
	maxThrottled  = 30
)

// A Request describes a call for tracing, quota and error messages.
type Request struct {
	Method, Resource string
	Location         addr.Location
	Write            bool
	// RetryBudget, if set, is the time after which an unanswered call is not made again.
	RetryBudget time.Duration
	// Permit, if set, is for the first try. Its holder waits for the quota in
	// its own way, so a 429 is not tried again.
	Permit *Permit
}

// NoRetry switches off the client library's own retries, which know no quota.
var NoRetry = gax.WithRetry(func() gax.Retryer { return nil })

// Do makes a call that is safe to repeat, until it is answered.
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

// Once sends a call and spends the request's permit. If there is none, it waits for one.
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
		return cutShortError{context.Cause(ctx)}
	case ctx.Err() != nil && errors.As(err, new(tokenError)): // the credentials were given no time
		return context.Cause(ctx)
	case exhausted: // without the code, so that nothing tries again
		return fmt.Errorf("%s (still so after %v; raise the quota, or try later)", err.Error(), quotaRetryBudget)
	case silent(err):
		c.noteSilence(r.Location, start, err)
	}
	return err
}

// exchange makes one request within its time, and traces it. Its error is an *Error,
// or a tokenError if the request could not be signed.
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
