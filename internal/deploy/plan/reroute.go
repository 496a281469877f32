package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A reroute moves a service's traffic or a pool's instances, and changes nothing else but the record.
type reroute struct {
	*intent
	// split is where the traffic goes, and pin is the revision with the largest share. Latest releases an earlier pin.
	split traffic.Split
	pin   string
	// left holds the revisions that served when the rollback was planned, and lose their share.
	left []string
	// avoidsMask is set once the server has refused the masked write.
	avoidsMask bool
}

// stay returns the step of a rollback that has nothing to do.
func (in *intent) stay(live kind.Root) *Step {
	step := idleStep(in.Key, in.ID, live)
	step.goal, step.SpecMatches = moveTraffic, true
	step.replan = func(live kind.Root) (*Step, *refusal) { return in.stay(live), nil }
	return step
}

// reroute plans pinning the traffic to a split, or with nil releasing the pin.
func (in *intent) reroute(live kind.Root, split traffic.Split) (*Step, *refusal) {
	r := reroute{intent: in, split: split, pin: traffic.Latest}
	if split != nil {
		r.pin = split.Largest()
	}
	r.left = slices.DeleteFunc(traffic.Serving(live).Split.Revisions(), func(name string) bool { return split[name] > 0 })
	return r.planMove(live)
}

// describeMove names the revisions that serve before and after the step.
func (r reroute) describeMove(step *Step) {
	if len(step.Changes) == 0 {
		return
	}
	to := traffic.Wanted(step.after).Split
	arriving := to.Revisions()
	if to[traffic.Latest] > 0 {
		arriving = sortedSet(append(arriving, traffic.Newest(step.Live)))
	}
	step.From, step.To = r.revisionsNamed(step.Live, traffic.Serving(step.Live).Split.Revisions()), r.revisionsNamed(step.Live, arriving)
}

// revisionsNamed gives those of the named revisions that have been read.
func (r reroute) revisionsNamed(live kind.Root, names []string) []Revision {
	var described []Revision
	for _, name := range names {
		if revision := r.revisions[name]; revision != nil {
			described = append(described, describeRevision(live, revision))
		}
	}
	return described
}

func (r reroute) planMove(live kind.Root) (*Step, *refusal) {
	if !kind.Exists(live) {
		return nil, refuse("missing-service", "%s does not exist, so there is nothing to roll back", r.FullName())
	}
	was, refused := claim(live, r.fleetName, r.opts.TakeOver)
	if refused != nil {
		return nil, refused
	}
	step := r.stay(live)
	step.replan, step.planRest = r.planMove, r.planMove
	inFull := r
	inFull.avoidsMask = true
	step.planWithoutMask = inFull.planMove
	if r.pin == traffic.Latest && was.Pin == "" {
		step.warnf("no rollback has pinned it, so there is nothing to release")
		return step, nil
	}

	now := r.record(was, live)
	before := traffic.TargetsOf(live)
	after := r.routing(step).AsTargets(before)
	step.after = r.Kind.New()
	traffic.SetTargets(step.after, after)
	step.Changes = describe(r.Kind, meaning.DiffTraffic(r.Kind, before, after))
	if len(step.Changes) > 0 || now.Pin != was.Pin || r.avoidsMask && now.String() != was.String() {
		step.Action, step.SpecMatches, step.marks = Update, false, now.Digested()
		step.Write = maskedUpdateOf(live, rerouted(step, now), r.opts.Version, "annotations", r.Kind.SplitPath()[0])
	}
	r.describeMove(step)
	if step.Write != nil && r.avoidsMask && kind.RevisionName(live) != "" {
		r.writeInFull(step, r.incomplete(was, now))
	}
	if r.pin != traffic.Latest {
		f := faultOf(now.Pin, now.Left, r.revisions, r.Written, scopeOf(r.Address, live))
		step.warnf("%s stays on %s until it is released; %s", ownerships[r.Kind].split, r.pin, r.howToRelease(f))
	}
	return step, nil
}

// rerouted returns the live service's spec, with the step's traffic and another record.
func rerouted(step *Step, now record.Record) kind.Root {
	spec := remarked(step.Live, now)
	meaning.CopyPath(spec, step.after, step.ID.Kind.SplitPath())
	return spec
}

