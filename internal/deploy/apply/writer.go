package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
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

// A writerState is what a writer knows of its resource's rollout.
type writerState int

const (
	atRest     writerState = iota // no rollout is known of
	unverified                    // a write has been sent, and may have started one
	rollingOut                    // one has been seen to start, and not to end
)

// A writer gets one step's write applied exactly once. It remembers what its
// earlier attempts did.
type writer struct {
	runner    *runner
	timeout   time.Duration // for a rollout
	state     writerState
	backoff   transport.Backoff
	conflicts int
	// sent is the last step whose write has been, or may have been, applied.
	sent *plan.Step
	// exhausted is the answer to the last try of a write that is not sent again.
	exhausted error
	// skipsRollout is set if the write only has to be stored, so that there is no need to wait for its rollout.
	skipsRollout bool
	// historyErr is the refusal of a write that would only have stored history.
	historyErr error
}

// hooks let a writer's owner act in the middle of an attempt. Each may be nil.
type hooks struct {
	// beforeSend is called just before the write is sent. An error from it ends the attempt.
	beforeSend func(context.Context, *plan.Step) error
	// accepted is called when the write is known to be stored, before the wait for its rollout.
	accepted func(context.Context, *plan.Step)
}

// write makes one attempt: read, plan again, send, wait. It returns the step as
// last planned and the resource at rest, which is absent after a deletion.
func (w *writer) write(ctx context.Context, planned *plan.Step, turn transport.Turn, on hooks) (*plan.Step, kind.Root, error) {
	defer turn.Return()
	if planned.Action == plan.Create && w.sent == nil && w.conflicts == 0 {
		return w.sendAndAwait(ctx, planned, turn, on) // the server itself refuses a name that is taken
	}

	// Read again, since the plan's read can be minutes old, and not every etag is known to be checked.
	live, err := w.read(ctx, planned.ID, turn.Read)
	if err != nil {
		return nil, nil, err
	}
	busy := readiness.Of(live) == readiness.Reconciling || live.GetDeleteTime() != nil
	if busy {
		turn.Write.Return() // others may need it meanwhile, as may the hook
		live, err = w.awaitRolloutUnderWay(ctx, planned, live, on)
		if err != nil {
			return nil, nil, err
		}
	}
	w.state = atRest

	switch {
	case planned.Action == plan.None && planned.Write == nil && kind.Exists(live):
		return planned, live, nil
	case w.landed(live):
		return w.sent, live, nil
	}
	step, err := planned.Replan(live)
	switch {
	case err != nil || step.Write == nil:
		return step, live, err
	case w.mayBeUndone(live):
		return nil, nil, superseded(live)
	case w.exhausted != nil && step.OnlyHistory:
		w.historyErr = w.exhausted
		return step, live, nil
	case w.exhausted != nil:
		return nil, nil, w.exhausted
	case busy && turn.Write != nil: // the permit has been given back
		return nil, nil, errNextTurn
	}
	return w.sendAndAwait(ctx, step, turn, on)
}

// writeUntilDone is write for a caller that holds no slot. It waits for the quota and for each retry itself.
func (w *writer) writeUntilDone(ctx context.Context, planned *plan.Step) (*plan.Step, kind.Root, error) {
	for {
		step, settled, err := w.write(ctx, planned, transport.Turn{}, hooks{})
		retry, again := errors.AsType[*retryError](err)
		if !again {
			return step, settled, err
		}
		if err := transport.Sleep(ctx, retry.after); err != nil {
			return nil, nil, err
		}
	}
}

