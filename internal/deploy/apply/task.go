package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/grants"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/writer"
	"github.com/runcue/runcue/internal/google/transport"
)

// A task takes one step from its plan to its result. It implements dispatch.Work, and belongs to one goroutine at a time.
type task struct {
	runner   *runner
	node     *dispatch.Node
	approved *plan.Step
	// refusal is set if a reason not to start the task has come up since the plan.
	refusal error
	// watched holds the dependencies that must not have been rolled back. They are read again while mustCheck is set.
	watched   []*task
	mustCheck bool

	phase phase
	// next is the step whose write is sent next: the approved step, or one of its follow-up steps.
	next *plan.Step
	// deployed is the approved step as it was last planned, once its write has rolled out and its grants are made.
	deployed *plan.Step
	// settled is the resource as its last rollout left it. lastSeen is a read after the task has ended, or nil.
	settled, lastSeen kind.Root
	// didUrgentWork is set once an urgent change to an attachment has been attempted. urgentErr holds its error until it is retried.
	didUrgentWork bool
	urgentErr     error
	execution     executionState

	writer *writer.Writer
	grants *grants.Editor
	group  *canaries.Group
	// turn is the API quota that is reserved for the current attempt. freeSlot releases that attempt's --parallelism slot.
	turn     transport.Turn
	freeSlot func()
	// releaseReserve releases the write quota that is reserved for rolling back a failed canary. It is nil without a canary.
	releaseReserve func()

	started time.Time
	result  Result
}

func (r *runner) newTask(step *plan.Step) *task {
	t := &task{
		runner: r, approved: step, next: step, mustCheck: true, settled: step.ID.Kind.Absent(), result: Result{Step: step},
		grants: grants.NewEditor(r.client, step.ID, r.iamDelay), group: canaries.NewGroup(step.Key),
	}
	t.node = &dispatch.Node{Work: t}
	if step.Spec.Write != nil || step.Run != nil || step.Rollout.Moves() {
		t.node.Cost = 1
	}
	if step.Rollout.IsCanary() {
		t.releaseReserve = r.client.ReserveWrites(step.ID.Location)
	}
	t.enter(t.firstPhaseFrom(0))
	if step.Action == plan.None && step.Spec.Write == nil && !step.IsIdle() {
		t.writer.ExpectRollout()
	}
	return t
}

// Open ends the task at once if it needs no call, or must not start.
func (t *task) Open(failed dispatch.Work) dispatch.State {
	switch {
	case t.approved.IsIdle():
		t.settled = t.approved.Live
		t.end(t.verify(t.approved))
	case failed != nil:
		t.skip(t.whySkipped(failed))
	case t.approved.Stop != nil:
		t.result.AwaitsPromotion = t.approved.Stop.IsPause
		t.skip(t.approved.Stop.Reason)
	case t.refusal != nil:
		t.fail(t.refusal)
	default:
		return dispatch.Ready
	}
	return t.stateForDependants()
}

// whySkipped describes the failure that keeps the task from starting.
func (t *task) whySkipped(failed dispatch.Work) string {
	cause, isTask := failed.(*task)
	if !isTask {
		return failed.(*gate).reason
	}
	who := cause.approved.Key
	if cause.approved.Wave != t.approved.Wave {
		who += fmt.Sprint(" in wave ", cause.approved.Wave)
	}
	switch cause.result.Outcome {
	case Held:
		return who + " is held"
	case Skipped:
		return cause.result.Error
	}
	return who + " failed"
}

func (t *task) Blocked(reason dispatch.Reason) {
	t.runner.Observer.Waiting(t.approved, Wait{reason, t.dependencies})
}

func (t *task) dependencies() []*plan.Step {
	var steps []*plan.Step
	for _, work := range t.node.Dependencies() {
		if dependency, isTask := work.(*task); isTask {
			steps = append(steps, dependency.approved)
		}
	}
	return steps
}

func (t *task) Quota() dispatch.Quota {
	return dispatch.Quota{Location: t.approved.ID.Location, Write: t.next.Spec.Write != nil}
}

func (t *task) Reserve() (wait time.Duration) {
	if t.turn, wait = t.runner.reserve(t.Quota()); wait == 0 {
		t.runner.Observer.Started(t.approved)
	}
	return wait
}

// Attempt works on the current phase. It ends the task unless that phase, or the next one, needs another attempt.
func (t *task) Attempt(ctx context.Context, freeSlot func()) (dispatch.State, time.Duration) {
	t.freeSlot, t.started = freeSlot, cmp.Or(t.started, time.Now())
	if t.mustCheck {
		t.mustCheck = false
		if state, endsAttempt := t.checkDependencies(ctx); endsAttempt {
			return state, 0
		}
	}
	err := t.work(ctx)
	if err == nil {
		err = t.advance()
	}

	retry, isRetry := errors.AsType[*writer.RetryError](err)
	switch {
	case isRetry && (t.writer.InFlight() || retry.After == 0): // a started step goes before those that have not started
		return dispatch.Resuming, retry.After
	case isRetry:
		return dispatch.Ready, retry.After
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		return dispatch.Interrupted, 0
	case writer.IsFailedRollout(err):
		freeSlot()
		t.findLogs(ctx)
	}
	t.end(err)
	return t.stateForDependants(), 0
}

// giveUpTurn frees the slot and the reserved quota, before work that involves no rollout.
// Each API call of that work then waits for its own quota permit.
func (t *task) giveUpTurn() {
	t.freeSlot()
	t.turn.Return()
}

func (t *task) readResource(ctx context.Context) (kind.Root, error) {
	return t.runner.client.Get(ctx, t.approved.ID)
}

func (t *task) doing(activity string) { t.runner.Observer.Doing(t.approved, activity) }

func (t *task) warnf(format string, args ...any) {
	t.result.Warnings = append(t.result.Warnings, fmt.Sprintf(format, args...))
}
