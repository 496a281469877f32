package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
)

// This file marks a release on what it changes. last.go undoes it.

// isReleased reports whether the step is part of the release, and so gets its mark.
func (s *Step) isReleased() bool { return s.Action != None && s.Action != Adopt && s.Action != Blocked }

// markRelease gives the steps that write the mark of this release: that of the last one if
// they only finish it, and else a new one. Applies that start from the same reads choose the same.
func (p *planner) markRelease() {
	var keys []string
	for _, key := range p.Selected {
		if step := p.steps[key]; step != nil && step.isReleased() {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return
	}
	release := &record.Release{Config: configDigest(p.Fleet, p.Selected), After: p.lastWriteTime()}
	if last := lastRelease(p.Input); last != nil && p.onlyFinishes(last, release.Config, keys) {
		release.ID, release.Config = last.ID, last.Config
	} else {
		identity := []string{release.Config}
		for _, key := range keys {
			identity = append(identity, key, p.steps[key].Live.GetEtag())
		}
		release.ID = record.Digest(identity)
	}
	for _, key := range keys {
		p.intents[key].release = release
		if p.steps[key].Action == Create { // apply plans any other step again before it writes
			p.planResource(key)
		}
	}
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
func (p *planner) onlyFinishes(last *record.Release, config string, keys []string) bool {
	sameConfig := config == last.Config || configDigest(p.Fleet, p.Fleet.Keys()) == last.Config
	return !p.Force && !slices.ContainsFunc(keys, func(key string) bool { return !p.steps[key].finishes(last, sameConfig) })
}

// finishes reports whether the step is work that the release has left undone.
func (s *Step) finishes(last *record.Release, sameConfig bool) bool {
	mark := record.Of(s.Live).Release
	written := mark != nil && mark.ID == last.ID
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

// lastRelease returns the latest mark on the fleet's resources, by the server's clock, or nil.
// Those that have left the configuration count too, or an older checkout would find an older release.
func lastRelease(in Input) *record.Release {
	ids, _ := newPlanner(in, nil).leftovers()
	for _, r := range ownResources(in) {
		ids = append(ids, r.ID)
	}
	var last *record.Release
	for _, id := range ids {
		if release := in.Live.releaseOf(id); release != nil && (last == nil || release.Time.After(last.Time)) {
			last = release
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

// releaseOf returns a resource's mark, or nil. Where a later write has hidden its time, it gets the earliest that it can have had.
func (l Live) releaseOf(id addr.ID) *record.Release {
	live := l.Get(id)
	release := record.ReleaseOf(live)
	if release == nil || !release.Time.IsZero() {
		return release
	}
	bounds := []time.Time{release.After.Add(time.Nanosecond), live.GetCreateTime().AsTime()}
	if made := madeBy(release, l.revisionsOf(id)); made != nil {
		bounds = append(bounds, made.GetCreateTime().AsTime())
	}
	release.Time = slices.MaxFunc(bounds, time.Time.Compare)
	return release
}

// revisionsOf returns a resource's revisions that have been read, by their short names.
func (l Live) revisionsOf(id addr.ID) map[string]*runpb.Revision {
	revisions := map[string]*runpb.Revision{}
	for _, revision := range l.Histories[id] {
		revisions[addr.ShortName(revision.GetName())] = revision
	}
	return revisions
}

// madeBy returns the revision that a release made, or nil. Its name was not known at the time, so it is the
// one after Follows. Should another tool have signed that, the release's write made none.
func madeBy(release *record.Release, revisions map[string]*runpb.Revision) *runpb.Revision {
	history := newestFirst(slices.Collect(maps.Values(revisions)))
	i := slices.Index(history, revisions[release.Follows])
	if i < 1 || history[i-1].GetClient() != "" && history[i-1].GetClient() != Client {
		return nil
	}
	return history[i-1]
}

// marksRelease reports whether the draft's write leaves the mark of this release.
func (d *draft) marksRelease() bool {
	return d.release != nil && d.stage != secondWrite && d.step.isReleased()
}

// releaseMark returns the mark that the draft's write leaves, or nil.
func (d *draft) releaseMark() *record.Release {
	was := record.ReleaseOf(d.live)
	if !d.marksRelease() {
		return was
	}
	mark := *d.release
	if was != nil && was.ID == mark.ID {
		mark = *was
	}
	mark.Generation, mark.Time, mark.After = d.live.GetGeneration()+1, time.Time{}, d.release.After
	mark.Created = mark.Created || !kind.Exists(d.live)
	mark.Access = mark.Access || slices.ContainsFunc(d.step.Changes, func(c Change) bool { return c.Impact == Access })
	if d.step.NewRevision && !mark.Created {
		mark.Follows = traffic.Newest(d.live)
		if mark.Before == nil {
			mark.Before = d.splitToGoBackTo()
		}
	}
	return &mark
}

// markOfMove returns the mark that is left by a move which gives the step's canary traffic. That makes its release the most
// recent one. The canary belongs to that release from then on, also if an earlier one made its revision.
func (s *Step) markOfMove(live kind.Root, c *record.Canary) *record.Release {
	mark := record.Of(live).Release
	if s.release != nil && (mark == nil || mark.ID != s.release.ID) {
		joined := *s.release
		joined.Access = mark != nil && mark.Access // what waited for the promotion comes with this release
		mark = &joined
	}
	if mark == nil {
		return nil
	}
	mark.Generation, mark.Time = live.GetGeneration()+1, time.Time{}
	if mark.Follows == "" {
		mark.Follows, mark.Before = c.Follows, traffic.AllTo(c.Stable)
	}
	return mark
}

// splitToGoBackTo returns what serves now or, where a canary starts, the split that it starts from.
func (d *draft) splitToGoBackTo() traffic.Split {
	if d.now.Canary != nil {
		return d.now.Canary.Split
	}
	return traffic.Serving(d.live).Split
}
