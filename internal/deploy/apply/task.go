package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/transport"
)

// A phase is how far a task has got. A task leaves out those that its step does not need.
type phase int

const (
	unscheduling phase = iota // the schedules of a resource that is to be deleted go first
	restoring                 // the target of a rollback gets back the grants that it needs
	narrowing                 // members lose their access, before anything else changes
	waiting                   // an execution that is already running comes to its end
	writing                   // the write is sent, and rolls out
	shifting                  // a canary is checked, and gets its traffic in steps
	granting                  // members get their access
	running                   // a write starts the job's execution, and that comes to its end
	recording                 // a write puts its outcome on record
	scheduling                // the schedules are made, changed and deleted
	finishing                 // a last write sends what had to wait for all that
	ended                     // the task has a result
)

// errNextTurn ends an attempt whose task needs a new turn from the quota to go on.
var errNextTurn = &retryError{error: errors.New("waiting for another turn")}

// A task takes one step from its plan to its result. It is a dispatch.Work, and belongs to one goroutine at a time.
type task struct {
	runner   *runner
	node     *dispatch.Node
	approved *plan.Step
	// refusal is a reason not to start that has come up since the plan.
	refusal error
	// watches holds the dependencies that must not have been rolled back when the task starts.
	watches []*task

	phase phase
	// next is the step whose write is next: the approved one, or one that follows from it.
	next *plan.Step
	// deployed is the approved step as it was last planned, once its write has rolled out.
	deployed *plan.Step
	// runErr is the error of the job's execution, once that has ended.
	runErr error
	// watched names the execution that the task is waiting for, if any.
	watched string
	// awaited holds the executions of others that the task has waited for.
	awaited []string
	writer  writer
	turn    transport.Turn // for the attempt at hand
	started time.Time
	settled kind.Root // the resource as its last rollout left it
	members memberState
	cohort  *cohort
	// releaseReserve gives up the writes that are kept free for the failure of a canary. It is nil without one.
	releaseReserve func()
	result         Result
}

func (r *runner) newTask(step *plan.Step) *task {
	t := &task{runner: r, approved: step, next: step, settled: step.ID.Kind.Absent(), result: Result{Step: step}}
	t.node = &dispatch.Node{Work: t}
	if step.Write != nil || step.Run != nil || step.Rollout.Moves() {
		t.node.Cost = 1
	}
	if step.Rollout.IsCanary() {
		t.releaseReserve = r.client.ReserveWrites(step.ID.Location)
	}
	formCohort(t)
	t.phase = t.firstPhaseFrom(unscheduling)
	t.writer = t.newWriter()
	if step.Action == plan.None && step.Write == nil && !step.Idle() {
		t.writer.state = rollingOut
	}
	return t
}

// newWriter allows a job that is to run as long as its execution may take, since the job reconciles until that has started.
func (t *task) newWriter() writer {
	backoff := t.runner.client.Conn().Backoff("write " + t.approved.ID.FullName())
	w := writer{runner: t.runner, timeout: t.runner.Timeout, backoff: backoff}
	if t.approved.Run != nil && t.phase >= running {
		w.timeout = max(w.timeout, readiness.TimeLimit(kind.AsJob(t.settled)))
	}
	return w
}

// firstPhaseFrom returns the first phase that the step needs, of p and those after it.
func (t *task) firstPhaseFrom(p phase) phase {
	for !t.needs(p) {
		p++
	}
	return p
}

func (t *task) needs(p phase) bool {
	step := t.approved
	switch p {
	case unscheduling:
		return step.Action == plan.Delete && len(step.Schedules) > 0
	case restoring:
		return len(step.Restores) > 0
	case narrowing:
		return len(step.Revocations(plan.BeforeWrite)) > 0
	case waiting:
		return step.Run != nil && step.Run.UnderWay != ""
	case running, recording:
		return step.Run != nil
	case scheduling:
		return len(t.deployed.Schedules) > 0
	case finishing:
		return t.deployed.Unfinished
	}
	return true
}

// advance ends the phase at hand. If the step needs another, it asks for an attempt at that.
func (t *task) advance() (err error) {
	next := t.firstPhaseFrom(t.phase + 1)
	switch next {
	case ended:
		return nil
	case running:
		t.next, err = t.approved.StartRun(t.settled, t.runner.Version)
	case finishing:
		t.next, err = t.deployed.Rest(t.settled)
	}
	if err != nil {
		return err
	}
	t.phase = next
	t.writer = t.newWriter()
	return errNextTurn
}

// Open ends the task at once if it needs no call, or must not start.
func (t *task) Open(failed dispatch.Work) dispatch.State {
	switch {
	case t.approved.Idle():
		t.settled = t.approved.Live
		t.end(t.check(t.approved))
	case failed != nil && failed.(*task).result.Outcome == Held:
		t.skip(stepOf(failed).Key + " is held")
	case failed != nil && failed.(*task).result.Outcome == Skipped:
		t.skip(failed.(*task).result.Error)
	case failed != nil:
		t.skip(stepOf(failed).Key + " failed")
	case t.refusal != nil:
		t.fail(t.refusal)
	default:
		return dispatch.Ready
	}
	return t.stateForDependants()
}

// stepOf returns the step of work that others wait for, which is always a task.
func stepOf(work dispatch.Work) *plan.Step { return work.(*task).approved }

func (t *task) Blocked(reason dispatch.Reason) {
	t.runner.Observer.Waiting(t.approved, Wait{reason, t.dependencies})
}

