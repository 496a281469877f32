package release

import (
	"fmt"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file reads from the records how far a release has got through its waves. The reasons that it returns lack their subject.

// A Reach says which releases have got to a set of resources. The zero value is empty.
type Reach struct{ started, paused map[string]bool }

// Add adds a resource to the set.
func (r *Reach) Add(live kind.Root) {
	if r.started == nil {
		r.started, r.paused = map[string]bool{}, map[string]bool{}
	}
	state := record.Of(live).Rollout
	for _, e := range state.History {
		r.started[e.ID] = true
	}
	if state.IsPaused() {
		r.paused[state.Deployed().ID] = true
	}
}

// Has reports whether the release has been written to any of the resources, and waits for its promotion on none.
func (r Reach) Has(id string) bool { return r.started[id] && !r.paused[id] }

// IsUnfinished reports whether the resource is in the middle of a release through the waves. later holds the resources of the later waves.
// That stays true after a fix that changes only this wave, because the fix is then what the later waves are going to get.
func IsUnfinished(state rollout.State, later Reach) bool {
	i := slices.IndexFunc(state.History, func(e rollout.Entry) bool { return e.HasLaterWave })
	return i >= 0 && !later.Has(state.History[i].ID) && isInUse(state.LastRelease().Outcome)
}

func isInUse(o rollout.Outcome) bool {
	return !o.IsBad() && o != rollout.Unpromoted && o != rollout.Displaced
}

// WhyNotInUse says why the resource does not run its last release, or returns "".
// mayBeSplit is set if the configuration lets the newest revision have only a part of the traffic.
func WhyNotInUse(live kind.Root, mayBeSplit bool) string {
	e, seen := record.Of(live).Rollout.LastRelease(), rollout.LiveOf(live)
	share := seen.Wanted.Split[traffic.Latest] + seen.Wanted.Split[seen.Newest]
	switch {
	case !e.HasTemplate():
		return ""
	case e.Outcome.IsBad() || e.Outcome == rollout.Displaced:
		return "has failed or was rolled back"
	case !rollout.SameImages(e.Images, seen.Images):
		return "was given another image"
	case !seen.IsJob && !mayBeSplit && len(e.Before) <= 1 && share < 100:
		return fmt.Sprintf("gives the release only %d%% of its traffic", share)
	}
	return ""
}

// SettledAt returns when the resource's last write had rolled out, by the server's clock.
func SettledAt(live kind.Root) time.Time {
	times := []time.Time{live.GetUpdateTime().AsTime(), live.GetTerminalCondition().GetLastTransitionTime().AsTime()}
	return slices.MaxFunc(times, time.Time.Compare)
}

// Withdrawal says how a resource has stopped running what it ran at an earlier read, or returns "".
func Withdrawal(earlier, later kind.Root) string {
	newestShare := func(live kind.Root) int32 {
		split := traffic.Wanted(live).Split
		return split[traffic.Latest] + split[traffic.Newest(live)]
	}
	switch {
	case !kind.Exists(earlier):
		return ""
	case !kind.Exists(later) || later.GetUid() != earlier.GetUid():
		return "was deleted"
	case later.GetGeneration() <= earlier.GetGeneration():
		return ""
	case RolledBackSince(earlier, later):
		return "was rolled back"
	case record.Of(earlier).Rollout.LastRelease().ID != record.Of(later).Rollout.LastRelease().ID:
		return "has had another release"
	case meaning.Touches(meaning.Diff(earlier, later, meaning.Scope{}), meaning.TemplatePath):
		return "was deployed by another tool"
	case kind.Of(later).HasRevisions() && newestShare(later) < newestShare(earlier):
		return "had traffic taken from the release"
	case readiness.Of(later).Failed() && !readiness.Of(earlier).Failed():
		return "has failed since its rollout"
	}
	return ""
}
