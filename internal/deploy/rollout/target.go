package rollout

import (
	"errors"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
)

// These errors say why Target finds nothing to go back to.
var (
	// ErrNeverServed means that the newest revision has failed or was aborted, and has no traffic to take away.
	ErrNeverServed = errors.New("the last deploy does not serve")
	// ErrInProgress means that it is not yet clear which revision serves.
	ErrInProgress = errors.New("a rollout is in progress")
	// ErrNoTarget means that no earlier revision is known to be good.
	ErrNoTarget = errors.New("there is no good earlier revision")
)

// Target chooses the revision for a rollback without --to: the newest
// earlier one that served as the stable revision, and has not been rejected.
func (s State) Target(revisions Revisions, live Live) (string, error) {
	serving := slices.IndexFunc(revisions, func(r Revision) bool { return live.Serving[r.Name] > 0 })
	deployed := s.Deployed()
	endedBadly := live.Status == readiness.RevisionFailed ||
		deployed.Revision == live.Newest && (deployed.Outcome == FailedCanary || deployed.Outcome == Aborted)
	servesRejected := slices.ContainsFunc(live.Serving.Revisions(), s.rejects)
	switch {
	case (s.Candidate != nil || s.hasUnpromotedShare()) && !s.isKnownBad(s.Stable):
		return s.Stable, nil
	case live.Status == readiness.Reconciling && s.RolledBack && !maps.Equal(live.Serving, s.Split):
		return s.Stable, nil // an interrupted rollback is still on its way
	case live.Status == readiness.Reconciling:
		return "", ErrInProgress
	case serving < 0:
		return "", ErrNoTarget
	case endedBadly && live.Serving[live.Newest] == 0 && !servesRejected && s.Candidate == nil:
		return "", ErrNeverServed
	}
	good := slices.DeleteFunc(slices.Clone(revisions[serving+1:]), func(r Revision) bool { return !s.isGood(r, revisions, live) })
	if len(good) == 0 {
		return "", ErrNoTarget
	}
	// Where the traffic is split, an older revision that already has a share comes first.
	hasShare := func(r Revision) bool { return live.Serving[r.Name] > 0 }
	return good[max(0, slices.IndexFunc(good, hasShare))].Name, nil
}

func (s State) isKnownBad(revision string) bool {
	return s.rejects(revision) || s.EntryOf(revision).Outcome.IsBad()
}

// IsRejected reports whether the revision has failed, was rolled back, or has an image or a setting that was.
func (s State) IsRejected(r Revision, live Live) bool {
	r.Template.Images = s.imagesOf(r, live)
	return s.isKnownBad(r.Name) || slices.ContainsFunc(s.Rejected, func(rejection Rejection) bool {
		_, matches := rejection.match(r.Template)
		return matches && rejection.Cause == ByRollback
	})
}

// isGood reports whether a rollback may choose the revision.
func (s State) isGood(r Revision, revisions Revisions, live Live) bool {
	entry := s.EntryOf(r.Name)
	switch {
	case !r.Ready || s.IsRejected(r, live):
		return false
	case entry.Outcome == Served:
		return true
	case entry.HasTemplate() && entry.Outcome != Sent:
		return false
	case live.Serving[r.Name] > 0:
		return true
	}
	// Pipelines deploy previews with a tag and no traffic.
	isPreview := !entry.HasTemplate() && slices.Contains(slices.Collect(maps.Values(live.Wanted.Tags)), r.Name)
	return !isPreview && !s.wasPassedOver(r.Name, revisions)
}

// wasPassedOver reports whether a later release found an older revision serving instead of the given revision.
// This detects a failed canary even after its own entry has dropped out of the history.
func (s State) wasPassedOver(revision string, revisions Revisions) bool {
	at := revisions.index(revision)
	return slices.ContainsFunc(s.History, func(e Entry) bool {
		follows := revisions.index(e.Follows)
		served := slices.IndexFunc(revisions, func(r Revision) bool { return e.Before[r.Name] > 0 })
		return follows >= 0 && follows <= at && at < served
	})
}

// Leaves returns the revisions that a rollback to the split leaves or skips, newest first. They include the revision that
// runcue deployed last even if it has no traffic, because the next apply would otherwise deploy it again.
func (s State) Leaves(to traffic.Split, revisions Revisions, live Live) []string {
	target := revisions.index(to.Largest())
	serving := slices.IndexFunc(revisions, func(r Revision) bool { return live.Serving[r.Name] > 0 })
	deployed := s.Deployed()
	var leaves []string
	for i, r := range revisions {
		loses := live.Serving[r.Name] > 0 && i < target
		isSkipped := serving >= 0 && serving < i && i < target
		isWaiting := r.Name == deployed.Revision && i < target && !deployed.Outcome.IsBad()
		if to[r.Name] == 0 && (loses || isSkipped || isWaiting) {
			leaves = append(leaves, r.Name)
		}
	}
	return leaves
}

// PreviousImages returns the images that a job had before its current ones and that have not been rejected, or nil.
func (s State) PreviousImages(live Live) []Image {
	return s.find(func(e Entry) bool {
		_, rejected := s.Match(Template{Images: e.Images})
		return e.Outcome == Served && !rejected && !SameImages(e.Images, live.Images)
	}).Images
}
