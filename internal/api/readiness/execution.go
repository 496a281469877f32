package readiness

import (
	"cmp"
	"math"
	"path"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
)

// An ExecutionState is how far an execution of a job has got.
type ExecutionState string

// The states, spelt as the reports spell them.
const (
	NotFound  ExecutionState = "missing" // it was deleted, or never appeared
	Running   ExecutionState = "running" // or waiting to
	Succeeded ExecutionState = "succeeded"
	Failed    ExecutionState = "failed"
	Cancelled ExecutionState = "cancelled"
)

// OfExecution takes nil for an execution that does not exist. Only the condition
// tells: one that is cancelled before it starts never gets a completion time.
func OfExecution(e *runpb.Execution) ExecutionState {
	switch completed := find(e.GetConditions(), "Completed"); {
	case e == nil:
		return NotFound
	case completed.GetState() == runpb.Condition_CONDITION_SUCCEEDED:
		return Succeeded
	case completed.GetState() != runpb.Condition_CONDITION_FAILED:
		return Running
	case completed.GetExecutionReason() == runpb.Condition_CANCELLED:
		return Cancelled
	}
	return Failed
}

// OfLastExecution returns the state of a job's latest execution, whoever started it, or "" if it has none.
func OfLastExecution(job *runpb.Job) ExecutionState {
	last := job.GetLatestCreatedExecution()
	switch status := last.GetCompletionStatus(); {
	case last.GetName() == "":
		return ""
	case status == runpb.ExecutionReference_EXECUTION_SUCCEEDED:
		return Succeeded
	case status == runpb.ExecutionReference_EXECUTION_FAILED:
		return Failed
	case status == runpb.ExecutionReference_EXECUTION_CANCELLED:
		return Cancelled
	case last.GetDeleteTime() != nil:
		return NotFound
	}
	return Running
}

// ExecutionFailure says how the named execution has ended, if that was not well. It takes nil for one that does not exist.
func ExecutionFailure(name string, e *runpb.Execution) string {
	switch OfExecution(e) {
	case NotFound:
		return "execution " + name + " does not exist, so it is not known to have succeeded"
	case Cancelled:
		return "execution " + name + " was cancelled"
	}
	return "execution " + name + " failed: " + cmp.Or(find(e.GetConditions(), "Completed").GetMessage(), noReason)
}

// TimeLimit returns how long an execution of the job can take: each round of
// tasks may use all its attempts, and each attempt needs time to start.
func TimeLimit(job *runpb.Job) time.Duration {
	const startUp, longestDelay, year = 10 * time.Minute, 12 * time.Hour, 365 * 24 * time.Hour
	execution, task := job.GetTemplate(), job.GetTemplate().GetTemplate()
	rounds := 1.0
	if execution.GetParallelism() > 0 {
		rounds = max(1, math.Ceil(float64(execution.GetTaskCount())/float64(execution.GetParallelism())))
	}
	attempts := rounds * float64(task.GetMaxRetries()+1)
	limit := time.Duration(min(attempts*float64(task.GetTimeout().AsDuration()+startUp), float64(year)))
	if execution.GetDelayExecution() {
		limit += longestDelay
	}
	return limit
}

// RunningExecution returns the short name of a job's latest execution if that has not ended, whoever started it. Otherwise it returns "".
func RunningExecution(job *runpb.Job) string {
	if OfLastExecution(job) != Running {
		return ""
	}
	return path.Base(job.GetLatestCreatedExecution().GetName())
}
