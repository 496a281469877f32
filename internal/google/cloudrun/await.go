package cloudrun

import (
	"context"
	"errors"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/google/transport"
)

// longPoll is the timeout sent in a WaitOperation request.
const longPoll = transport.ReadTimeout - 2*time.Second

// An OperationError is the error message of an operation that failed although its resource reports no failure.
type OperationError string

func (e OperationError) Error() string { return "the operation failed: " + string(e) }

// Await waits for a rollout to succeed or fail, and returns the resource. The result is absent if the resource no
// longer exists. If a later write superseded the rollout, the resource has a higher generation than r.
//
// Await does not use the client library's Wait, which backs off so far that it notices a 20 s rollout 13 s late, and
// gives up at the first 429.
func (c *Client) Await(ctx context.Context, r *Rollout) (kind.Root, error) {
	op, err := c.awaitOperation(ctx, r)
	if err != nil {
		return nil, err
	}
	failure := OperationError(transport.OneLine(op.GetError().GetMessage()))
	switch {
	case r.deleting && op.GetError() != nil:
		return nil, failure
	case r.deleting && op.GetDone():
		return r.id.Kind.Absent(), nil
	}
	response := r.id.Kind.New()
	err = op.GetResponse().UnmarshalTo(response)
	if err == nil && exists(response) && readiness.Of(response) == readiness.Ready {
		return response, nil
	}
	live, err := c.awaitResource(ctx, r, op.GetDone())
	if err == nil && op.GetError() != nil && !r.explains(live, codes.Code(op.GetError().GetCode())) {
		return nil, failure
	}
	return live, err
}

// explains reports whether the final state of the resource accounts for the operation's error code. It does if the
// resource was deleted, a later write superseded this rollout, or the resource itself reports a failure.
func (r *Rollout) explains(live kind.Root, code codes.Code) bool {
	if !kind.Exists(live) {
		return code == codes.NotFound
	}
	return live.GetGeneration() > r.Generation || live.GetGeneration() == r.Generation && readiness.Of(live) != readiness.Ready
}

// awaitOperation returns the finished operation, or nil if the operation cannot be polled.
func (c *Client) awaitOperation(ctx context.Context, r *Rollout) (*longrunningpb.Operation, error) {
	if r.operation == "" {
		return nil, nil
	}
	timer := newPollTimer()
	for {
		long := !c.noWaitOperation.Load()
		op, err := c.pollOperation(ctx, r, long)
		_, refused := errors.AsType[*transport.Error](err)
		switch {
		case op.GetDone():
			return op, nil
		case long && transport.Is(err, codes.Unimplemented, codes.InvalidArgument):
			c.noWaitOperation.Store(true)
		case refused: // the operation is gone, access is denied, or polls keep failing
			return nil, nil
		case err != nil:
			return nil, err
		}
		if err := timer.wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Client) pollOperation(ctx context.Context, r *Rollout, long bool) (op *longrunningpb.Operation, err error) {
	client := c.clients.of(r.id.Kind)
	ask := transport.Request{Method: "GetOperation", Resource: r.operation, Location: r.id.Location, RetryBudget: transport.ReadTimeout}
	if long {
		ask.Method = "WaitOperation"
	}
	err = c.api.Do(ctx, ask, func(ctx context.Context) (err error) {
		if long {
			wait := &longrunningpb.WaitOperationRequest{Name: r.operation, Timeout: durationpb.New(longPoll)}
			op, err = client.WaitOperation(ctx, wait, transport.NoRetry)
		} else {
			op, err = client.GetOperation(ctx, &longrunningpb.GetOperationRequest{Name: r.operation}, transport.NoRetry)
		}
		return err
	})
	return op, err
}

// awaitResource polls the resource instead of the operation. Unless the operation is known to have ended, it treats an
// older generation as a stale read.
func (c *Client) awaitResource(ctx context.Context, r *Rollout, ended bool) (kind.Root, error) {
	timer := newPollTimer()
	for {
		live, err := c.Get(ctx, r.id)
		switch {
		case isTransient(err):
		case err != nil:
			return nil, err
		case !kind.Exists(live) || r.uid != "" && live.GetUid() != r.uid:
			return r.id.Kind.Absent(), nil
		case r.deleting: // the resource has not been deleted yet
		case live.GetDeleteTime() != nil:
			return r.id.Kind.Absent(), nil
		case readiness.Of(live) != readiness.Reconciling && (ended || live.GetGeneration() >= r.Generation):
			return live, nil
		}
		if err := timer.wait(ctx); err != nil {
			return nil, err
		}
	}
}

// isTransient reports whether a failed poll should be retried. The rollout or execution continues regardless of the
// failure, and the caller's timeout and the circuit breaker limit the wait.
func isTransient(err error) bool {
	return transport.Unanswered(err) || transport.Is(err, codes.ResourceExhausted)
}

// A pollTimer spaces polls by a tenth of the time waited so far, which limits how late the end of a rollout is
// noticed. Time spent in a long poll counts towards the interval.
type pollTimer struct{ start, last time.Time }

func newPollTimer() *pollTimer { return &pollTimer{time.Now(), time.Now()} }

func (p *pollTimer) wait(ctx context.Context) error {
	interval := min(max(time.Since(p.start)/10, 200*time.Millisecond), 3*time.Second)
	err := transport.Sleep(ctx, interval-time.Since(p.last))
	p.last = time.Now()
	return err
}
