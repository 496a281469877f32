package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/logging"
)

// awaitEarlierRun lets the execution that the plan saw end, however it does. A write could keep it from starting.
func (t *task) awaitEarlierRun(ctx context.Context, freeSlot func()) error {
	if err := t.awaitExecution(ctx, t.approved.Live, t.approved.Run.UnderWay, freeSlot); err != nil {
		return err
	}
	return t.advance()
}

// awaitExecution waits for the end of an execution that someone else has started.
func (t *task) awaitExecution(ctx context.Context, job kind.Root, name string, freeSlot func()) error {
	t.giveUpTurn(freeSlot)
	_, err := t.watch(ctx, job, name, func(ctx context.Context) (*runpb.Execution, error) {
		if _, err := t.runner.client.Await(ctx, cloudrun.RolloutOf(t.approved.ID, job, false)); err != nil {
			return nil, err
		}
		return t.runner.client.AwaitExecution(ctx, t.approved.ID, name, 0)
	})
	t.awaited = append(t.awaited, name)
	return err
}

// A busyError keeps a run from starting while another execution of the job is running.
type busyError struct{ execution string }

func (e busyError) Error() string { return "execution " + e.execution + " is under way" }

// checkNothingRuns is called just before the write that starts a run. The job itself shows only its
// latest execution, so the recent ones are listed too. A deployer who may not list them goes by the job alone.
func (t *task) checkNothingRuns(ctx context.Context, step *plan.Step) error {
	running := []string{readiness.RunningExecution(kind.AsJob(step.Live))}
	executions, _ := t.runner.client.RecentExecutions(ctx, step.ID)
	for _, e := range executions {
		if readiness.OfExecution(e) == readiness.Running {
			running = append(running, addr.ShortName(e.GetName()))
		}
	}
	for _, name := range running {
		if name != "" && name != step.Attempt.Execution && !slices.Contains(t.awaited, name) {
			return busyError{name}
		}
	}
	return nil
}

// run starts the job's execution, unless another apply has, and waits for its end.
func (t *task) run(ctx context.Context, freeSlot func()) error {
	leaveSlot := func(context.Context, *plan.Step) { freeSlot() } // an execution can take minutes to start
	start, settled, writeErr := t.writer.write(ctx, t.next, t.turn, hooks{beforeSend: t.checkNothingRuns, accepted: leaveSlot})
	if busy, waits := errors.AsType[busyError](writeErr); waits {
		return cmp.Or[error](t.awaitExecution(ctx, t.settled, busy.execution, freeSlot), errNextTurn)
	}
	if _, retry := errors.AsType[*retryError](writeErr); retry || writeErr != nil && ctx.Err() != nil {
		return writeErr
	}
	freeSlot()

	// Whatever the write's outcome, the execution decides. A token that has been used is refused, for one.
	grace := time.Duration(0)
	if writeErr == nil {
		t.next, t.settled = start, settled
		if readiness.Of(settled) == readiness.Ready {
			grace = cloudrun.TimeToAppear
		}
	}
	name := t.next.Attempt.Execution
	if t.next.Attempt.Succeeded {
		t.result.Execution = name
		return t.recordOutcome(readiness.Succeeded)
	}
	execution, err := t.watch(ctx, t.settled, name, func(ctx context.Context) (*runpb.Execution, error) {
		return t.runner.client.AwaitExecution(ctx, t.approved.ID, name, grace)
	})
	switch {
	case err != nil:
		return err
	case execution == nil && errors.Is(writeErr, errSuperseded): // that kept it from starting, so the token is unused
		return t.writer.conflict(writeErr)
	case execution == nil && writeErr != nil:
		return writeErr
	case execution == nil && readiness.Of(t.settled).Failed():
		return rolloutError(readiness.Reason(t.settled))
	}
	state := readiness.OfExecution(execution)
	if state != readiness.Succeeded {
		t.runErr, t.result.LogURL = errors.New(readiness.Setback(name, execution)), execution.GetLogUri()
		t.result.Log = &logging.Source{Resource: t.approved.ID, Execution: name, Since: execution.GetCreateTime().AsTime()}
	}
	return t.recordOutcome(state)
}

// watch calls await, within the time that an execution of the job can take.
func (t *task) watch(
	ctx context.Context, job kind.Root, name string, await func(context.Context) (*runpb.Execution, error),
) (*runpb.Execution, error) {
	t.watched, t.result.Execution = name, name
	t.runner.Observer.Doing(t.approved, "running "+name)
	limit := readiness.TimeLimit(kind.AsJob(job))
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("execution %s has not ended after %v, which its timeout and retries allow; the next apply waits for it again", name, limit))
	defer cancel()
	execution, err := await(ctx)
	switch {
	case err == nil:
		t.watched = ""
	case ctx.Err() == nil:
		err = fmt.Errorf("lost sight of execution %s, which may still finish: %w", name, err)
	}
	if err == nil && execution == nil {
		t.result.Execution = ""
	}
	return execution, err
}

// recordOutcome moves on to the write that stores how the execution has ended.
func (t *task) recordOutcome(state readiness.ExecutionState) error {
	t.next = t.next.RecordRun(state, t.runner.Version)
	return t.advance()
}

// recordRun makes that write. Once it is done, a failed execution fails the task.
func (t *task) recordRun(ctx context.Context) error {
	_, settled, err := t.writer.write(ctx, t.next, t.turn, hooks{})
	_, retry := errors.AsType[*retryError](err)
	switch {
	case t.runErr != nil && !retry:
		return t.runErr
	case err != nil:
		return fmt.Errorf("execution %s has succeeded, but that is not on record; apply again: %w", t.result.Execution, err)
	}
	t.settled = settled
	return t.advance()
}
