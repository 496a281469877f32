package release

import (
	"cmp"
	"maps"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file compares two reads of one resource, to see what others have done in between.

// Interference says how someone has interfered with a canary between two reads, or returns "".
func Interference(earlier, later kind.Root) string {
	was, is := record.Of(earlier).Rollout.Candidate, record.Of(later).Rollout.Candidate
	switch {
	case !kind.Exists(later):
		return "it was deleted"
	case !maps.Equal(traffic.Wanted(earlier).Split, traffic.Wanted(later).Split):
		return "its traffic was moved during the canary"
	case traffic.Newest(earlier) != traffic.Newest(later):
		return "it was deployed during the canary"
	case was == nil || is == nil || was.Pause != is.Pause:
		return "its canary was stopped"
	}
	return ""
}

// RolledBackSince reports whether runcue or another tool has rolled the resource back between two reads.
func RolledBackSince(earlier, later kind.Root) bool {
	return kind.Exists(earlier) && kind.Exists(later) && earlier.GetGeneration() != later.GetGeneration() &&
		rollout.RolledBackSince(record.Of(earlier).Rollout, rollout.LiveOf(earlier), record.Of(later).Rollout, rollout.LiveOf(later))
}

// CanaryContinued reports whether the service had a candidate at the first read, and only runcue has moved its traffic since.
func CanaryContinued(earlier, later kind.Root) bool {
	was, is := record.Of(earlier).Rollout, record.Of(later).Rollout
	movedByOthers := is.Candidate != nil && (is.Candidate.Pause == rollout.Moved || is.Candidate.Pause == rollout.Pinned)
	isSameRevision := is.Deployed().Follows == was.Deployed().Follows && is.Deployed().Revision == traffic.Newest(later)
	return was.Candidate != nil && !movedByOthers && isSameRevision
}

// IsServing reports whether the traffic that the resource actually serves matches the split.
func IsServing(split traffic.Split, live kind.Root) bool {
	byName := traffic.Split{}
	for revision, percent := range split {
		byName[cmp.Or(revision, traffic.LatestReady(live))] += percent
	}
	return maps.Equal(traffic.Serving(live).Split, byName)
}

// CanPromote reports whether promote can move the resource, if the user names it.
func CanPromote(live kind.Root) bool {
	state := record.Of(live).Rollout
	return state.Candidate != nil || state.IsDisplaced(rollout.LiveOf(live))
}

// WhyNotPromoted returns the reason why promote leaves the resource out unless the user names it. The reason is "" if the newest
// revision serves, or is clearly waiting for a promotion. canBeNamed is false if the resource cannot be promoted even when it is named.
func WhyNotPromoted(live kind.Root) (why string, canBeNamed bool) {
	state, seen := record.Of(live).Rollout, rollout.LiveOf(live)
	rejection, rejected := state.RejectionOf(seen.Newest)
	switch {
	case state.IsWithdrawn():
		return "it went back when a canary on its cycle failed", true
	case state.Candidate != nil && state.Candidate.InheritedImage != "":
		return "its new revision has the image " + state.Candidate.InheritedImage + ", which may have been rolled back", true
	case state.Candidate != nil:
	case state.IsDisplaced(seen):
		return "another tool has moved the traffic away from " + state.Deployed().Revision, true
	case rejected && rejection.Cause == rollout.ByCanary:
		return "its canary has failed (" + rejection.Reason + ")", false
	case rejected:
		return seen.Newest + " was rolled back", false
	}
	return "", true
}
