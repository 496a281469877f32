package cloudrun

import (
	"context"
	"errors"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/meaning"
)

// longPoll is how long the server is asked to hold a WaitOperation.
const longPoll = readTimeout - 2*time.Second

// An OperationError is the reason for a failed operation whose service shows no failure.
type OperationError string

func (e OperationError) Error() string { return "the operation failed: " + string(e) }

// Await returns the service once it has settled, well or badly, or nil if it no
// longer exists. A later write may have superseded the rollout, which the
// service's generation shows.
//
// The client library's own Wait backs off until it notices a 20 s rollout 13 s
// late, and gives up at the first 429.
func (c *Client) Await(ctx context.Context, r *Rollout) (*runpb.Service, error) {
	op, err := c.awaitOperation(ctx, r)
	if err != nil {
		return nil, err
	}
	if op.GetResponse() != nil {
		var svc runpb.Service
		if r.deleting {
			return nil, nil
		}
		if op.GetResponse().UnmarshalTo(&svc) == nil && !meaning.Reconciling(&svc) && svc.GetDeleteTime() == nil {
			return &svc, nil
		}
	}
	failure := OperationError(oneLine(op.GetError().GetMessage()))
	if r.deleting && op.GetError() != nil {
		return nil, failure
	}
	svc, err := c.awaitService(ctx, r)
	ours := svc != nil && svc.GetGeneration() == r.Accepted.GetGeneration()
	if err == nil && op.GetError() != nil && ours && meaning.Ready(svc) {
		return nil, failure
	}
	return svc, err
}

// awaitOperation returns the finished operation, or nil if it cannot be followed.
func (c *Client) awaitOperation(ctx context.Context, r *Rollout) (*longrunningpb.Operation, error) {
	if r.operation == "" {
		return nil, nil
	}
	for pace := newPace(); ; {
		long := !c.noWaitOperation.Load()
		op, err := c.askOperation(ctx, r, long)
		switch {
		case op.GetDone():
			return op, nil
		case long && Is(err, codes.Unimplemented, codes.InvalidArgument):
			c.noWaitOperation.Store(true)
		case err != nil && !transient(err):
			if _, answered := errors.AsType[*Error](err); answered { // it has vanished, or may not be read
				return nil, nil
			}
			return nil, err
		}
		if err := pace.wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Client) askOperation(ctx context.Context, r *Rollout, long bool) (op *longrunningpb.Operation, err error) {
	ask := request{method: "GetOperation", resource: r.operation, Location: r.ID.Location}
	if long {
		ask.method = "WaitOperation"
	}
	err = c.call(ctx, ask, func(ctx context.Context) (err error) {
		if !long {
			op, err = c.services.GetOperation(ctx, &longrunningpb.GetOperationRequest{Name: r.operation}, noRetry())
		} else {
			op, err = c.services.WaitOperation(ctx, &longrunningpb.WaitOperationRequest{Name: r.operation, Timeout: durationpb.New(longPoll)}, noRetry())
		}
		return err
	})
	return op, err
}

// awaitService polls the service itself.
func (c *Client) awaitService(ctx context.Context, r *Rollout) (*runpb.Service, error) {
	for pace := newPace(); ; {
		svc, err := c.Get(ctx, r.ID)
		switch {
		case err != nil && !transient(err):
			return nil, err
		case err != nil:
		case svc == nil || r.Accepted.GetUid() != "" && svc.GetUid() != r.Accepted.GetUid():
			return nil, nil
		case !r.deleting && !meaning.Reconciling(svc) && svc.GetGeneration() >= r.Accepted.GetGeneration():
			return svc, nil
		}
		if err := pace.wait(ctx); err != nil {
			return nil, err
		}
	}
}

// transient reports whether a wait should outlast the error. The rollout goes on
// regardless, and the caller's timeout and the client's pulse bound the wait.
func transient(err error) bool { return Unanswered(err) || Is(err, codes.ResourceExhausted) }

// A pace spaces polls by a tenth of the time waited so far, so that a rollout is
// noticed at most that much late. The time that a long poll took counts.
type pace struct{ start, last time.Time }

func newPace() *pace { return &pace{time.Now(), time.Now()} }

func (p *pace) wait(ctx context.Context) error {
	interval := min(max(time.Since(p.start)/10, 200*time.Millisecond), 3*time.Second)
	err := sleep(ctx, interval-time.Since(p.last))
	p.last = time.Now()
	return err
}
