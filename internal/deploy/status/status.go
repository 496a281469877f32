// Package status computes the status of each resource in a fleet from its live state and its plan.
package status

import (
	"slices"
	"sync"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/deploy/subscriptions"
	"github.com/runcue/runcue/internal/diag"
)

// A Status describes the live state of one resource.
type Status struct {
	Key   string
	ID    addr.ID
	State readiness.State
	Live  kind.Root
	// Image is the image of the revision with the most traffic.
	// After a rollback or a failed deploy, it differs from the template's image.
	// It is the reference that runcue sent, if the record has it, and otherwise the reference that the revision reports.
	Image string
	// Images holds the image of each container in that revision.
	Images []rollout.Image
	// IdleImage is the template's image, if the newest revision gets no traffic.
	IdleImage    string
	RolledBackTo string // the revision that a rollback sent the traffic to
	Canary       *Canary
	// Blocked says why apply would refuse the configured template. It is empty unless the template was rejected.
	Blocked string
	// Public says whether anyone on the internet can call a service. It is nil if the policy could not be read.
	Public *bool
	// Drift lists the paths that apply would change.
	// If the resource declares its access, Drift also lists public IAM members that are not declared.
	Drift []string
	// RunDue is set if the next apply would run the job. If that is because the last run failed, ExecutionFailure says why it failed.
	RunDue           bool
	ExecutionFailure string
	Schedules        []Schedule
	Subscriptions    []Subscription
	// Wave is 0 if the fleet has no waves. IsAhead is set if the resource has the fleet's last release, and the later waves still lack it.
	Wave    int
	IsAhead bool
	// Log belongs to a failed rollout or canary. FailedExecution is nil unless the job's latest execution failed.
	// Of sets neither. The caller may fill them in.
	Log             Log
	FailedExecution *FailedExecution
	// Unplanned is set if the resource could not be planned. Its drift is then unknown.
	Unplanned bool
	// Conflicts is set if planning failed because of the live resource, and not because of a missing or invalid configuration.
	Conflicts bool
}

// A Schedule is a declared schedule. Live is its Cloud Scheduler job, or nil if the job does not exist.
type Schedule struct {
	Name string
	Live *schedulerpb.Job
	// Log is not set by Of. The caller may fill it in if the schedule has a Failure.
	Log Log
}

// Failure returns why the resource's last rollout, or its last runOn execution, failed. It returns "" if neither failed.
func (s Status) Failure() string {
	if s.ExecutionFailure == "" && s.State.Failed() {
		return readiness.Reason(s.Live)
	}
	return s.ExecutionFailure
}

// Healthy reports whether the resource exists, has no Failure, and has no subscription that is broken.
func (s Status) Healthy() bool {
	isBroken := func(each Subscription) bool { return each.Failure != "" }
	return s.State != readiness.Missing && s.Failure() == "" && !slices.ContainsFunc(s.Subscriptions, isBroken)
}

// NeedsApply reports whether the resource has drifted from its configuration.
// A blocked or conflicting resource counts as drifted, because it is not known to match.
func (s Status) NeedsApply() bool { return len(s.Drift) > 0 || s.Blocked != "" || s.Conflicts }

// RevisionsToRead returns the revisions that Of needs.
func RevisionsToRead(in plan.Input) []snapshot.RevisionID {
	var ids []snapshot.RevisionID
	for _, key := range in.Selected {
		id := in.Fleet.Resource(key).ID
		live := in.Live.Get(id)
		if revision, older := olderServing(id, live); older && len(record.Of(live).Rollout.EntryOf(revision.Name).Images) == 0 {
			ids = append(ids, revision)
		}
	}
	return ids
}

// olderServing returns the revision with the most traffic, and reports whether that revision may be older than the template.
func olderServing(id addr.ID, live kind.Root) (snapshot.RevisionID, bool) {
	if !traffic.Serves(live) {
		return snapshot.RevisionID{}, false
	}
	name := traffic.Serving(live).Split.Largest()
	return snapshot.RevisionID{Owner: id, Name: name}, readiness.Of(live) == readiness.Reconciling || name != traffic.Newest(live)
}

// Of returns the status of each selected resource. p is their plan, made without --prune.
func Of(in plan.Input, p *plan.Plan) []Status {
	statuses := make([]Status, len(in.Selected))
	for i, key := range in.Selected {
		statuses[i] = describe(in.Fleet.Resource(key), in)
	}
	for _, d := range p.Diagnostics {
		if i, found := slices.BinarySearch(in.Selected, d.Service); found && d.Severity == diag.Error {
			statuses[i].Conflicts = true
		}
	}
	for _, step := range p.Steps {
		i, _ := slices.BinarySearch(in.Selected, step.Key)
		statuses[i].Unplanned = false
		if step.Action == plan.Blocked {
			statuses[i].Blocked = step.Rollout.Reason
		}
		if step.Run != nil {
			statuses[i].RunDue, statuses[i].ExecutionFailure = step.Run.Cause != migration.NotFinished, step.Run.LastFailure
		}
		if step.Action == plan.Update || step.Rollout.Action != rollout.Done {
			for _, c := range step.Changes {
				statuses[i].Drift = append(statuses[i].Drift, c.Path)
			}
		}
		public := undeclaredPublicPaths(in.Fleet.Resource(step.Key), in.Live.Policies[step.ID], step.Access)
		statuses[i].Drift = append(statuses[i].Drift, public...)
	}
	markAhead(statuses, in, p)
	return statuses
}

