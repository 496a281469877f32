package plan

import (
	"cmp"
	"maps"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file plans the writes that move a candidate after the step's own write. None of them creates a revision.

// CompleteEvent returns the event that promotes the step's revision.
func (s *Step) CompleteEvent() rollout.Complete {
	return rollout.Complete{Declared: s.promoted, Release: s.release}
}

// AdvanceEvent returns the event that gives the step's revision a share below 100%.
func (s *Step) AdvanceEvent(percent int32) rollout.Advance {
	return rollout.Advance{Verify: s.VerifyEvent(), Percent: percent, Pause: s.Rollout.Action == rollout.SetPercent, Release: s.release}
}

// VerifyEvent returns the event that records a tag on the step's revision, and that its check has passed.
func (s *Step) VerifyEvent() rollout.Verify {
	return rollout.Verify{Tag: s.Rollout.Tag, CheckPassed: s.Rollout.CheckPath != ""}
}

// FailEvent returns the event that takes the step's revision back. The revision is nil if it could not be read.
func (s *Step) FailEvent(seen kind.Root, revision *runpb.Revision, reason string, now time.Time) rollout.Fail {
	e := rollout.Fail{Reason: reason, Time: now}
	if s.Rollout.IsCanary() {
		t := rollout.TemplateOf(seen, meaning.Scope{Project: s.ID.Project, Region: s.ID.Region})
		t.Images = rollout.ImagesOf(revision)
		e.Template = &t
	}
	return e
}

// CandidateStands reports whether the candidate is as the step's own write has left it, or found it.
func (s *Step) CandidateStands(settled kind.Root) bool {
	state := record.Of(settled).Rollout
	return state.Candidate != nil && !state.IsSuperseded(rollout.LiveOf(settled)) && maps.Equal(s.sent, traffic.Wanted(settled).Split)
}

// UpdateTraffic returns the step that writes the outcome of the event, from the resource as
// it was last seen. That step is refused if anyone else has moved the traffic or deployed since.
func (s *Step) UpdateTraffic(seen kind.Root, e rollout.Event, version string) *Step {
	wanted, routing, _ := s.afterEvent(seen, e)
	var plan planFunc
	plan = func(live kind.Root) (*Step, *refusal) {
		step := idleStep(s.Key, s.ID, live)
		step.Action, step.goal, step.replan = Adopt, moveTraffic, plan
		step.after = withRouting(s.ID.Kind.New(), routing)
		step.SpecMatches = traffic.Newest(live) == traffic.Newest(seen) && maps.Equal(routing.Split, traffic.Wanted(live).Split) &&
			record.Of(live).Rollout.SameProgress(wanted.Rollout)
		if step.SpecMatches {
			return step, nil
		}
		if how := interference(seen, live); how != "" {
			return nil, refuse("changed", "%s", how)
		}
		now, current, err := s.afterEvent(live, e)
		if err != nil {
			return nil, refuse("changed", "%v", err)
		}
		step.Write = trafficUpdateOf(live, now, current, version)
		return step, nil
	}
	step := idleStep(s.Key, s.ID, seen)
	step.Action, step.replan = Adopt, plan
	return step
}

// afterEvent returns the record and the routing that the event leads to.
func (s *Step) afterEvent(resource kind.Root, e rollout.Event) (record.Record, traffic.Routing, error) {
	r, live := record.Of(resource), rollout.LiveOf(resource)
	next, _, err := rollout.Next(r.Rollout, live, e)
	declared := live.Wanted
	if complete, promotes := e.(rollout.Complete); promotes {
		declared.Split = complete.Declared
	}
	routing := rollout.Route(r.Rollout, next, live, declared)
	r.Rollout = next
	return r, routing, err
}

// trafficUpdateOf returns the write that changes nothing but the traffic and the record.
func trafficUpdateOf(live kind.Root, r record.Record, routing traffic.Routing, version string) *kind.Write {
	object := remarked(live, r)
	traffic.SetTargets(object, routing.AsTargets(traffic.TargetsOf(live)))
	return maskedUpdateOf(live, object, version, "annotations", kind.Of(live).SplitPath()[0])
}

func withRouting(spec kind.Root, r traffic.Routing) kind.Root {
	spec = proto.CloneOf(spec)
	traffic.SetTargets(spec, r.Targets())
	return spec
}

// CheckCanary fails if anyone has moved the traffic or deployed, between two reads of a service.
func CheckCanary(seen, live kind.Root) error {
	if how := interference(seen, live); how != "" {
		return changed(live, how)
	}
	return nil
}

func interference(seen, live kind.Root) string {
	was, is := record.Of(seen).Rollout.Candidate, record.Of(live).Rollout.Candidate
	switch {
	case !kind.Exists(live):
		return "it was deleted"
	case !maps.Equal(traffic.Wanted(seen).Split, traffic.Wanted(live).Split):
		return "its traffic was moved during the canary"
	case traffic.Newest(seen) != traffic.Newest(live):
		return "it was deployed during the canary"
	case was == nil || is == nil || was.Pause != is.Pause:
		return "its canary was stopped"
	}
	return ""
}

// RolledBackSince reports whether runcue or another tool has rolled a resource back between two reads.
func RolledBackSince(earlier, later kind.Root) bool {
	return kind.Exists(earlier) && kind.Exists(later) && earlier.GetGeneration() != later.GetGeneration() &&
		rollout.RolledBackSince(record.Of(earlier).Rollout, rollout.LiveOf(earlier), record.Of(later).Rollout, rollout.LiveOf(later))
}

// trafficMoved reports whether the traffic is where the step sent it.
func (s *Step) trafficMoved(settled kind.Root) bool {
	if !kind.Exists(s.after) || s.Unfinished { // there was nothing to move, or the second write decides
		return true
	}
	return isServing(traffic.Wanted(s.after).Split, settled)
}

func isServing(split traffic.Split, live kind.Root) bool {
	want := traffic.Split{}
	for revision, percent := range split {
		want[cmp.Or(revision, traffic.LatestReady(live))] += percent
	}
	return maps.Equal(traffic.Serving(live).Split, want)
}
