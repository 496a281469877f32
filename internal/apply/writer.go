package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/cloudrun"
	"github.com/runcue/runcue/internal/meaning"
	"github.com/runcue/runcue/internal/plan"
)

// maxConflicts bounds how often a step loses the race against other writers.
const maxConflicts = 10

// A retryError asks for another attempt.
type retryError struct {
	error
	after time.Duration
}

// A writer gets one step's write applied exactly once. It remembers what its
// earlier attempts did.
type writer struct {
	backoff   cloudrun.Backoff
	conflicts int
	// sent is set once a write has been, or may have been, applied.
	sent bool
	// base is the read that the last such write rested on.
	base *runpb.Service
	// inFlight is set while a rollout may be under way.
	inFlight bool
}

// write makes one attempt: read, plan again, send, wait. It returns the step as
// last planned and the service at rest, which is nil after a deletion. It calls
// accepted between sending and waiting.
func (w *writer) write(ctx context.Context, r *runner, approved *plan.Step, permit *cloudrun.Permit, accepted func(*plan.Step) error) (*plan.Step, *runpb.Service, error) {
	step := approved
	// The plan's read can be minutes old, and not every etag is known to be checked.
	if approved.Action != plan.Create || w.sent || w.conflicts > 0 {
		live, err := w.read(ctx, r, approved)
		switch {
		case err != nil:
			return nil, nil, err
		case approved.Action == plan.None && live != nil:
			return approved, live, nil
		}
		if step, err = approved.Again(live); err != nil {
			return nil, nil, err
		}
		// With --force or a retry the plan asks for a revision however many there are.
		landed := w.sent && step.Stored && live.GetLatestCreatedRevision() != w.base.GetLatestCreatedRevision()
		if step.Write == nil || landed {
			return step, live, nil
		}
	}

	rollout, err := w.send(ctx, r, step, permit)
	if err != nil {
		return nil, nil, err
	}
	sideError := accepted(step)
	settled, err := w.await(ctx, r, rollout)
	switch {
	case err != nil:
		return nil, nil, err
	case step.Action == plan.Delete:
	case settled == nil:
		return nil, nil, errors.New("it was deleted while it rolled out")
	case rollout.Accepted != nil && settled.GetGeneration() > rollout.Accepted.GetGeneration():
		// A later write that built on this one leaves it in force.
		if next, err := approved.Again(settled); err != nil || !next.Stored {
			return nil, nil, fmt.Errorf("superseded while it rolled out, by a write from %s; plan again", plan.LastWriter(settled))
		}
	}
	return step, settled, sideError
}

// read returns the service at rest, having waited for a rollout in progress.
func (w *writer) read(ctx context.Context, r *runner, step *plan.Step) (*runpb.Service, error) {
	live, err := r.client.Get(ctx, step.ID)
	switch {
	case err != nil:
		return nil, err
	case meaning.Reconciling(live):
		return w.await(ctx, r, cloudrun.RolloutOf(step.ID, live))
	}
	w.inFlight = false
	return live, nil
}

func (w *writer) send(ctx context.Context, r *runner, step *plan.Step, permit *cloudrun.Permit) (rollout *cloudrun.Rollout, err error) {
	if permit == nil {
		if permit, err = r.client.AwaitWrite(ctx, step.ID.Location); err != nil {
			return nil, err
		}
	}
	rollout, err = r.client.Send(ctx, permit, step.ID, step.Write)
	if err == nil || cloudrun.Unanswered(err) || ctx.Err() != nil {
		w.sent, w.base, w.inFlight = true, step.Live, true
	}
	if delay, again := w.backoff.After(err); again {
		return nil, &retryError{err, delay}
	}

	update, _ := step.Write.(*runpb.UpdateServiceRequest)
	exists := cloudrun.Is(err, codes.AlreadyExists)
	// Someone got in between the read and the write. The next read shows what they did.
	raced := cloudrun.Is(err, codes.Aborted) || cloudrun.Is(err, codes.NotFound) && step.Live != nil ||
		exists && step.Live == nil && w.conflicts == 0
	switch {
	case raced && w.conflicts < maxConflicts:
		w.conflicts++
		return nil, &retryError{err, time.Duration(w.conflicts-1) * 100 * time.Millisecond}
	case exists && update.GetUpdateMask() != nil:
		return nil, fmt.Errorf("%w (another tool named the revision; apply --force gets past it, with a new revision)", err)
	}
	return rollout, err
}

func (w *writer) await(ctx context.Context, r *runner, rollout *cloudrun.Rollout) (*runpb.Service, error) {
	w.inFlight = true
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout,
		fmt.Errorf("not ready after %v: it may still finish; check with \"runcue status\", or raise --timeout", r.Timeout))
	defer cancel()
	settled, err := r.client.Await(ctx, rollout)
	_, ended := errors.AsType[cloudrun.OperationError](err)
	if w.inFlight = err != nil && !ended; w.inFlight && ctx.Err() == nil {
		err = fmt.Errorf("lost sight of the rollout, which may still finish: %w", err)
	}
	return settled, err
}