// record returns the record after the reroute. A second rollback adds to what the first one left.
func (r reroute) record(was record.Record, live kind.Root) record.Record {
	now := was
	now.FullName, now.Canary = r.FullName(), r.failCanary(live)
	if r.pin == traffic.Latest || pinStateOf(was, live) == released {
		now.CopyRollback(record.Record{})
	}
	if r.pin == traffic.Latest {
		return now
	}
	before := now.RolledBackImages
	now.Pin, now.RolledBackImages = r.pin, imagesDigest(live)
	now.AddRolledBack(before)
	for _, name := range r.left {
		now.AddRolledBack(was.ImagesOf(name))
	}
	now.Left = slices.DeleteFunc(slices.Concat(now.Left, r.left), func(name string) bool { return r.split[name] > 0 })
	return now
}

// routing returns the wanted routing. Tags stay as they are, unless they would fail it.
func (r reroute) routing(step *Step) traffic.Routing {
	want := traffic.Wanted(step.Live)
	if c := record.Of(step.Live).Canary; c != nil && c.State != record.Failed { // also one that was promoted by hand
		delete(want.Tags, c.Tag)
	}
	if r.pin == traffic.Latest {
		want.Split = r.declaredRouting().Split
		return want
	}
	want.Split = r.split
	r.mendTags(want.Tags, step)
	return want
}

// mendTags takes each tag off a revision that has failed, since the server moves
// no traffic while any target is such a one. The tag stays where it really serves, if anywhere.
func (r reroute) mendTags(tags map[string]string, step *Step) {
	serving := traffic.Serving(step.Live).Tags
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		failed := readiness.OfRevision(r.revisions[tags[tag]]) == readiness.RevisionFailed
		if tags[tag] == traffic.Latest {
			failed = readiness.Of(step.Live) == readiness.RevisionFailed
		}
		switch {
		case !failed:
		case serving[tag] != "":
			step.warnf("tag %s is meant for a revision that has failed, which would stop the rollback: it stays on %s", tag, serving[tag])
			tags[tag] = serving[tag]
		default:
			step.warnf("tag %s is meant for a revision that has failed, which would stop the rollback: it is removed", tag)
			delete(tags, tag)
		}
	}
}

// incomplete returns the record with a part of it left as it was.
func (r reroute) incomplete(was, now record.Record) record.Record {
	if r.pin == traffic.Latest {
		now.CopyRollback(was)
	} else {
		now.Left = was.Left
	}
	return now
}

// writeInFull gets past another tool's revision name, by writing the whole
// service without it. That makes a revision. If this fails to start, no traffic
// moves, and only a later write that changes something tries again. So it takes an
// incomplete record, which a second write completes.
func (r reroute) writeInFull(step *Step, incomplete record.Record) {
	object := rerouted(step, incomplete)
	makeSendable(object, scopeOf(r.Address, step.Live))
	step.Write = fullUpdateOf(step.Live, object, r.opts.Version)
	step.Unfinished = true
	step.warnf("Cloud Run refused to move traffic alone, because another tool named revision %s; a copy of that revision was made",
		kind.RevisionName(step.Live))
}

// WithoutMask returns the step to take after the server has refused the masked
// write for another tool's revision name. It is nil for any step but a rollback.
func (s *Step) WithoutMask() *Step {
	if s.planWithoutMask == nil {
		return nil
	}
	next, _ := s.planWithoutMask(s.Live) // s.Live has been claimed already
	next.planWithoutMask = nil
	return next
}

// trafficMoved reports whether a rollback's traffic is where it was sent.
func (s *Step) trafficMoved(settled kind.Root) bool {
	if !kind.Exists(s.after) || s.Unfinished { // there was nothing to move, or the second write decides
		return true
	}
	latest := traffic.LatestReady(settled)
	want := traffic.Split{}
	for revision, percent := range traffic.Wanted(s.after).Split {
		want[cmp.Or(revision, latest)] += percent
	}
	return maps.Equal(traffic.Serving(settled).Split, want)
}
