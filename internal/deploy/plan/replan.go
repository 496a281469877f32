package plan

import (
	"errors"
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// Apply reads a resource again before each write, and plans the step again.
// This file checks that the result stays within what was approved.

// ErrDeleted is returned by a Planner whose resource no longer exists.
var ErrDeleted = errors.New("it was deleted")

// Replan plans the step again from a newer read. It fails if the result does anything that was not approved.
func (s *Step) Replan(live kind.Root) (*Step, error) { return s.planWithin(s.Planners.Again, live) }

// SecondWrite plans the changes that the step's first write deferred. settled is the resource after the first write has rolled out.
func (s *Step) SecondWrite(settled kind.Root) (*Step, error) {
	rest, err := s.planWithin(s.Planners.SecondWrite, settled)
	if err == nil && rest.NewRevision {
		return nil, Changed(settled, "its template")
	}
	return rest, err
}

// WithoutMask returns the step to take after Cloud Run has refused a masked write
// because of another tool's revision name. It returns nil for any step but a rollback.
func (s *Step) WithoutMask() *Step {
	if s.Planners.WithoutMask == nil {
		return nil
	}
	next, _ := s.Planners.WithoutMask(s.Live) // s.Live has been planned before
	next.Planners.WithoutMask = nil
	return next
}

// IsInEffect reports whether the live resource still has the step's changes after a later write by someone else.
func (s *Step) IsInEffect(live kind.Root) bool {
	next, err := s.Replan(live)
	if err != nil {
		return false
	}
	hasLaterWrites := s.Spec.NeedsSecondWrite || s.Rollout.Moves()
	return next.Spec.Matches || hasLaterWrites && !next.changes(meaning.TemplatePath) && !next.changes(s.ID.Kind.SplitPath())
}

func (s *Step) planWithin(plan Planner, live kind.Root) (*Step, error) {
	next, err := plan(live)
	if err != nil {
		return nil, Changed(live, err.Error())
	}
	if how := s.exceededBy(next); how != "" {
		return nil, Changed(live, how)
	}
	return next, nil
}

// exceededBy describes what has changed if next does more than the approved step s. Otherwise it returns "".
func (s *Step) exceededBy(next *Step) string {
	isDeploy := s.Spec.Goal == BecomeReady && s.isPartOfRelease() && s.ID.Kind.HasRevisions()
	if isDeploy && release.RolledBackSince(s.Live, next.Live) {
		return "it was rolled back"
	}
	if s.Spec.Goal == MoveTraffic && s.Action == Update && release.CanaryContinued(s.Live, next.Live) {
		return "" // the user approved the rollback's target, whichever step the canary has reached
	}
	switch existed, unapproved := kind.Exists(s.Live), unapprovedPaths(s.Changes, next.Changes); {
	case existed && next.Action == Create:
		return ErrDeleted.Error()
	case !existed && len(unapproved) > 0:
		return "it was created"
	case len(unapproved) > 0:
		return diag.Abridge(unapproved, 3)
	case next.NewRevision && !s.NewRevision:
		return "a rollout has failed: " + readiness.Reason(next.Live)
	case s.Rollout.Diverges(next.Rollout, next.Live):
		return errTrafficChanged.Error()
	case next.Run != nil && s.Run == nil:
		return "a run has become due"
	case next.NewRevision && s.Rollout.Action.Pauses() && !next.Rollout.Action.Pauses():
		return "its traffic is no longer held, so the new revision would serve"
	}
	return ""
}

var errTrafficChanged = errors.New("its traffic or its canary")

func unapprovedPaths(approved, next []change.Change) []string {
	byPath := map[string][]change.Change{}
	for _, c := range approved {
		byPath[c.Path] = append(byPath[c.Path], c)
	}
	var paths []string
	for _, c := range next {
		if !slices.ContainsFunc(byPath[c.Path], c.Equal) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// Changed returns the error for a resource that someone has changed since it was planned.
func Changed(live kind.Root, how string) error {
	if who := snapshot.LastWriter(live); who != "" {
		how += "; last written by " + who
	}
	return errors.New("changed since the plan (" + how + "), so it was not overwritten; plan again")
}
