package plan

import (
	"cmp"
	"slices"
	"strconv"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file holds runOn: "change". A run takes up to three writes of the job:
//
//  1. The step's own write stores the template, and shows whether the server accepts it.
//  2. StartRun's write carries a token, which makes the execution JOB-TOKEN, and puts that on record.
//  3. RecordRun's write puts its success on record, where no outside run or deletion reaches it.
//
// The token follows from the job and its record, so two applies of one change send the same one.
// The server makes only one execution of a name, so that is what runs a change once.

// A Run is the execution that a step's job is due for.
type Run struct {
	Cause RunCause
	// UnderWay names an execution that has not ended, whoever started it. The job is not written until it has.
	UnderWay string
	// Setback says how the last run ended, if the cause is LastRunFailed.
	Setback string

	template rollout.Template // what is to run
	previous string           // the execution that was on record
}

// A RunCause is why a run is due.
type RunCause int

// The causes.
const (
	TemplateChanged RunCause = iota // or the job has never run
	LastRunFailed
	NotFinished // the run has been started already
)

// UnconfirmedRun returns the execution that a plan of the job must read, or "": one on record, whose success is not.
func UnconfirmedRun(r *fleet.Resource, live kind.Root) string {
	if r.RunOn != fleet.OnChange {
		return ""
	}
	if last := record.Of(live).Runs(); !last.Succeeded {
		return last.Execution
	}
	return ""
}

// A lookedUp is the name of an execution, and what a read of it gave.
type lookedUp struct {
	name  string
	found *runpb.Execution
	// expected is set if the job was still reconciling, which is when the execution appears.
	expected bool
}

func (p *planner) lookedUp(r *fleet.Resource) lookedUp {
	live := p.Live.Get(r.ID)
	return lookedUp{UnconfirmedRun(r, live), p.Live.Executions[r.ID], readiness.Of(live) == readiness.Reconciling}
}

// stateOf says how a recorded run is doing. One that has been started since the plan counts as running, unless the job shows its end.
func (d *draft) stateOf(run migration.Run) readiness.ExecutionState {
	job := kind.AsJob(d.live)
	switch {
	case run.Succeeded:
		return readiness.Succeeded
	case run.Execution == "":
		return readiness.Vanished
	case run.Execution == addr.ShortName(job.GetLatestCreatedExecution().GetName()) && readiness.OfLastExecution(job) == readiness.Succeeded:
		return readiness.Succeeded
	case run.Execution != d.execution.name, d.execution.found == nil && d.execution.expected:
		return readiness.Running
	}
	return readiness.OfExecution(d.execution.found)
}

// planRun decides whether the job is to run.
func (d *draft) planRun() {
	if d.RunOn != fleet.OnChange {
		return
	}
	runs := *cmp.Or(d.was.Run, &migration.State{Run: migration.Run{Number: d.live.GetGeneration()}})
	d.now.Run = &runs
	if d.blockedBy != "" {
		return
	}
	state, t := d.stateOf(runs.Run), d.wantedTemplate()
	runs = runs.WithDigests(t.Images)
	runs.Succeeded = state == readiness.Succeeded
	if len(d.Replaced)+len(d.skippedImages) > 0 { // the template gets the skipped images, or newer ones
		runs.Skipped = nil
	}
	run := &Run{template: t, previous: runs.Execution, UnderWay: readiness.RunningExecution(kind.AsJob(d.live))}
	switch relation := runs.Compare(t); {
	case relation == migration.New:
		run.Cause = TemplateChanged
	case relation == migration.Reverted || runs.Succeeded:
		d.explainNoRun(relation, runs)
		return
	case state == readiness.Running:
		run.Cause = NotFinished
	default:
		run.Cause, run.Setback = LastRunFailed, readiness.Setback(runs.Execution, d.execution.found)
		d.step.warnf("%s", run.Setback)
	}
	if state == readiness.Running {
		run.UnderWay = runs.Execution
	}
	if run.UnderWay != "" {
		d.step.warnf("execution %s is under way: apply waits for it", run.UnderWay)
	}
	d.step.Run = run
}

func (d *draft) explainNoRun(relation migration.Relation, runs migration.State) {
	if runs.Succeeded && !d.was.Runs().Succeeded {
		d.step.Notes = append(d.step.Notes, "records that execution "+runs.Execution+" has succeeded")
	}
	changesTemplate := slices.ContainsFunc(d.step.Changes, func(c change.Change) bool { return c.Under(meaning.TemplatePath) })
	if relation == migration.Reverted && changesTemplate {
		d.step.warnf(`it goes back to what has run before, so it is updated but does not run; "runcue run %s" runs it`, d.Key)
	}
}

// runIsDue plans a job that is not selected, only to tell that.
func (p *planner) runIsDue(r *fleet.Resource) bool {
	if r.RunOn != fleet.OnChange {
		return false
	}
	in := p.intent(r)
	live := p.Live.Get(r.ID)
	d := in.newDraft(live, record.Of(live))
	if kind.Exists(live) {
		d.merge()
	}
	d.planRun()
	return d.step.Run != nil
}

// StartRun returns the step that starts the approved run, from the job as its write has
// left it. If another apply has started that run, the step only names its execution.
func (s *Step) StartRun(settled kind.Root, version string) (*Step, error) {
	var plan planFunc
	plan = func(live kind.Root) (*Step, *refusal) {
		due, refused := s.dueRun(live)
		if refused != nil {
			return nil, refused
		}
		now, runs := record.Of(live), record.Of(live).Runs()
		step := idleStep(s.Key, s.ID, live)
		step.Action, step.replan, step.Attempt = Adopt, plan, runs.Run
		if due == nil || s.Run.isServedBy(runs, due) {
			step.SpecMatches = true
			return step, nil
		}
		if job := kind.AsJob(live); runs.Execution == addr.ShortName(job.GetLatestCreatedExecution().GetName()) {
			runs.Succeeded = runs.Succeeded || readiness.OfLastExecution(job) == readiness.Succeeded
		}
		step.Attempt = runs.NextRun(due.template)
		token := meaning.Digest([]string{live.GetUid(), strconv.FormatInt(step.Attempt.Number, 10), due.template.Digest})[:addr.TokenLength]
		step.Attempt.Execution = s.ID.Name + "-" + token
		now.Run = new(runs.With(step.Attempt))
		step.Write = recordUpdateOf(s.ID, live, now, version)
		kind.SetText(step.Write.Object, "startExecutionToken", token)
		return step, nil
	}
	step, refused := plan(settled)
	if refused != nil {
		return nil, changed(settled, refused.message)
	}
	return step, nil
}

// dueRun plans the job again, and returns the run that it is due for, or nil. Its template must be the approved one.
func (s *Step) dueRun(live kind.Root) (*Run, *refusal) {
	if !kind.Exists(live) {
		return nil, refuse("changed", "it was deleted")
	}
	next, refused := s.replan(live)
	if refused != nil {
		return nil, refused
	}
	if slices.ContainsFunc(next.Changes, func(c change.Change) bool { return c.Under(meaning.TemplatePath) }) {
		return nil, refuse("changed", "its template")
	}
	return next.Run, nil
}

// isServedBy reports whether the recorded run is the approved one, whoever started it. Its outcome then stands, even a failure.
func (r *Run) isServedBy(recorded migration.State, due *Run) bool {
	return recorded.Compare(due.template) == migration.Latest && (recorded.Execution != r.previous || r.Cause == NotFinished)
}

// RecordRun returns the step that puts the outcome of s's attempt on record. A failure
// needs no write, unless a write that raced with the start has taken the attempt off the record.
func (s *Step) RecordRun(state readiness.ExecutionState, version string) *Step {
	attempt := s.Attempt
	attempt.Succeeded = state == readiness.Succeeded
	return s.amend(version, func(r record.Record) record.Record {
		if r.Run != nil {
			r.Run = new(r.Run.With(attempt))
		}
		return r
	})
}
