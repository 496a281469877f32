// Package status says how each resource of a fleet is doing, from what was read and from its plan.
package status

import (
	"slices"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A Status is how one resource is doing.
type Status struct {
	Key   string
	ID    addr.ID
	State readiness.State
	Live  kind.Root
	// Image is that of the revision with the most traffic, which after a rollback or a failed deploy is
	// not the template's. It is as it was sent if the record knows that, and otherwise as the revision shows it.
	Image string
	// IdleImage is the template's image, if its revision has no share of the traffic.
	IdleImage string
	Pin       string // the revision that a rollback pinned
	Canary    *Canary
	// Blocked says why apply would not write the configured template, if it is rejected.
	Blocked string
	// Drift holds the paths that an apply would change.
	Drift []string
	// RunDue is set if the next apply would run the job. Setback says how its last run has failed, if that is why.
	RunDue    bool
	Setback   string
	Schedules []Schedule
	// Refused is set if no apply would touch the resource, so that Drift says nothing.
	Refused bool
}

// A Schedule is a declared schedule, and its Scheduler job, which is nil if it does not exist.
type Schedule struct {
	Name string
	Live *schedulerpb.Job
}

// Failure returns why the resource's last rollout has failed, or its last run for a change, or else "".
func (s Status) Failure() string {
	if s.Setback == "" && s.State.Failed() {
		return readiness.Reason(s.Live)
	}
	return s.Setback
}

// Healthy reports whether the resource exists, and has no Failure.
func (s Status) Healthy() bool { return s.State != readiness.Missing && s.Failure() == "" }

// RevisionsToRead returns the revisions that Of needs.
func RevisionsToRead(in plan.Input) []plan.RevisionID {
	var ids []plan.RevisionID
	for _, key := range in.Selected {
		id := in.Fleet.Resource(key).ID
		live := in.Live.Get(id)
		if revision, older := olderServing(id, live); older && len(record.Of(live).Rollout.EntryOf(revision.Name).Images) == 0 {
			ids = append(ids, revision)
		}
	}
	return ids
}

// olderServing returns the revision with the most traffic, unless the template describes it.
func olderServing(id addr.ID, live kind.Root) (plan.RevisionID, bool) {
	if !traffic.Serves(live) {
		return plan.RevisionID{}, false
	}
	name := traffic.Serving(live).Split.Largest()
	return plan.RevisionID{Owner: id, Name: name}, readiness.Of(live) == readiness.Reconciling || name != traffic.Newest(live)
}

// Of describes the selected resources, given their plan without --prune.
func Of(in plan.Input, p *plan.Plan) []Status {
	statuses := make([]Status, len(in.Selected))
	for i, key := range in.Selected {
		statuses[i] = describe(in.Fleet.Resource(key), in.Live)
	}
	for _, step := range p.Steps {
		i, _ := slices.BinarySearch(in.Selected, step.Key)
		statuses[i].Refused = false
		if step.Action == plan.Blocked {
			statuses[i].Blocked = step.Rollout.Reason
		}
		if step.Run != nil {
			statuses[i].RunDue, statuses[i].Setback = step.Run.Cause != plan.NotFinished, step.Run.Setback
		}
		if step.Action == plan.Update || step.Rollout.Action != rollout.Done {
			for _, c := range step.Changes {
				statuses[i].Drift = append(statuses[i].Drift, c.Path)
			}
		}
	}
	return statuses
}

// sentImage returns the image of the template's main container, among those that an older revision was sent with.
// The record lists that revision's own main container first, if it had one.
func sentImage(sent []rollout.Image, template kind.Workload) string {
	name := kind.LikelyMain(template).GetName()
	if i := slices.IndexFunc(sent, func(i rollout.Image) bool { return i.Container == name }); i >= 0 && kind.Main(template) == nil {
		return sent[i].Reference
	}
	return sent[0].Reference
}

func describe(r *fleet.Resource, read plan.Live) Status {
	key, id := r.Key, r.ID
	live := read.Get(id)
	split := traffic.Serving(live).Split
	templateImage := kind.LikelyMain(kind.WorkloadOf(live)).GetImage()
	s := Status{Key: key, ID: id, State: readiness.Of(live), Live: live, Image: templateImage, Refused: true}
	state := record.Of(live).Rollout
	s.Canary = canaryOf(r, live, state)
	if state.RolledBack && split[state.Stable] > 0 {
		s.Pin = state.Stable
	}
	if revision, older := olderServing(id, live); older {
		s.Image = kind.LikelyMain(read.Revisions[revision]).GetImage()
		if sent := state.EntryOf(revision.Name).Images; len(sent) > 0 {
			s.Image = sentImage(sent, kind.WorkloadOf(live))
		}
	}
	if len(split) > 0 && split[traffic.Newest(live)] == 0 {
		s.IdleImage = templateImage
	}
	for _, declared := range r.Schedules {
		s.Schedules = append(s.Schedules, Schedule{declared.Name, read.Schedules[declared.IDFor(id)]})
	}
	return s
}
