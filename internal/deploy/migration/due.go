package migration

import (
	"fmt"
	"strconv"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A run takes up to three writes of the job:
//
//  1. The first stores the template, and shows whether Cloud Run accepts it.
//  2. The second carries a token, which creates the execution JOB-TOKEN, and records that name.
//  3. The third records the success, so that it is not lost when someone runs the job by hand or deletes its executions.
//
// The token is derived from the job and its record, so two applies of one change send
// the same token. Cloud Run creates only one execution with a given name, so the change runs once.

// Due is a run that a job needs.
type Due struct {
	Cause Cause
	// WaitFor names an execution that is still running, whoever started it. The job is not written until it has ended.
	WaitFor string
	// LastFailure says how the last run ended, if the cause is LastRunFailed.
	LastFailure string
	Template    rollout.Template
	// Previous is the execution that was recorded when the run was planned.
	Previous string
	// Attempt is set once the run has an execution.
	Attempt Run
}

// A Cause says why a run is due.
type Cause int

// The causes.
const (
	TemplateChanged Cause = iota // or the job has never run
	LastRunFailed
	NotFinished // the run has already been started
)

// An Input holds everything that decides whether a job runs.
type Input struct {
	Key string
	// Once is set if the job runs only until it has succeeded once.
	Once bool
	// Job is nil if it does not exist, and Stored is nil if its record has no runs.
	Job    *runpb.Job
	Stored *State
	// Template is the one that the job is to have.
	Template        rollout.Template
	ChangesTemplate bool
	// ClearsSkipped is set if the template gets the images of the skipped runs, or newer ones.
	ClearsSkipped bool
	Lookup        Lookup
}

// A Lookup is the result of reading the execution whose outcome was not recorded.
type Lookup struct {
	Name string
	// Execution is nil if it was not found.
	Execution *runpb.Execution
	// MayAppear is set if the job was still reconciling, which is when Cloud Run creates the execution.
	MayAppear bool
}

// A Result says whether a job runs, and what its record says until then.
type Result struct {
	State State
	// Due is nil if no run is needed.
	Due             *Due
	Notes, Warnings []string
}

// StateOf returns the stored state, or the initial one if there is none.
func StateOf(stored *State, job kind.Root) State {
	if stored != nil {
		return *stored
	}
	return State{Run: Run{Number: job.GetGeneration()}}
}

// Decide says whether the job must run.
func Decide(in Input) Result {
	stored := StateOf(in.Stored, in.Job)
	progress := in.progressOf(stored.Run)
	r := Result{State: stored.WithDigests(in.Template.Images)}
	r.State.Succeeded, r.State.Once = progress == readiness.Succeeded, in.Once
	if in.ClearsSkipped {
		r.State.Skipped = nil
	}
	if in.Once {
		r.State = r.State.withSuccessByHand(in.Job)
	}
	due := &Due{Template: in.Template, Previous: stored.Execution, WaitFor: readiness.RunningExecution(in.Job)}
	switch relation := r.State.Compare(in.Template); {
	case in.Once && r.State.HasSucceeded():
		r.Notes = notesOfSuccess(stored, r.State)
		return r
	case relation == New:
		due.Cause = TemplateChanged
	case relation == Reverted || r.State.Succeeded:
		r.Notes = notesOfSuccess(stored, r.State)
		if relation == Reverted && in.ChangesTemplate {
			r.Warnings = []string{
				fmt.Sprintf(`it goes back to what has run before, so it is updated but does not run; "runcue run %s" runs it`, in.Key),
			}
		}
		return r
	case progress == readiness.Running:
		due.Cause = NotFinished
	default:
		due.Cause, due.LastFailure = LastRunFailed, readiness.ExecutionFailure(stored.Execution, in.Lookup.Execution)
		r.Warnings = []string{due.LastFailure}
	}
	if progress == readiness.Running {
		due.WaitFor = stored.Execution
	}
	if due.WaitFor != "" {
		r.Warnings = append(r.Warnings, fmt.Sprintf("execution %s is running: apply waits for it", due.WaitFor))
	}
	r.Due = due
	return r
}

func notesOfSuccess(stored, next State) []string {
	if next.Succeeded && !stored.Succeeded {
		return []string{"records that execution " + next.Execution + " has succeeded"}
	}
	return nil
}

// progressOf returns the state of a recorded run. A run that started after the lookup counts as running, unless the job shows its success.
func (in Input) progressOf(run Run) readiness.ExecutionState {
	switch {
	case run.Succeeded:
		return readiness.Succeeded
	case run.Execution == "":
		return readiness.NotFound
	case run.isLatestSuccessOf(in.Job):
		return readiness.Succeeded
	case run.Execution != in.Lookup.Name, in.Lookup.Execution == nil && in.Lookup.MayAppear:
		return readiness.Running
	}
	return readiness.OfExecution(in.Lookup.Execution)
}

func (r Run) isLatestSuccessOf(job *runpb.Job) bool {
	isLatest := r.Execution == addr.ShortName(job.GetLatestCreatedExecution().GetName())
	return isLatest && readiness.OfLastExecution(job) == readiness.Succeeded
}

// IsRecordedIn reports whether the latest run in s is the due run, no matter which apply started it.
// If so, that run's result counts, even if it is a failure.
func (d *Due) IsRecordedIn(s State, t rollout.Template) bool {
	return s.Compare(t) == Latest && (s.Execution != d.Previous || d.Cause == NotFinished)
}

// Start returns the state with a new run of the template, and the token that creates its execution.
func (s State) Start(job *runpb.Job, t rollout.Template) (started State, token string) {
	s.Succeeded = s.Succeeded || s.isLatestSuccessOf(job)
	run := s.NextRun(t)
	token = meaning.Digest([]string{job.GetUid(), strconv.FormatInt(run.Number, 10), t.Digest})[:addr.TokenLength]
	run.Execution = addr.ShortName(job.GetName()) + "-" + token
	return s.With(run), token
}
