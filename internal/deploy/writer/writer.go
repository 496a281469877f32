// Package writer gets one step's write applied exactly once, and waits for its rollout.
//
// Each attempt reads the resource, plans the step again, and sends the result with the etag that it read. Only the first attempt
// at a create skips the read. After a conflict, a lost response or another tool's write, the next attempt checks in the same way
// that what remains to be done is still within what the user approved.
package writer

import (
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
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
)

// maxConflicts limits how often a step may lose the race against other writers.
const maxConflicts = 10

// A state is what a Writer knows about its resource's rollout.
type state int

const (
	atRest     state = iota // no rollout is known to be in progress
	unverified              // a write has been sent, and may have started a rollout
	rollingOut              // a rollout has been seen to start, but not to end
)

// A Writer remembers what its earlier attempts at one write have done. It is not safe for concurrent use.
type Writer struct {
	// SkipsRollout is set if the write only has to be stored, so that there is no need to wait for its rollout.
	SkipsRollout bool

	client    *cloudrun.Client
	timeout   time.Duration
	state     state
	backoff   transport.Backoff
	conflicts int
	sent      *plan.Step
	// exhausted is the error from the last try of a write that has run out of retries.
	exhausted  error
	historyErr error
}

// New returns a writer for the resource. The timeout applies to each rollout.
func New(client *cloudrun.Client, id addr.ID, timeout time.Duration) *Writer {
	return &Writer{client: client, timeout: timeout, backoff: client.Conn().Backoff("write " + id.FullName())}
}

// InFlight reports whether a rollout may be in progress whose end the writer has not seen.
func (w *Writer) InFlight() bool { return w.state != atRest }

// ExpectRollout tells the writer that someone else's rollout is in progress.
func (w *Writer) ExpectRollout() { w.state = rollingOut }

// Sent returns the last step whose write has been applied, or may have been. It returns nil if there is none.
func (w *Writer) Sent() *plan.Step { return w.sent }

// HistoryError returns Cloud Run's refusal of a write that would only have stored history. That does not fail an attempt.
func (w *Writer) HistoryError() error { return w.historyErr }

// Hooks let the caller act in the middle of an attempt. Each may be nil.
type Hooks struct {
	// BeforeSend is called just before the write is sent. An error from it ends the attempt.
	BeforeSend func(context.Context, *plan.Step) error
	// Accepted is called once the write is known to be stored, before the wait for its rollout.
	Accepted func(context.Context, *plan.Step)
}

// Attempt makes one attempt at the write, using the quota that turn has reserved. It returns the step as it was last planned, and the
// resource after its rollout, which is absent after a deletion. If another attempt may help, the error is a *RetryError.
func (w *Writer) Attempt(ctx context.Context, planned *plan.Step, turn transport.Turn, on Hooks) (*plan.Step, kind.Root, error) {
	defer turn.Return()
	if planned.Action == plan.Create && w.sent == nil && w.conflicts == 0 {
		return w.sendAndAwait(ctx, planned, turn, on) // there is no need to read first, since Cloud Run refuses a name that is taken
	}

	// The plan's read may be minutes old, and Cloud Run is not known to check the etag of every write.
	live, err := w.read(ctx, planned.ID, turn.Read)
	if err != nil {
		return nil, nil, err
	}
	wasBusy := readiness.Of(live) == readiness.Reconciling || live.GetDeleteTime() != nil
	if wasBusy {
		turn.Write.Return() // others may need the permit meanwhile, and so may the hook
		if live, err = w.awaitRolloutInProgress(ctx, planned, live, on); err != nil {
			return nil, nil, err
		}
	}
	w.state = atRest

	switch {
	case planned.Action == plan.None && planned.Spec.Write == nil && kind.Exists(live):
		return planned, live, nil
	case w.wasApplied(live):
		return w.sent, live, nil
	}
	step, err := planned.Replan(live)
	switch {
	case err != nil || step.Spec.Write == nil:
		return step, live, err
	case w.mayHaveBeenUndone(live):
		return nil, nil, Superseded(live)
	case w.exhausted != nil && step.Spec.OnlyHistory:
		w.historyErr = w.exhausted
		return step, live, nil
	case w.exhausted != nil:
		return nil, nil, w.exhausted
	case wasBusy && turn.Write != nil: // the permit has been given back
		return nil, nil, ErrNextTurn
	}
	return w.sendAndAwait(ctx, step, turn, on)
}

// UntilDone repeats Attempt for a caller that holds no slot. It waits for the quota and for each retry itself.
func (w *Writer) UntilDone(ctx context.Context, planned *plan.Step) (*plan.Step, kind.Root, error) {
	for {
		step, settled, err := w.Attempt(ctx, planned, transport.Turn{}, Hooks{})
		retry, again := errors.AsType[*RetryError](err)
		if !again {
			return step, settled, err
		}
		if err := transport.Sleep(ctx, retry.After); err != nil {
			return nil, nil, err
		}
	}
}

