package plan

import (
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/meaning"
)

// A reroute moves one service's traffic, and changes nothing else but the record.
type reroute struct {
	*intent
	// pin is the revision that gets all traffic. Latest releases an earlier pin.
	pin string
	// left holds the revisions that served when the rollback was planned, and lose their share.
	left []string
	// avoidsMask is set once the server has refused the masked write.
	avoidsMask bool
}

// stay returns the step of a rollback that has nothing to do.
func (in *intent) stay(live *runpb.Service) *Step {
	step := &Step{Key: in.Key, ID: in.ID, Action: None, Live: live, Stored: true, reroutes: true}
	step.again = func(live *runpb.Service) (*Step, *refusal) { return in.stay(live), nil }
	return step
}

// reroute plans pinning all traffic to a revision, or with Latest releasing the pin.
func (in *intent) reroute(live *runpb.Service, pin string) (*Step, *refusal) {
	serving := revisionsOf(meaning.Routing{Split: meaning.Serving(live).Split})
	left := slices.DeleteFunc(serving, func(name string) bool { return name == pin })
	return reroute{intent: in, pin: pin, left: left}.plan(live)
}

func (r reroute) plan(live *runpb.Service) (*Step, *refusal) {
	if live == nil {
		return nil, refuse("missing-service", "%s does not exist, so there is nothing to roll back", r.Resource())
	}
	was, refused := claim(live, r.fleet, r.TakeOver)
	if refused != nil {
		return nil, refused
	}
	step := r.stay(live)
	step.again, step.rest = r.plan, r.plan
	step.withoutMask = reroute{intent: r.intent, pin: r.pin, left: r.left, avoidsMask: true}.plan
	if r.pin == meaning.Latest && was.Pin == "" {
		step.warnf("no rollback has pinned it, so there is nothing to release")
		return step, nil
	}

	now := r.record(was, live)
	step.after = &runpb.Service{Traffic: spell(r.routing(step), live.GetTraffic())}
	step.Changes = describe(trafficDiff(live.GetTraffic(), step.after.GetTraffic()))
	if len(step.Changes) > 0 || now.Pin != was.Pin || r.avoidsMask && now.String() != was.String() {
		step.Action, step.Stored, step.marks = Update, false, now.digested()
		step.Write = rerecord(live, now, step.after.GetTraffic(), r.Version)
	}
	if step.Write != nil && r.avoidsMask && live.GetTemplate().GetRevision() != "" {
		r.writeInFull(step, was, now)
	}
	if r.pin != meaning.Latest {
		f := faultOf(now, r.revisions, r.Written.GetTemplate(), scopeOf(r.Address, live))
		step.warnf("traffic stays on %s until it is released; %s", r.pin, r.howToRelease(f))
	}
	return step, nil
}

// record returns the record after the reroute. A second rollback adds to what the first one left.
func (r reroute) record(was record, live *runpb.Service) record {
	now := was
	now.Service = r.Resource()
	if r.pin == meaning.Latest || pinStateOf(was, live) == released {
		now.copyRollback(record{})
	}
	if r.pin == meaning.Latest {
		return now
	}
	images := imagesDigest(live)
	if now.Shunned != "" && now.Shunned != images {
		now.ShunnedBefore = append(slices.Clone(now.ShunnedBefore), now.Shunned)
	}
	now.Pin, now.Shunned = r.pin, images
	now.Left = slices.DeleteFunc(slices.Concat(now.Left, r.left), func(name string) bool { return name == r.pin })
	return now
}

// routing returns the wanted routing. Tags stay as they are, unless they would fail it.
func (r reroute) routing(step *Step) meaning.Routing {
	want := meaning.RoutingOf(step.Live.GetTraffic())
	switch {
	case r.pin != meaning.Latest:
		want.Split = map[string]int32{r.pin: 100}
		r.mendTags(want.Tags, step)
	case r.declaresTraffic():
		want.Split = meaning.RoutingOf(r.Written.GetTraffic()).Split
	default:
		want.Split = meaning.RoutingOf(nil).Split
	}
	return want
}

// mendTags takes each tag off a revision that has failed, since the server moves
// no traffic while any target is such a one. The tag stays where it really serves, if anywhere.
func (r reroute) mendTags(tags map[string]string, step *Step) {
	serving := meaning.Serving(step.Live).Tags
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		failed := readiness(r.revisions[tags[tag]]) == runpb.Condition_CONDITION_FAILED
		if tags[tag] == meaning.Latest {
			failed = meaning.RevisionFailed(step.Live)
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

// writeInFull gets past another tool's revision name, by writing the whole
// service without it. That makes a revision. If this fails to start, no traffic
// moves, and only a later write that changes something tries again. So the record
// is completed by a second write.
func (r reroute) writeInFull(step *Step, was, now record) {
	if r.pin == meaning.Latest {
		now.copyRollback(was)
	} else {
		now.Left = was.Left
	}
	svc := meaning.Spec(step.Live)
	svc.Traffic = step.after.GetTraffic()
	makeSendable(svc, scopeOf(r.Address, step.Live))
	mark(svc, now, step.Live.GetLabels()[meaning.FleetLabel])
	step.Write = &runpb.UpdateServiceRequest{Service: sign(svc, step.Live, r.Version)}
	step.Unfinished = true
	step.warnf("Cloud Run refused to move traffic alone, because another tool named revision %s; a copy of that revision was made",
		step.Live.GetTemplate().GetRevision())
}

// WithoutMask returns the step to take after the server has refused the masked
// write for another tool's revision name. It is nil if there is no other way.
func (s *Step) WithoutMask() *Step {
	if s.withoutMask == nil {
		return nil
	}
	next, _ := s.withoutMask(s.Live) // s.Live has been claimed already
	next.withoutMask = nil
	return next
}
