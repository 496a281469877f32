package cloudrun

import (
	"context"
	"errors"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
)

// longPoll is how long the server is asked to hold a WaitOperation.
const longPoll = readTimeout - 2*time.Second

// An OperationError is the reason for a failed operation whose service shows no failure.
type OperationError string

func (e OperationError) Error() string { return "the operation failed: " + string(e) }

// Await returns the service once it has settled, well or badly, or absent if it no
// longer exists. A later write may have superseded the rollout, which the
// service's generation shows.
//
// The client library's own Wait backs off until it notices a 20 s rollout 13 s
// late, and gives up at the first 429.
func (c *Client) Await(ctx context.Context, r *Rollout) (kind.Root, error) {
	op, err := c.awaitOperation(ctx, r)
	if err != nil {
		return nil, err
	}
	failure := OperationError(oneLine(op.GetError().GetMessage()))
	var response runpb.Service
	switch {
	case r.deleting && op.GetError() != nil:
		return nil, failure
	case r.deleting && op.GetDone():
		return r.id.Kind.Absent(), nil
	case op.GetResponse().UnmarshalTo(&response) == nil && readiness.Of(&response) == readiness.Ready && response.GetDeleteTime() == nil:
		return &response, nil
	}
	svc, err := c.awaitService(ctx, r, op.GetDone())
	switch {
	case err != nil || op.GetError() == nil:
	case !kind.Exists(svc) && codes.Code(op.GetError().GetCode()) != codes.NotFound,
		kind.Exists(svc) && (svc.GetGeneration() < r.Generation || svc.GetGeneration() == r.Generation && readiness.Of(svc) == readiness.Ready):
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
		_, refused := errors.AsType[*Error](err)
		switch {
		case op.GetDone():
			return op, nil
		case long && Is(err, codes.Unimplemented, codes.InvalidArgument):
			c.noWaitOperation.Store(true)
		case refused: // it has vanished, may not be read, or keeps failing
			return nil, nil
		case err != nil:
			return nil, err
		}
		if err := pace.wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Client) askOperation(ctx context.Context, r *Rollout, long bool) (op *longrunningpb.Operation, err error) {
	ask := request{method: "GetOperation", resource: r.operation, Location: r.id.Location, patience: readTimeout}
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

// awaitService polls the service itself. Until the operation is known to have
// ended, an older generation is taken for a stale read.
func (c *Client) awaitService(ctx context.Context, r *Rollout, ended bool) (kind.Root, error) {
	for pace := newPace(); ; {
		svc, err := c.Get(ctx, r.id)
		switch {
		case unanswered(err) || Is(err, codes.ResourceExhausted):
			// The rollout goes on regardless. The caller's timeout and the pulse bound the wait.
		case err != nil:
			return nil, err
		case !kind.Exists(svc) || r.uid != "" && svc.GetUid() != r.uid:
			return r.id.Kind.Absent(), nil
		case r.deleting:
		case svc.GetDeleteTime() != nil:
			return r.id.Kind.Absent(), nil
		case readiness.Of(svc) != readiness.Reconciling && (ended || svc.GetGeneration() >= r.Generation):
			return svc, nil
		}
		if err := pace.wait(ctx); err != nil {
			return nil, err
		}
	}
}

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