func (w *Writer) sendAndAwait(ctx context.Context, step *plan.Step, turn transport.Turn, on Hooks) (*plan.Step, kind.Root, error) {
	turn.Read.Return()
	if on.BeforeSend != nil {
		if err := on.BeforeSend(ctx, step); err != nil {
			return nil, nil, err
		}
	}

	started, err := w.send(ctx, step, turn.Write)
	if err != nil && step.Spec.OnlyHistory && !IsRetry(err) && ctx.Err() == nil {
		w.historyErr, w.state = err, atRest
		return step, step.Live, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if on.Accepted != nil {
		on.Accepted(ctx, step)
	}
	if w.SkipsRollout {
		return step, step.Live, nil
	}
	settled, err := w.await(ctx, started)
	if err != nil {
		return nil, nil, err
	}
	return step, settled, checkNotSuperseded(step, started, settled)
}

// checkNotSuperseded fails if someone has undone the step's write during its rollout. A later write that kept its changes is fine.
func checkNotSuperseded(step *plan.Step, started *cloudrun.Rollout, settled kind.Root) error {
	switch {
	case step.Action == plan.Delete:
		return nil
	case !kind.Exists(settled):
		return errors.New("it was deleted while it rolled out")
	case settled.GetGeneration() > started.Generation && !step.IsInEffect(settled):
		return Superseded(settled)
	}
	return nil
}

// mayHaveBeenUndone reports whether a write that got no answer may have created its
// revision, and then been undone by a later write. Sending it again would overwrite that later write.
func (w *Writer) mayHaveBeenUndone(live kind.Root) bool {
	if w.sent == nil || !w.sent.NewRevision {
		return false
	}
	return live.GetGeneration() >= w.sent.Live.GetGeneration()+2 && traffic.Newest(live) != traffic.Newest(w.sent.Live)
}

// wasApplied reports whether live shows that a write whose response was lost has been applied. Planning again
// cannot detect this, because with --force, or after a failed rollout, a plan always asks for another revision.
func (w *Writer) wasApplied(live kind.Root) bool {
	if w.sent == nil || live.GetGeneration() <= w.sent.Live.GetGeneration() {
		return false
	}
	hasNewRevision := traffic.Newest(live) != traffic.Newest(w.sent.Live)
	ownWriteFailed := readiness.Of(live).Failed() && live.GetClient() == snapshot.Client
	return (hasNewRevision || ownWriteFailed) && w.sent.IsInEffect(live)
}

// read reads the resource. After a 429, its error is a *RetryError.
func (w *Writer) read(ctx context.Context, id addr.ID, permit *transport.Permit) (kind.Root, error) {
	live, err := w.client.GetInTurn(ctx, permit, id)
	if transport.Is(err, codes.ResourceExhausted) {
		if delay, retry := w.backoff.After(err); retry {
			return nil, &RetryError{err, delay}
		}
	}
	return live, err
}

// awaitRolloutInProgress waits for the rollout that live shows to be in progress. If the rollout comes
// from this writer's own write, whose response was lost, it first calls on.Accepted.
func (w *Writer) awaitRolloutInProgress(ctx context.Context, planned *plan.Step, live kind.Root, on Hooks) (kind.Root, error) {
	if w.sent != nil && on.Accepted != nil {
		if step, err := planned.Replan(live); err == nil && step.Spec.Matches {
			on.Accepted(ctx, step)
		}
	}
	// An update treats a resource that is being deleted as gone. A create must wait until the name is free.
	untilGone := live.GetDeleteTime() != nil && (planned.Action == plan.Delete || planned.Action == plan.Create)
	return w.await(ctx, cloudrun.RolloutOf(planned.ID, live, untilGone))
}

// send sends the write once. If another attempt may help, its error is a *RetryError.
func (w *Writer) send(ctx context.Context, step *plan.Step, permit *transport.Permit) (*cloudrun.Rollout, error) {
	started, err := w.client.Send(ctx, permit, step.ID, step.Live, step.Spec.Write)
	if transport.MayHaveApplied(err) { // which includes success
		w.sent, w.state = step, unverified
	}
	if delay, retry := w.backoff.After(err); retry {
		return nil, &RetryError{err, delay}
	}
	switch {
	case err == nil:
		return started, nil
	case w.state == unverified && ctx.Err() == nil:
		w.exhausted = err // one more read tells whether it was applied
		return nil, &RetryError{err, 0}
	case w.lostRace(step, err):
		return nil, w.Conflict(err)
	case transport.Is(err, codes.AlreadyExists) && step.Spec.Write.Mask != nil:
		return nil, NamedRevisionError{err}
	}
	return nil, err
}

// lostRace reports whether the refusal means that someone wrote between the read and the write.
func (w *Writer) lostRace(step *plan.Step, err error) bool {
	switch {
	case transport.Is(err, codes.NotFound):
		return kind.Exists(step.Live)
	case transport.Is(err, codes.AlreadyExists):
		return !kind.Exists(step.Live) && w.conflicts == 0
	}
	return transport.Is(err, codes.Aborted)
}

// Conflict asks for another attempt, whose read will show what the other writer did. After too many conflicts it returns err itself.
func (w *Writer) Conflict(err error) error {
	if w.conflicts == maxConflicts {
		return err
	}
	pause := time.Duration(w.conflicts) * 100 * time.Millisecond
	w.conflicts++
	return &RetryError{err, pause}
}

// await waits for the end of a rollout, and returns the resource as it is then.
func (w *Writer) await(ctx context.Context, started *cloudrun.Rollout) (kind.Root, error) {
	w.state = rollingOut
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout,
		fmt.Errorf(`not ready after %v: it may still finish; check with "runcue status", or raise --timeout`, w.timeout))
	defer cancel()
	settled, err := w.client.Await(ctx, started)
	_, operationFailed := errors.AsType[cloudrun.OperationError](err)
	switch {
	case err == nil || operationFailed:
		w.state = atRest
	case ctx.Err() == nil:
		err = fmt.Errorf("lost sight of the rollout, which may still finish: %w", err)
	}
	return settled, err
}
