package plan

import (
	"slices"
	"strconv"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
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
	// UnderWay names an execution of an earlier apply that has not ended. The job is not written until it has.
	UnderWay string
	// Setback says how the last run ended, if the cause is LastRunFailed.
	Setback string

	template string // the digest of what is to run
	previous string // the execution that was on record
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
	if last := record.Of(live).LastRun(); !last.Succeeded {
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

// stateOf says how a recorded run is doing. One that has been started since the plan counts as running.
func (in *intent) stateOf(run record.Run) readiness.ExecutionState {
	switch {
	case run.Succeeded:
		return readiness.Succeeded
	case run.Execution != in.execution.name, in.execution.found == nil && in.execution.expected:
		return readiness.Running
	}
	return readiness.OfExecution(in.execution.found)
}

// planRun decides whether the job is to run.
func (d *draft) planRun() {
	if d.RunOn != fleet.OnChange {
		return
	}
	last, state := record.Run{Number: d.live.GetGeneration()}, readiness.Vanished
	if d.was.Run != nil {
		last = *d.was.Run
	}
	if last.Execution != "" {
		state = d.stateOf(last)
	}
	last.Succeeded = state == readiness.Succeeded
	d.now.Run = &last

	run := &Run{template: record.TemplateDigest(d.want, d.scope), previous: last.Execution}
	switch {
	case run.template != last.Template:
		run.Cause = TemplateChanged
	case state == readiness.Succeeded:
		if !d.was.Run.Succeeded {
			d.step.Notes = append(d.step.Notes, "records that execution "+last.Execution+" has succeeded")
		}
		return
	case state == readiness.Running:
		run.Cause = NotFinished
	default:
		run.Cause, run.Setback = LastRunFailed, readiness.Setback(last.Execution, d.execution.found)
		d.step.warnf("%s", run.Setback)
	}
	if state == readiness.Running {
		run.UnderWay = last.Execution
		d.step.warnf("execution %s is under way: apply waits for it", last.Execution)
	}
	d.step.Run = run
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

const skipWarning = "its run is skipped and stays due, so the job is left as it is, and what depends on it goes on without"

// skipped returns the step that --skip-run puts in the place of s.
func (s *Step) skipped() *Step {
	step := idleStep(s.Key, s.ID, s.Live)
	step.goal, step.DependsOn = leaveAlone, s.DependsOn
	step.warnf(skipWarning)
	return step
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
		now := record.Of(live)
		step := idleStep(s.Key, s.ID, live)
		step.Action, step.replan, step.Attempt = Adopt, plan, now.LastRun()
		if due == nil || s.Run.isServedBy(step.Attempt, due) {
			step.SpecMatches = true
			return step, nil
		}
		number := step.Attempt.Number + 1
		token := record.Digest([]string{live.GetUid(), strconv.FormatInt(number, 10), due.template})[:addr.TokenLength]
		step.Attempt = record.Run{Number: number, Execution: s.ID.Name + "-" + token, Template: due.template}
		now.Run = &step.Attempt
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
	if slices.ContainsFunc(next.Changes, func(c Change) bool { return meaning.TemplatePath.Covers(c.at) }) {
		return nil, refuse("changed", "its template")
	}
	return next.Run, nil
}

// isServedBy reports whether the recorded run is the approved one, whoever started it. Its outcome then stands, even a failure.
func (r *Run) isServedBy(recorded record.Run, due *Run) bool {
	return recorded.Template == due.template && (recorded.Execution != r.previous || r.Cause == NotFinished)
}

// RecordRun returns the step that puts the outcome of s's attempt on record. A failure
// needs no write, unless a write that raced with the start has taken the attempt off the record.
func (s *Step) RecordRun(state readiness.ExecutionState, version string) *Step {
	attempt := s.Attempt
	attempt.Succeeded = state == readiness.Succeeded
	return s.amend(version, func(r record.Record) record.Record {
		last := r.LastRun()
		if r.Run != nil && (last.Number < attempt.Number || last.Execution == attempt.Execution && !last.Succeeded) {
			r.Run = &attempt
		}
		return r
	})
}
