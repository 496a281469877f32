package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file decides which release an apply belongs to. last.go undoes one.

// isReleased reports whether the step is part of the release, and so gets an entry in its resource's history.
func (s *Step) isReleased() bool { return s.Action != None && s.Action != Adopt && s.Action != Blocked }

// markRelease gives the steps that write their release: the last one if they only
// finish it, and otherwise a new one. Applies that start from the same reads choose the same.
func (p *planner) markRelease(deletes bool) {
	keys := slices.DeleteFunc(slices.Clone(p.Selected), func(key string) bool { return p.steps[key] == nil || !p.steps[key].isReleased() })
	if len(keys) == 0 && deletes {
		keys = p.chooseWitness()
	}
	if len(keys) == 0 {
		return
	}
	release := rollout.Release{Config: configDigest(p.Fleet, p.Selected), After: p.lastWriteTime()}
	if last := lastRelease(p.Input); last.ID != "" && p.onlyFinishes(last.Release, release.Config, keys) {
		release.ID, release.Config = last.ID, last.Config
	} else {
		identity := []string{release.Config}
		for _, key := range keys {
			identity = append(identity, key, p.steps[key].Live.GetEtag())
		}
		release.ID = meaning.Digest(identity)
	}
	for _, key := range keys {
		p.intents[key].release = release
		if step := p.steps[key]; step.Action == Create || step.Write == nil { // apply plans any other write again before it sends it
			p.planResource(key)
		}
	}
}

// chooseWitness picks a resource to store a release that only deletes. Without
// that, rollback --last would take the release before it for the last one.
func (p *planner) chooseWitness() []string {
	for _, key := range p.Selected {
		if step := p.steps[key]; step != nil && step.Idle() && step.goal != leaveAlone && readiness.Of(step.Live) == readiness.Ready {
			p.intents[key].witnesses = true
			return []string{key}
		}
	}
	return nil
}

// lastWriteTime returns the server's time of the latest write to any of the resources that were read.
func (p *planner) lastWriteTime() time.Time {
	var last time.Time
	for _, live := range p.Live.Resources {
		if updated := live.GetUpdateTime(); updated != nil && updated.AsTime().After(last) {
			last = updated.AsTime()
		}
	}
	return last
}

// onlyFinishes reports whether the steps do no more than what the release has left undone.
// A release of the whole fleet may be finished in parts, with --only.
func (p *planner) onlyFinishes(last rollout.Release, config string, keys []string) bool {
	sameConfig := config == last.Config || configDigest(p.Fleet, p.Fleet.Keys()) == last.Config
	return !p.Force && !slices.ContainsFunc(keys, func(key string) bool { return !p.steps[key].finishes(last, sameConfig) })
}

// finishes reports whether the step is work that the release has left undone.
func (s *Step) finishes(last rollout.Release, sameConfig bool) bool {
	written := record.Of(s.Live).Rollout.LastRelease().ID == last.ID
	failed := readiness.Of(s.Live).Failed() && s.Live.GetClient() == Client
	switch {
	case written && s.NewRevision && !failed: // the release had made its revision, and someone has replaced that
		return false
	case written && s.Action == Retry:
		return true
	}
	return sameConfig && !s.undoes
}

// configDigest sums up all that the fleet declares for the keys. It is short, so that it confirms no guess at a value.
func configDigest(f *fleet.Fleet, keys []string) string {
	sum := sha256.New()
	for _, key := range keys {
		r := f.Resource(key)
		wire, _ := proto.MarshalOptions{Deterministic: true}.Marshal(r.Written) // CUE's strings are valid
		own, _ := json.Marshal(r.Own)                                           // it is plain data
		fmt.Fprintf(sum, "%q %x %s\n", r.FullName(), wire, own)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:3])
}

// lastRelease returns the latest entry on the fleet's resources, by the server's clock. Its ID is empty if there is none.
// Resources that have left the configuration count too, or an older checkout would find an older release.
func lastRelease(in Input) rollout.Entry {
	ids, _ := newPlanner(in, nil).leftovers()
	for _, r := range ownResources(in) {
		ids = append(ids, r.ID)
	}
	var last rollout.Entry
	for _, id := range ids {
		if entry := in.Live.lastReleaseOf(id); entry.ID != "" && entry.Time.After(last.Time) {
			last = entry
		}
	}
	return last
}

// ownResources returns the configuration's resources, less those that another fleet holds.
func ownResources(in Input) []*fleet.Resource {
	return slices.DeleteFunc(slices.Clone(in.Fleet.Resources), func(r *fleet.Resource) bool {
		owner := fleetOf(in.Live.Get(r.ID))
		return owner != "" && owner != in.Fleet.Name && !in.TakeOver
	})
}

// lastReleaseOf returns the entry of a resource's last release. If another write
// replaced updateTime before runcue saw it, the entry gets the earliest possible time.
func (l Live) lastReleaseOf(id addr.ID) rollout.Entry {
	live := l.Get(id)
	state := record.Of(live).Rollout
	if entry := state.LastRelease(); entry.ID == "" || !entry.Time.IsZero() {
		return entry
	}
	entry := state.Identify(revisionsOf(l.Histories[id], live, meaning.Scope{}, nil)).LastRelease()
	made := revisionNamed(l.Histories[id], entry.Revision)
	bounds := []time.Time{entry.After.Add(time.Nanosecond), live.GetCreateTime().AsTime(), made.GetCreateTime().AsTime()}
	entry.Time = slices.MaxFunc(bounds, time.Time.Compare)
	return entry
}

// marksRelease reports whether the draft's write belongs in the history.
func (d *draft) marksRelease() bool {
	return d.release.ID != "" && d.stage != secondWrite && (d.step.isReleased() || d.witnesses)
}

// owesHistory reports whether the step needs a write only to store its release, as when it changes nothing but IAM or a schedule.
// A canary's traffic updates store the release themselves.
func (d *draft) owesHistory() bool {
	return d.marksRelease() && d.step.Action != Retry && !d.step.Rollout.Moves() && d.was.Rollout.LastRelease().ID != d.release.ID
}

// withRelease returns the record with this release in its history.
func (d *draft) withRelease(r record.Record) record.Record {
	if d.marksRelease() {
		changesAccess := slices.ContainsFunc(d.step.Changes, func(c change.Change) bool { return c.Impact == change.Access })
		r.Rollout = r.Rollout.WithRelease(d.release, changesAccess, d.seen)
	}
	return r
}