// markAhead sets IsAhead. That needs the records of the whole fleet.
func markAhead(statuses []Status, in plan.Input, p *plan.Plan) {
	if len(p.Waves) == 0 || len(in.Selected) < len(in.Fleet.Resources) {
		return
	}
	last := in.LastRelease().ID
	isBad := func(s Status) bool {
		return slices.ContainsFunc(record.Of(s.Live).Rollout.EntriesOf(last), func(e rollout.Entry) bool { return e.Outcome.IsBad() })
	}
	hasGoneBad := sync.OnceValue(func() bool { return slices.ContainsFunc(statuses, isBad) }) // this parses every record
	for _, wave := range p.Waves {
		for _, key := range wave.Unfinished {
			i, _ := slices.BinarySearch(in.Selected, key)
			entry := record.Of(statuses[i].Live).Rollout.LastRelease()
			canBeUndone := entry.HasTemplate() && !entry.Created && in.Fleet.Resource(key).RunOn == ""
			// A release that failed or was rolled back cannot be finished, so report only the resources that a rollback would undo.
			statuses[i].IsAhead = entry.ID == last && (canBeUndone || !hasGoneBad())
		}
	}
}

// sentImage picks the main container's image from the recorded images of an older revision.
// The record lists that revision's main container first, if it had one.
// If the template has no clear main container, sentImage prefers the container with the name of its likely one.
func sentImage(sent []rollout.Image, template kind.Workload) string {
	name := kind.LikelyMain(template).GetName()
	if i := slices.IndexFunc(sent, func(i rollout.Image) bool { return i.Container == name }); i >= 0 && kind.Main(template) == nil {
		return sent[i].Reference
	}
	return sent[0].Reference
}

func describe(r *fleet.Resource, in plan.Input) Status {
	key, id, read := r.Key, r.ID, in.Live
	live := read.Get(id)
	split := traffic.Serving(live).Split
	templateImage := kind.LikelyMain(kind.WorkloadOf(live)).GetImage()
	s := Status{Key: key, ID: id, State: readiness.Of(live), Live: live, Image: templateImage, Unplanned: true}
	state := record.Of(live).Rollout
	s.Images = rollout.ImagesOf(kind.WorkloadOf(live))
	s.Canary = canaryOf(r, live, state)
	if state.RolledBack && split[state.Stable] > 0 {
		s.RolledBackTo = state.Stable
	}
	if revision, older := olderServing(id, live); older {
		s.Image, s.Images = kind.LikelyMain(read.Revisions[revision]).GetImage(), rollout.ImagesOf(read.Revisions[revision])
		if sent := state.EntryOf(revision.Name).Images; len(sent) > 0 {
			s.Image, s.Images = sentImage(sent, kind.WorkloadOf(live)), sent
		}
	}
	if len(split) > 0 && split[traffic.Newest(live)] == 0 {
		s.IdleImage = templateImage
	}
	if policy := read.Policies[id]; policy != nil && id.Kind == kind.Service {
		s.Public = new(iam.IsOpenToPublic(live, policy))
	}
	s.Wave = in.Graph.Placement(key).Wave
	s.addAttachments(r, in.Attachments)
	return s
}

func (s *Status) addAttachments(r *fleet.Resource, planners []attach.Planner) {
	for _, planner := range planners {
		switch read := planner.(type) {
		case schedules.Planner:
			for _, declared := range r.Schedules {
				s.Schedules = append(s.Schedules, Schedule{Name: declared.Name, Live: read.Live[declared.IDFor(r.ID)]})
			}
		case subscriptions.Planner:
			s.Subscriptions = subscriptionsOf(r, s.Live, read)
		}
	}
}

// undeclaredPublicPaths returns the paths of the public members that contradict the resource's declared access.
func undeclaredPublicPaths(r *fleet.Resource, policy *iampb.Policy, p access.Plan) []string {
	var paths []string
	for _, member := range access.Undeclared(r, policy, p) {
		if declaresAccess := len(r.Invokers) > 0 || r.AllowCallers || r.ExclusiveInvokers; declaresAccess && !r.GrantIsUnmanaged(member) {
			paths = append(paths, access.GrantPath(member))
		}
	}
	return paths
}
