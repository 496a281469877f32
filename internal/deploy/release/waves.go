package release

import (
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file reads from the records how far a release has got through its waves.

// AheadOfLaterWaves returns the resource's last release. It reports whether that is in use, and also had changes for a later wave.
func AheadOfLaterWaves(live kind.Root) (id string, ok bool) {
	e := record.Of(live).Rollout.LastRelease()
	isInUse := !e.Outcome.IsBad() && e.Outcome != rollout.Unpromoted && e.Outcome != rollout.Displaced
	return e.ID, e.HasLaterWave && isInUse
}

// Served returns the IDs of the releases that have been meant to take effect on the resource, whether or not they succeeded.
func Served(live kind.Root) []string {
	var ids []string
	for _, e := range record.Of(live).Rollout.History {
		if e.ID != "" && e.Outcome != rollout.Unpromoted {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// SettledAt returns when the resource's last write had rolled out, by the server's clock.
func SettledAt(live kind.Root) time.Time {
	times := []time.Time{live.GetUpdateTime().AsTime(), live.GetTerminalCondition().GetLastTransitionTime().AsTime()}
	return slices.MaxFunc(times, time.Time.Compare)
}

// Withdrawal says how a resource has stopped running what it ran at an earlier read, or returns "".
// The sentence that it returns lacks its subject.
func Withdrawal(earlier, later kind.Root) string {
	images := func(live kind.Root) []rollout.Image { return rollout.ImagesOf(kind.WorkloadOf(live)) }
	switch {
	case !kind.Exists(earlier):
		return ""
	case !kind.Exists(later):
		return "was deleted"
	case RolledBackSince(earlier, later):
		return "was rolled back"
	case record.Of(earlier).Rollout.LastRelease().ID != record.Of(later).Rollout.LastRelease().ID:
		return "has had another release"
	case !rollout.SameImages(images(earlier), images(later)):
		return "was given another image"
	case readiness.Of(later).Failed() && !readiness.Of(earlier).Failed():
		return "has failed since its rollout"
	}
	return ""
}