func (t *task) dependencies() []*plan.Step {
	var steps []*plan.Step
	for _, work := range t.node.Dependencies() {
		steps = append(steps, stepOf(work))
	}
	return steps
}

func (t *task) Quota() dispatch.Quota {
	return dispatch.Quota{Location: t.approved.ID.Location, Write: t.next.Write != nil}
}

func (t *task) Reserve() (wait time.Duration) {
	t.turn, wait = t.runner.reserve(t.Quota())
	if wait == 0 {
		t.runner.Observer.Started(t.approved)
	}
	return wait
}

// Attempt works on the phase at hand, and ends the task unless that asks for another attempt.
func (t *task) Attempt(ctx context.Context, freeSlot func()) (dispatch.State, time.Duration) {
	if t.started.IsZero() {
		t.started = time.Now()
		if state, done := t.checkDependencies(ctx, freeSlot); done {
			return state, 0
		}
	}
	var err error
	switch t.phase {
	case unscheduling:
		err = t.unschedule(ctx, freeSlot)
	case restoring:
		err = t.restoreGrants(ctx, freeSlot)
	case narrowing:
		err = t.narrow(ctx, freeSlot)
	case waiting:
		err = t.awaitEarlierRun(ctx, freeSlot)
	case running:
		err = t.run(ctx, freeSlot)
	case recording:
		err = t.recordRun(ctx)
	case scheduling:
		err = t.schedule(ctx, freeSlot)
	case writing: // deploy goes on into shifting and granting, so no attempt starts there
		err = t.deploy(ctx, freeSlot)
	case finishing:
		err = t.finish(ctx, freeSlot)
	}

	if retry, ok := errors.AsType[*retryError](err); ok {
		// A rollout must not go unwatched, nor a step stay half done, while others start.
		if t.writer.state != atRest || retry.after == 0 {
			return dispatch.Halfway, retry.after
		}
		return dispatch.Ready, retry.after
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return dispatch.Interrupted, 0
	}
	if _, ok := errors.AsType[rolloutError](err); ok {
		freeSlot()
		t.result.LogURL, t.result.Log = t.findLogs(ctx)
	}
	t.end(err)
	return t.stateForDependants(), 0
}

// narrow takes access from the members that lose it before the write.
func (t *task) narrow(ctx context.Context, freeSlot func()) error {
	t.giveUpTurn(freeSlot)
	if err := t.revoke(ctx, t.approved.Revocations(plan.BeforeWrite)); err != nil {
		return unfinishedRevocation(err)
	}
	return t.advance()
}

// giveUpTurn is for a phase in which nothing rolls out. Its calls wait for permits of their own.
func (t *task) giveUpTurn(freeSlot func()) {
	freeSlot()
	t.turn.Return()
}

// deploy makes the step's write, and once that has rolled out and has its traffic, its grants.
func (t *task) deploy(ctx context.Context, freeSlot func()) error {
	step, err := t.write(ctx, freeSlot)
	if _, ok := errors.AsType[namedRevisionError](err); ok && t.next.WithoutMask() != nil {
		t.next = t.next.WithoutMask()
		return errNextTurn
	}
	if err != nil {
		return err
	}
	if step.Action == plan.Delete {
		_, err := t.undoUnrecorded(ctx, t.approved.Schedules)
		return err
	}
	t.noteWarnings(step)
	if step.Rollout.Moves() {
		freeSlot()
		if err := t.shift(ctx, step); err != nil {
			return err
		}
	}
	if err := t.check(step); err != nil {
		return err
	}

	t.phase = granting
	if len(step.Grant) > 0 {
		freeSlot()
	}
	if err := t.grant(ctx, step, step.Grant); err != nil {
		return err
	}
	t.members.queueRevocations(step)
	t.deployed = step
	return t.advance()
}

// noteWarnings adds to the result what has come up since the plan.
func (t *task) noteWarnings(step *plan.Step) {
	if step.Write != nil { // without a write, a later read's warnings are not about this apply
		shown := func(warning string) bool { return slices.Contains(t.approved.Warnings, warning) }
		t.result.Warnings = append(t.result.Warnings, slices.DeleteFunc(slices.Clone(step.Warnings), shown)...)
	}
	if err := t.writer.historyErr; err != nil {
		t.result.Warnings = append(t.result.Warnings,
			fmt.Sprintf(`this release could not be stored in its history, so "rollback --last" may not see it: %v`, err))
	}
}

// finish makes the last write.
func (t *task) finish(ctx context.Context, freeSlot func()) error {
	step, err := t.write(ctx, freeSlot)
	if err != nil {
		return err
	}
	if _, err := t.undoUnrecorded(ctx, t.deployed.Schedules); err != nil {
		return err
	}
	return t.check(step)
}

// write makes one attempt at the next write and its rollout, and returns the step as it was last planned.
func (t *task) write(ctx context.Context, freeSlot func()) (*plan.Step, error) {
	step, settled, err := t.writer.write(ctx, t.next, t.turn, hooks{beforeSend: t.checkShutOut, accepted: t.whileRollingOut})
	err = t.shutOutAgain(ctx, err, freeSlot)
	if err != nil {
		return nil, err
	}
	t.settled = settled
	return step, nil
}

// whileRollingOut makes the changes of access that do not wait for the rollout. What fails here is tried again after it.
func (t *task) whileRollingOut(ctx context.Context, step *plan.Step) {
	_ = t.revokeAgain(ctx, t.shutOutBy(t.writer.sent))
	if t.phase == writing {
		_ = t.grant(ctx, step, step.GrantEarly)
	}
}
