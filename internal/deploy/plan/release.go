package plan

import (
	"cmp"
	"slices"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file decides which release an apply belongs to.

// assignRelease sets the release of the steps. If they only finish the last release, they join it. Otherwise they get
// a new release. Two applies that start from the same reads choose the same ID.
func (p *planner) assignRelease(deletes bool) {
	keys := slices.DeleteFunc(slices.Clone(p.Selected), func(key string) bool {
		return p.steps[key] == nil || !p.steps[key].isPartOfRelease()
	})
	if len(keys) == 0 && deletes {
		keys = p.chooseWhereToStoreRelease()
	}
	if len(keys) == 0 {
		return
	}
	id := rollout.Release{Config: release.ConfigDigest(p.Fleet, p.Selected), After: release.LastWriteTime(p.Live), Note: p.Note}
	if last := p.LastRelease(); last.ID != "" && p.onlyFinishes(last.Release, id.Config, keys) {
		id.ID, id.Config = last.ID, last.Config
		id.Commit, id.Message = cmp.Or(last.Commit, id.Commit), cmp.Or(last.Message, id.Message)
	} else {
		identity := []string{id.Config}
		for _, key := range keys {
			identity = append(identity, key, p.steps[key].Live.GetEtag())
		}
		id.ID = meaning.Digest(identity)
	}
	lastWave := p.lastWaveOf(keys)
	var again []*intent
	for _, key := range keys {
		id.HasLaterWave = p.Graph.Placement(key).Wave < lastWave
		p.intents[key].release = id
		if step := p.steps[key]; step.Action == Create || step.Spec.Write == nil { // apply plans any other write again before it sends it
			again = append(again, p.intents[key])
		}
	}
	p.planResources(again...)
}

// chooseWhereToStoreRelease picks an unchanged resource to record a release that consists only of deletions.
// If the release were not recorded, rollback --last would mistake the previous release for the last one.
func (p *planner) chooseWhereToStoreRelease() []string {
	for _, key := range p.Selected {
		if step := p.steps[key]; step != nil && step.IsIdle() && step.Spec.Goal != LeaveAlone && readiness.Of(step.Live) == readiness.Ready {
			p.intents[key].storesRelease = true
			return []string{key}
		}
	}
	return nil
}

// onlyFinishes reports whether the steps do no more than what the last release left undone.
// A release of the whole fleet may be finished in parts, with --only.
func (p *planner) onlyFinishes(last rollout.Release, config string, keys []string) bool {
	sameConfig := config == last.Config || release.ConfigDigest(p.Fleet, p.Fleet.Keys()) == last.Config
	return !p.Force && !slices.ContainsFunc(keys, func(key string) bool { return !p.steps[key].finishes(last, sameConfig) })
}

// finishes reports whether the step is work that the release left undone.
func (s *Step) finishes(last rollout.Release, sameConfig bool) bool {
	wasWritten := record.Of(s.Live).Rollout.LastRelease().ID == last.ID
	hasFailed := readiness.Of(s.Live).Failed() && s.Live.GetClient() == snapshot.Client
	switch {
	case wasWritten && s.NewRevision && !hasFailed: // the release already created its revision, and someone has since replaced it
		return false
	case wasWritten && s.Action == Retry:
		return true
	}
	return sameConfig && !s.Spec.RevertsOthers
}