func (w *writer) sendAndAwait(ctx context.Context, step *plan.Step, turn transport.Turn, on hooks) (*plan.Step, kind.Root, error) {
	turn.Read.Return()
	if on.beforeSend != nil {
		if err := on.beforeSend(ctx, step); err != nil {
			return nil, nil, err
		}
	}

	rollout, err := w.send(ctx, step, turn.Write)
	if _, retry := errors.AsType[*retryError](err); err != nil && step.OnlyHistory && !retry && ctx.Err() == nil {
		w.historyErr, w.state = err, atRest
		return step, step.Live, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if on.accepted != nil {
		on.accepted(ctx, step)
	}
	if w.skipsRollout {
		return step, step.Live, nil
	}
	settled, err := w.await(ctx, rollout)
	if err != nil {
		return nil, nil, err
	}
	return step, settled, checkNotOvertaken(step, rollout, settled)
}

// checkNotOvertaken fails if someone has undone the step's write while it rolled out.
func checkNotOvertaken(step *plan.Step, rollout *cloudrun.Rollout, settled kind.Root) error {
	switch {
	case step.Action == plan.Delete:
		return nil
	case !kind.Exists(settled):
		return errors.New("it was deleted while it rolled out")
	case settled.GetGeneration() > rollout.Generation && !step.InForce(settled): // a write that built on this one leaves it in force
		return superseded(settled)
	}
	return nil
}

// errSuperseded means that a later write has undone the step's.
var errSuperseded = errors.New("superseded while it rolled out")

func superseded(live kind.Root) error {
	return fmt.Errorf("%w, by a write from %s; plan again", errSuperseded, cmp.Or(plan.LastWriter(live), "someone else"))
}

// mayBeUndone reports whether an unanswered write may have made its revision, and
// been undone by a later write. Sending it again would overrule that one.
func (w *writer) mayBeUndone(live kind.Root) bool {
	if w.sent == nil || !w.sent.NewRevision {
		return false
	}
	return live.GetGeneration() >= w.sent.Live.GetGeneration()+2 && traffic.Newest(live) != traffic.Newest(w.sent.Live)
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

// read reads the resource. After a 429, its error is a *retryError.
func (w *writer) read(ctx context.Context, id addr.ID, permit *transport.Permit) (kind.Root, error) {
	live, err := w.runner.client.GetInTurn(ctx, permit, id)
	if transport.Is(err, codes.ResourceExhausted) {
		if delay, retry := w.backoff.After(err); retry {
			return nil, &retryError{err, delay}
		}
	}
	return live, err
}

// awaitRolloutUnderWay waits for the rollout that a read has shown. If that is
// of this writer's own write, whose answer was lost, it first calls on.accepted.
func (w *writer) awaitRolloutUnderWay(ctx context.Context, planned *plan.Step, live kind.Root, on hooks) (kind.Root, error) {
	if w.sent != nil && on.accepted != nil {
		if step, err := planned.Replan(live); err == nil && step.SpecMatches {
			on.accepted(ctx, step)
		}
	}
	// For an update, a resource that is being deleted is as good as gone. A create needs its name to be free.
	untilGone := live.GetDeleteTime() != nil && (planned.Action == plan.Delete || planned.Action == plan.Create)
	return w.await(ctx, cloudrun.RolloutOf(planned.ID, live, untilGone))
}

// send sends the write once. If another attempt may help, its error is a *retryError.
func (w *writer) send(ctx context.Context, step *plan.Step, permit *transport.Permit) (*cloudrun.Rollout, error) {
	rollout, err := w.runner.client.Send(ctx, permit, step.ID, step.Live, step.Write)
	if transport.MayHaveApplied(err) { // which includes success
		w.sent, w.state = step, unverified
	}
	if delay, retry := w.backoff.After(err); retry {
		return nil, &retryError{err, delay}
	}
	switch {
	case err == nil:
		return rollout, nil
	case w.state == unverified && ctx.Err() == nil:
		w.exhausted = err // one more read tells whether it was applied
		return nil, &retryError{err, 0}
	case w.lostRace(step, err):
		return nil, w.conflict(err)
	case transport.Is(err, codes.AlreadyExists) && step.Write.Mask != nil:
		return nil, namedRevisionError{err}
	}
	return nil, err
}

// lostRace reports whether the refusal means that someone got in between the read and the write.
func (w *writer) lostRace(step *plan.Step, err error) bool {
	switch {
	case transport.Is(err, codes.NotFound):
		return kind.Exists(step.Live)
	case transport.Is(err, codes.AlreadyExists):
		return !kind.Exists(step.Live) && w.conflicts == 0
	}
	return transport.Is(err, codes.Aborted)
}

// conflict asks for another attempt, whose read shows what the other writer did, unless there have been too many.
func (w *writer) conflict(err error) error {
	if w.conflicts == maxConflicts {
		return err
	}
	pause := time.Duration(w.conflicts) * 100 * time.Millisecond
	w.conflicts++
	return &retryError{err, pause}
}

// await waits for the end of a rollout, and returns the resource at rest.
func (w *writer) await(ctx context.Context, rollout *cloudrun.Rollout) (kind.Root, error) {
	w.state = rollingOut
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout,
		fmt.Errorf("not ready after %v: it may still finish; check with \"runcue status\", or raise --timeout", w.timeout))
	defer cancel()
	settled, err := w.runner.client.Await(ctx, rollout)
	_, operationFailed := errors.AsType[cloudrun.OperationError](err)
	switch {
	case err == nil || operationFailed:
		w.state = atRest
	case ctx.Err() == nil:
		err = fmt.Errorf("lost sight of the rollout, which may still finish: %w", err)
	}
	return settled, err
}
