package plan

import (
	"errors"
	"maps"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file plans the writes that follow a step's main write. None of them creates a revision.

// EditRecord returns a step that changes only the record of s's resource.
// The edit is applied to the record as it is at the time of the write.
func (s *Step) EditRecord(version string, edit func(record.Record) record.Record) *Step {
	var plan Planner
	plan = func(live kind.Root) (*Step, error) {
		step := s.followUp(live, plan)
		stored, err := record.Read(live)
		if err != nil {
			return step, err
		}
		edited := edit(stored)
		if step.Spec.Matches = edited.String() == stored.String() || !kind.Exists(live); !step.Spec.Matches {
			step.Spec.Write = merge.RecordUpdate(s.ID, live, edited, version)
		}
		return step, nil
	}
	step, _ := plan(s.Live) // if the record is from a newer runcue, the error comes up again when the step is planned for its write
	return step
}

func (s *Step) followUp(live kind.Root, again Planner) *Step {
	step := IdleStep(s.Key, s.ID, live)
	step.Action, step.Planners.Again = Adopt, again
	return step
}

// UpdateTraffic returns the step that writes the result of a canary event. seen is the resource as it was last read.
// The returned step fails if anyone else has moved the traffic or deployed since that read.
func (s *Step) UpdateTraffic(seen kind.Root, e rollout.Event, version string) *Step {
	wanted, routing, _ := afterEvent(seen, e) // an error comes up again when the step is planned for its write
	var plan Planner
	plan = func(live kind.Root) (*Step, error) {
		step := s.followUp(live, plan)
		step.Spec.Goal, step.Spec.After = MoveTraffic, merge.WithRouting(s.ID.Kind.New(), routing)
		step.Spec.Matches = traffic.Newest(live) == traffic.Newest(seen) && maps.Equal(routing.Split, traffic.Wanted(live).Split) &&
			record.Of(live).Rollout.SameProgress(wanted.Rollout)
		if step.Spec.Matches {
			return step, nil
		}
		if how := release.Interference(seen, live); how != "" {
			return nil, errors.New(how)
		}
		next, current, err := afterEvent(live, e)
		step.Spec.Write = merge.TrafficUpdate(live, next, current, version)
		return step, err
	}
	return s.followUp(seen, plan)
}

// afterEvent returns the record and the routing that the event leads to.
func afterEvent(resource kind.Root, e rollout.Event) (record.Record, traffic.Routing, error) {
	r, live := record.Of(resource), rollout.LiveOf(resource)
	next, _, err := rollout.Next(r.Rollout, live, e)
	declared := live.Wanted
	if complete, promotes := e.(rollout.Complete); promotes {
		declared.Split = complete.Declared
	}
	routing := rollout.Route(r.Rollout, next, live, declared)
	r.Rollout = next
	return r, routing, err
}

// StartRun returns the step that starts the approved run. settled is the job after its template was written.
// If another apply has already started the run, the step has no write, and only names the execution.
func (s *Step) StartRun(settled kind.Root, version string) (*Step, error) {
	var plan Planner
	plan = func(live kind.Root) (*Step, error) {
		due, err := s.dueRun(live)
		if err != nil {
			return nil, err
		}
		step, stored := s.followUp(live, plan), record.Of(live)
		runs := stored.Runs()
		if step.Spec.Matches = due == nil || s.Run.IsRecordedIn(runs, due.Template); !step.Spec.Matches {
			var token string
			runs, token = runs.Start(kind.AsJob(live), due.Template)
			stored.Run = &runs
			step.Spec.Write = merge.RecordUpdate(s.ID, live, stored, version)
			kind.SetText(step.Spec.Write.Object, "startExecutionToken", token)
		}
		step.Run = &migration.Due{Attempt: runs.Run}
		return step, nil
	}
	step, err := plan(settled)
	if err != nil {
		return nil, Changed(settled, err.Error())
	}
	return step, nil
}

// dueRun plans the job again, and returns the run that it needs, or nil. It returns an error if the template is no longer the approved one.
func (s *Step) dueRun(live kind.Root) (*migration.Due, error) {
	if !kind.Exists(live) {
		return nil, ErrDeleted
	}
	next, err := s.Planners.Again(live)
	if err != nil {
		return nil, err
	}
	if next.changes(meaning.TemplatePath) {
		return nil, errors.New("its template")
	}
	return next.Run, nil
}

// RecordRun returns the step that records how the execution of a StartRun step has ended.
// A failure needs no write, unless a write that raced with the start has removed the run from the record.
func (s *Step) RecordRun(state readiness.ExecutionState, version string) *Step {
	attempt := s.Run.Attempt
	attempt.Succeeded = state == readiness.Succeeded
	return s.EditRecord(version, func(r record.Record) record.Record {
		if r.Run != nil {
			r.Run = new(r.Run.With(attempt))
		}
		return r
	})
}
