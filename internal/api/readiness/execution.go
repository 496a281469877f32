package readiness

import (
	"cmp"
	"math"
	"path"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
)

// An ExecutionState is the state of a job's execution.
type ExecutionState string

// The states. The values appear in reports.
const (
	NotFound  ExecutionState = "missing" // it was deleted, or never appeared
	Running   ExecutionState = "running" // running or waiting to start
	Succeeded ExecutionState = "succeeded"
	Failed    ExecutionState = "failed"
	Cancelled ExecutionState = "cancelled"
)

// OfExecution returns the state of e, which is nil for an execution that does not exist.
// It uses the Completed condition, because an execution that is cancelled before it starts never gets a completion time.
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

// ExecutionFailure describes why the named execution did not succeed. If the execution does not exist, e is nil.
func ExecutionFailure(name string, e *runpb.Execution) string {
	switch OfExecution(e) {
	case NotFound:
		return "execution " + name + " does not exist, so it is not known to have succeeded"
	case Cancelled:
		return "execution " + name + " was cancelled"
	}
	return "execution " + name + " failed: " + cmp.Or(ExecutionReason(e), noReason)
}

// ExecutionReason returns the server's explanation of a failed or cancelled execution, and "" for any other.
func ExecutionReason(e *runpb.Execution) string {
	if state := OfExecution(e); state != Failed && state != Cancelled {
		return ""
	}
	return cmp.Or(find(e.GetConditions(), "Completed").GetMessage(), noReason)
}

// TimeLimit returns the longest time that an execution of the job can take.
// It assumes that each batch of parallel tasks uses all its retries, and allows startup time for each attempt.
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

// RunningExecution returns the short name of a job's latest execution if it is still running, whoever started it.
// Otherwise it returns "".
func RunningExecution(job *runpb.Job) string {
	if OfLastExecution(job) != Running {
		return ""
	}
	return path.Base(job.GetLatestCreatedExecution().GetName())
}
