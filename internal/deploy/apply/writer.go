package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
)

// maxConflicts bounds how often a step loses the race against other writers.
const maxConflicts = 10

// A retryError asks for another attempt.
type retryError struct {
	error
	after time.Duration
}

// A namedRevisionError is the refusal of a masked write, under a revision name that another tool has set.
type namedRevisionError struct{ error }

func (e namedRevisionError) Error() string {
	return e.error.Error() + " (another tool named the revision; apply --force gets past it, with a new revision)"
}

// A writer gets one step's write applied exactly once. It remembers what its
// earlier attempts did.
type writer struct {
	backoff   cloudrun.Backoff
	conflicts int
	// sent is the last step whose write has been, or may have been, applied.
	sent *plan.Step
	// inFlight is set while a rollout may be under way.
	inFlight bool
	// exhausted is the answer to the last try of a write that is not sent again.
	exhausted error
}

// write makes one attempt: read, plan again, send, wait. It returns the step as
// last planned and the service at rest, which is nil after a deletion. It calls
// accepted between sending and waiting.
func (w *writer) write(ctx context.Context, r *runner, approved *plan.Step, turn cloudrun.Turn, accepted func(*plan.Step)) (*plan.Step, kind.Root, error) {
	defer turn.Return()
	step := approved
	// The plan's read can be minutes old, and not every etag is known to be checked.
	if approved.Action != plan.Create || w.sent != nil || w.conflicts > 0 {
		live, err := w.read(ctx, r, approved, turn, accepted)
		switch {
		case err != nil:
			return nil, nil, err
		case approved.Action == plan.None && kind.Exists(live):
			return approved, live, nil
		case w.landed(live):
			return w.sent, live, nil
		}
		if step, err = approved.Replan(live); err != nil {
			return nil, nil, err
		}
		if step.Write == nil {
			return step, live, nil
		}
	}
	if w.exhausted != nil {
		return nil, nil, w.exhausted
	}
	turn.Read.Return()

	rollout, err := w.send(ctx, r, step, turn.Write)
	if err != nil {
		return nil, nil, err
	}
	accepted(step)
	settled, err := w.await(ctx, r, rollout)
	switch {
	case err != nil:
		return nil, nil, err
	case step.Action == plan.Delete:
	case !kind.Exists(settled):
		return nil, nil, errors.New("it was deleted while it rolled out")
	case settled.GetGeneration() > rollout.Generation:
		// A later write that built on this one leaves it in force.
		if !step.InForce(settled) {
			return nil, nil, fmt.Errorf("superseded while it rolled out, by a write from %s; plan again", cmp.Or(plan.LastWriter(settled), "someone else"))
		}
	}
	return step, settled, nil
}

// landed reports whether the read shows that an unanswered write was
// applied. The plan cannot tell: with --force, or after a failed rollout, it
// asks for a revision however many there are.
func (w *writer) landed(live kind.Root) bool {
	if w.sent == nil || live.GetGeneration() <= w.sent.Live.GetGeneration() {
		return false
	}
	newRevision := traffic.Newest(live) != traffic.Newest(w.sent.Live)
	return (newRevision || readiness.Of(live).Failed() && live.GetClient() == plan.Client) && w.sent.InForce(live)
}

// read returns the service at rest, having waited for a rollout in progress.
// It calls accepted if that rollout is of a write whose answer was lost.
func (w *writer) read(ctx context.Context, r *runner, approved *plan.Step, turn cloudrun.Turn, accepted func(*plan.Step)) (kind.Root, error) {
	live, err := r.client.GetInTurn(ctx, turn.Read, approved.ID)
	if cloudrun.Is(err, codes.ResourceExhausted) {
		if delay, again := w.backoff.After(err); again {
			return nil, &retryError{err, delay}
		}
	}
	if err != nil {
		return nil, err
	}
	if readiness.Of(live) != readiness.Reconciling && live.GetDeleteTime() == nil {
		w.inFlight = false
		return live, nil
	}
	if w.sent != nil {
		if step, err := approved.Replan(live); err == nil && step.SpecMatches {
			accepted(step)
		}
	}
	// For an update, a service that is being deleted is as good as gone. A create needs its name to be free.
	untilGone := live.GetDeleteTime() != nil && (approved.Action == plan.Delete || approved.Action == plan.Create)
	return w.await(ctx, r, cloudrun.RolloutOf(approved.ID, live, untilGone))
}

func (w *writer) send(ctx context.Context, r *runner, step *plan.Step, permit *cloudrun.Permit) (*cloudrun.Rollout, error) {
	rollout, err := r.client.Send(ctx, permit, step.ID, step.Live, step.Write)
	if cloudrun.MayHaveApplied(err) {
		w.sent, w.inFlight = step, true
	}
	if delay, again := w.backoff.After(err); again {
		return nil, &retryError{err, delay}
	}
	if err != nil && w.inFlight && ctx.Err() == nil {
		w.exhausted = err // one more read tells whether it was applied
		return nil, &retryError{err, 0}
	}

	exists := cloudrun.Is(err, codes.AlreadyExists)
	// Someone got in between the read and the write. The next read shows what they did.
	raced := cloudrun.Is(err, codes.Aborted) || cloudrun.Is(err, codes.NotFound) && kind.Exists(step.Live) ||
		exists && !kind.Exists(step.Live) && w.conflicts == 0
	switch {
	case raced && w.conflicts < maxConflicts:
		w.conflicts++
		return nil, &retryError{err, time.Duration(w.conflicts-1) * 100 * time.Millisecond}
	case exists && step.Write.Mask != nil:
		return nil, namedRevisionError{err}
	}
	return rollout, err
}

func (w *writer) await(ctx context.Context, r *runner, rollout *cloudrun.Rollout) (kind.Root, error) {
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
