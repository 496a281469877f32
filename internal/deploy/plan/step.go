package plan

import (
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
)

// A Step is the plan for one resource.
type Step struct {
	// Key is for display. For a deletion it is the resource's name, which another step may share, so use ID to tell steps apart.
	Key         string
	ID          addr.ID
	Action      Action
	NewRevision bool
	// WritesTemplate is set if the step deploys a template. Unlike NewRevision, it also applies to a job.
	WritesTemplate bool
	// KeptImage is nil unless the step ignores an image in the configuration.
	KeptImage *merge.KeptImage
	// DependsOn holds keys, for display. For a deletion they are the deletions that go first.
	DependsOn []string
	// Wave is counted from 1. It is 0 for a deletion or a rollback, and if the fleet has no waves.
	Wave int
	// MovesEarlier is set if Wave comes before the wave of the step's region, because another resource depends on the step.
	MovesEarlier bool
	// Stop is set if the step must be skipped, because an earlier wave does not run the release.
	Stop    *Stop
	Changes []change.Change
	// Notes say how runcue's record changes, and what the step waits for.
	Notes, Warnings []string
	// Live is the resource as it was read for this step. It is absent if it did not exist.
	Live kind.Root

	// Each part of the planner has one field.
	Spec        Spec
	Rollout     release.Plan
	Access      access.Plan
	Attachments attach.Plan
	// Run is set if the job must run once it has been written, or if its run has already started.
	Run *migration.Due
	// Rollback is set only on the steps of a rollback.
	Rollback Rollback

	Planners Planners
}

// Spec describes the write of the resource itself.
type Spec struct {
	// Write is nil if the resource itself does not change. Apply plans the step again, and sends that write with the newer etag.
	Write *kind.Write
	// After is the spec once the step is done.
	After kind.Root
	// Matches is set if the live resource already has everything that Write would store, whether or not its rollout succeeded.
	Matches bool
	// NeedsSecondWrite is set if some changes are deferred until Write has rolled out. Step.SecondWrite plans them.
	NeedsSecondWrite bool
	// OnlyHistory is set if Write only stores the release in the history. The step succeeds even if that is refused.
	OnlyHistory bool
	// RevertsOthers is set if Write undoes a change that another tool made.
	RevertsOthers bool
	// Metadata describes what runcue's label and record will say, for the plan's digest. It is empty if they do not change.
	Metadata string
	Goal     Goal
	// ProjectNumber is the project number that the configuration was evaluated with, or "" if a placeholder was used.
	ProjectNumber string
	// ReferredURL is the service's #url if any resource refers to it.
	ReferredURL string
	// URLIsDeferred is set if the configuration switches that URL on, and the change waits for a later promotion.
	URLIsDeferred bool
}

// A Goal says what counts as a step's success.
type Goal int

// The goals.
const (
	BecomeReady Goal = iota
	MoveTraffic      // it has succeeded once the traffic has moved, even if the newest revision has failed
	LeaveAlone       // it succeeds in any state, as for a migration whose run is skipped
)

// Rollback describes where a rollback moves the traffic.
type Rollback struct {
	From, To []release.Revision
	// Restores holds the grants that let the target revision call other services again.
	Restores []Restore
}

// A Restore grants a member access to a service again.
type Restore struct {
	// Callee is a step that identifies the service and changes nothing.
	Callee *Step
	Member string
}

// A Planner plans a step from a read of its resource, which may be absent.
type Planner func(live kind.Root) (*Step, error)

// Planners plan a step's writes from later reads. Only Again is always set.
type Planners struct {
	Again, SecondWrite Planner
	// WithoutMask plans a rollback whose masked write Cloud Run has refused.
	WithoutMask Planner
}

// IdleStep returns a step that does nothing, for the caller to fill in.
func IdleStep(key string, id addr.ID, live kind.Root) *Step {
	return &Step{Key: key, ID: id, Action: None, Live: live, Spec: Spec{After: id.Kind.Absent()}}
}

// Warnf adds a warning.
func (s *Step) Warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// IsIdle reports whether the step has nothing to write, and no rollout to wait for.
func (s *Step) IsIdle() bool {
	isAtRest := readiness.Of(s.Live) != readiness.Reconciling || s.Spec.Goal == LeaveAlone
	return s.Action == None && s.Spec.Write == nil && isAtRest
}

// Revision returns the short name of the revision that the step led to.
func (s *Step) Revision(settled kind.Root) string {
	if targets := traffic.Serving(settled).Targets(); s.Spec.Goal == MoveTraffic && len(targets) > 0 {
		return targets[0].GetRevision()
	}
	return traffic.Newest(settled)
}

// Achieved reports whether the step has reached its goal, given the resource after its rollout.
func (s *Step) Achieved(settled kind.Root) bool {
	switch {
	case !readiness.Of(settled).Failed(), s.Spec.Goal == LeaveAlone, s.Action == Blocked:
		return true
	case s.Run != nil: // if another apply has started the run meanwhile, its execution decides
		return record.Of(settled).Runs().Execution != s.Run.Previous
	case s.Spec.Goal != MoveTraffic:
		return false
	case !kind.Exists(s.Spec.After) || s.Spec.NeedsSecondWrite: // there was nothing to move, or the second write decides
		return true
	}
	return release.IsServing(traffic.Wanted(s.Spec.After).Split, settled)
}

// SameChanges reports whether two steps change the same values in the same way, hidden values included.
func SameChanges(a, b *Step) bool { return slices.EqualFunc(a.Changes, b.Changes, change.Change.Equal) }

func (s *Step) changes(path fieldpath.Path) bool {
	return slices.ContainsFunc(s.Changes, func(c change.Change) bool { return c.Under(path) })
}

// isPartOfRelease reports whether the step gets an entry in its resource's history.
func (s *Step) isPartOfRelease() bool {
	return s.Action != None && s.Action != Adopt && s.Action != Blocked
}
