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
	"github.com/runcue/runcue/internal/deploy/writer"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/logging"
)

// This file holds the phases that run a migration. Package migration explains its three writes.

// executionState is what a task knows about its job's executions.
type executionState struct {
	// watching names the execution that the task is waiting for, if any.
	watching string
	// awaited holds the executions that someone else started, and that the task has already waited for.
	awaited []string
	// err is set once the task's own execution has failed.
	err error
}

// awaitExecution waits for the end of an execution that someone else has started, whatever its result.
func (t *task) awaitExecution(ctx context.Context, job kind.Root, name string) error {
	t.giveUpTurn()
	_, err := t.watch(ctx, job, name, func(ctx context.Context) (*runpb.Execution, error) {
		if _, err := t.runner.client.Await(ctx, cloudrun.RolloutOf(t.approved.ID, job, false)); err != nil {
			return nil, err
		}
		return t.runner.client.AwaitExecution(ctx, t.approved.ID, name, 0)
	})
	t.execution.awaited = append(t.execution.awaited, name)
	return err
}

// runningExecutions returns the names of the job's running executions. The job itself shows only its latest execution,
// so the recent executions are listed too. If the deployer lacks permission to list them, only the latest execution is seen.
func (t *task) runningExecutions(ctx context.Context, job kind.Root) []string {
	var running []string
	if latest := readiness.RunningExecution(kind.AsJob(job)); latest != "" {
		running = append(running, latest)
	}
	executions, _ := t.runner.client.RecentExecutions(ctx, t.approved.ID)
	for _, e := range executions {
		if readiness.OfExecution(e) == readiness.Running {
			running = append(running, addr.ShortName(e.GetName()))
		}
	}
	return running
}

// A busyError keeps a run from starting while another execution of the job is running.
type busyError struct{ execution string }

func (e busyError) Error() string { return "execution " + e.execution + " is running" }

// checkNothingRuns returns a busyError if another execution of the job is running. It is called just before the write that starts a run.
func (t *task) checkNothingRuns(ctx context.Context, step *plan.Step) error {
	for _, name := range t.runningExecutions(ctx, step.Live) {
		if name != step.Run.Attempt.Execution && !slices.Contains(t.execution.awaited, name) {
			return busyError{name}
		}
	}
	return nil
}

// run starts the job's execution, unless another apply has, and waits for its end.
func (t *task) run(ctx context.Context) error {
	leaveSlot := func(context.Context, *plan.Step) { t.freeSlot() } // an execution can take minutes to start
	start, settled, writeErr := t.writer.Attempt(ctx, t.next, t.turn, writer.Hooks{BeforeSend: t.checkNothingRuns, Accepted: leaveSlot})
	if busy, mustWait := errors.AsType[busyError](writeErr); mustWait {
		return cmp.Or(t.awaitExecution(ctx, t.settled, busy.execution), writer.ErrNextTurn)
	}
	if writer.IsRetry(writeErr) || writeErr != nil && ctx.Err() != nil {
		return writeErr
	}
	t.freeSlot()
	if writeErr == nil {
		t.next, t.settled = start, settled
	}
	// The execution's result counts even if the write failed. For example, Cloud Run refuses a token that another apply has already used.
	state, err := t.awaitOwnExecution(ctx, writeErr)
	if err == nil {
		t.next = t.next.RecordRun(state, t.runner.Version)
	}
	return err
}

// awaitOwnExecution waits for the task's own execution, and returns how it ended. writeErr is the error of the write that was to start it.
func (t *task) awaitOwnExecution(ctx context.Context, writeErr error) (readiness.ExecutionState, error) {
	attempt := t.next.Run.Attempt
	if attempt.Succeeded {
		t.result.Execution = attempt.Execution
		return readiness.Succeeded, nil
	}
	var timeToAppear time.Duration
	if writeErr == nil && readiness.Of(t.settled) == readiness.Ready {
		timeToAppear = cloudrun.TimeToAppear
	}
	execution, err := t.watch(ctx, t.settled, attempt.Execution, func(ctx context.Context) (*runpb.Execution, error) {
		return t.runner.client.AwaitExecution(ctx, t.approved.ID, attempt.Execution, timeToAppear)
	})
	state := readiness.OfExecution(execution)
	switch {
	case err != nil:
		return state, err
	case execution == nil && errors.Is(writeErr, writer.ErrSuperseded): // the later write kept the run from starting, so the token is unused
		return state, t.writer.Conflict(writeErr)
	case execution == nil && writeErr != nil:
		return state, writeErr
	case execution == nil && readiness.Of(t.settled).Failed():
		return state, writer.RolloutError(readiness.Reason(t.settled))
	case state != readiness.Succeeded:
		t.execution.err, t.result.LogURL = errors.New(readiness.ExecutionFailure(attempt.Execution, execution)), execution.GetLogUri()
		t.result.Log = &logging.Source{Resource: t.approved.ID, Execution: attempt.Execution, Since: execution.GetCreateTime().AsTime()}
	}
	return state, nil
}

// watch calls await, and allows it as much time as an execution of the job can take.
func (t *task) watch(
	ctx context.Context, job kind.Root, name string, await func(context.Context) (*runpb.Execution, error),
) (*runpb.Execution, error) {
	t.execution.watching, t.result.Execution = name, name
	t.doing("running " + name)
	limit := readiness.TimeLimit(kind.AsJob(job))
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("execution %s has not ended after %v, the longest that its timeout and retries allow; the next apply waits for it again",
			name, limit))
	defer cancel()
	execution, err := await(ctx)
	switch {
	case err == nil:
		t.execution.watching = ""
	case ctx.Err() == nil:
		err = fmt.Errorf("lost sight of execution %s, which may still finish: %w", name, err)
	}
	if err == nil && execution == nil {
		t.result.Execution = ""
	}
	return execution, err
}

// recordRun makes the write that stores how the execution has ended. After that, a failed execution fails the task.
func (t *task) recordRun(ctx context.Context) error {
	_, settled, err := t.writer.Attempt(ctx, t.next, t.turn, writer.Hooks{})
	switch {
	case t.execution.err != nil && !writer.IsRetry(err):
		return t.execution.err
	case err != nil:
		return fmt.Errorf("execution %s has succeeded, but that is not on record; apply again: %w", t.result.Execution, err)
	}
	t.settled = settled
	return nil
}
