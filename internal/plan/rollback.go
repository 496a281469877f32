package plan

import (
	"cmp"
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/meaning"
)

// A Rollback says where to move traffic. The zero value means the previous ready revision.
type Rollback struct {
	To      string // a revision's short name
	Release bool   // undo an earlier rollback
}

// MakeRollback plans a rollback of the selected services. It takes all their revisions in in.Live.
func MakeRollback(in Input, r Rollback) *Plan {
	p := &Plan{FleetName: in.Fleet.Name}
	for _, key := range in.Selected {
		s := in.Fleet.Service(key)
		var revisions []*runpb.Revision
		for id, revision := range in.Live.Revisions {
			if id.Service == s.ID {
				revisions = append(revisions, revision)
			}
		}
		step, refused := planRollback(&intent{Service: s, Options: in.Options, fleet: in.Fleet.Name}, in.Live.Services[s.ID], revisions, r)
		if refused != nil {
			p.Diagnostics.Errorf(refused.rule, s.Source.Locate(nil), key, "%s", refused.message)
			continue
		}
		p.Steps = append(p.Steps, step)
	}
	return p
}

func planRollback(in *intent, live *runpb.Service, revisions []*runpb.Revision, r Rollback) (*Step, *refusal) {
	serving := meaning.Serving(live)
	switch {
	case live == nil || r.Release:
		return in.reroute(live, meaning.Latest)
	case r.To != "":
		i := slices.IndexFunc(revisions, func(v *runpb.Revision) bool { return meaning.ShortName(v.GetName()) == r.To })
		if i < 0 || readiness(revisions[i]) != runpb.Condition_CONDITION_SUCCEEDED {
			return nil, refuse("missing-revision", "%s is not a ready revision; those are: %s", r.To, cmp.Or(diag.Abridge(readyRevisions(revisions), 3), "none"))
		}
		return in.reroute(live, r.To)
	case meaning.Reconciling(live):
		return nil, refuse("rollback", "a rollout is in progress, so it is unclear which revision is the previous one; wait, or name it with --to")
	case meaning.RevisionFailed(live) && len(serving.Split) > 0:
		step := in.stay(live)
		step.warnf("the last deploy failed, and %s still serves: there is nothing to roll back; use --to to go further back",
			diag.Abridge(slices.Sorted(maps.Keys(serving.Split)), 3))
		return step, nil
	}

	ready := readyRevisions(revisions)
	newest := slices.IndexFunc(ready, func(name string) bool { return serving.Split[name] > 0 })
	if newest < 0 || newest == len(ready)-1 {
		return nil, refuse("rollback", "there is no earlier ready revision to roll back to")
	}
	// Beside a canary, the revision to go back to is the one with the rest of the traffic.
	older := ready[newest+1:]
	return in.reroute(live, older[max(0, slices.IndexFunc(older, func(name string) bool { return serving.Split[name] > 0 }))])
}

func readiness(revision *runpb.Revision) runpb.Condition_State {
	for _, c := range revision.GetConditions() {
		if c.GetType() == "Ready" {
			return c.GetState()
		}
	}
	return runpb.Condition_STATE_UNSPECIFIED
}

// readyRevisions returns short names, the newest first.
func readyRevisions(revisions []*runpb.Revision) []string {
	slices.SortFunc(revisions, func(a, b *runpb.Revision) int {
		return cmp.Or(b.GetCreateTime().AsTime().Compare(a.GetCreateTime().AsTime()), cmp.Compare(b.GetName(), a.GetName()))
	})
	var names []string
	for _, revision := range revisions {
		if readiness(revision) == runpb.Condition_CONDITION_SUCCEEDED {
			names = append(names, meaning.ShortName(revision.GetName()))
		}
	}
	return names
}

// stay returns the step of a rollback that has nothing to do.
func (in *intent) stay(live *runpb.Service) *Step {
	step := &Step{Key: in.Key, ID: in.ID, Action: None, Live: live, Stored: true, reroutes: true}
	step.again = func(live *runpb.Service) (*Step, *refusal) { return in.stay(live), nil }
	return step
}

// reroute pins all traffic to a revision, or with Latest releases the pin. Tags stay as they are.
func (in *intent) reroute(live *runpb.Service, pin string) (*Step, *refusal) {
	if live == nil {
		return nil, refuse("missing-service", "%s does not exist, so there is nothing to roll back", in.Resource())
	}
	was, refused := claim(live, in.fleet, in.TakeOver)
	if refused != nil {
		return nil, refused
	}
	step := in.stay(live)
	step.again = func(live *runpb.Service) (*Step, *refusal) { return in.reroute(live, pin) }
	want := meaning.RoutingOf(live.GetTraffic())
	switch {
	case pin != meaning.Latest:
		want.Split = map[string]int32{pin: 100}
	case was.Pin == "":
		step.warnf("no rollback has pinned it, so there is nothing to release")
		return step, nil
	case in.declaresTraffic():
		want.Split = meaning.RoutingOf(in.Written.GetTraffic()).Split
	default:
		want.Split = meaning.RoutingOf(nil).Split
	}

	now := was
	now.Pin, now.Shunned = pin, ""
	if pin != meaning.Latest {
		now.Shunned = imagesDigest(live)
	}
	step.after = &runpb.Service{Traffic: spell(want, live.GetTraffic())}
	step.Changes = describe(trafficDiff(live.GetTraffic(), step.after.GetTraffic()))
	if len(step.Changes) > 0 || now.Pin != was.Pin {
		step.Action, step.Stored, step.marks = Update, false, now.String()
		step.Write = rerecord(live, now, step.after.GetTraffic(), in.Version)
	}
	if pin != meaning.Latest {
		step.warnf("traffic stays on %s until it is released; %s", pin, in.howToRelease())
	}
	return step, nil
}

// Revision returns the short name of the revision that the step led to.
func (s *Step) Revision(settled *runpb.Service) string {
	if targets := meaning.Serving(settled).Targets(); s.reroutes && len(targets) > 0 {
		return targets[0].GetRevision()
	}
	return meaning.ShortName(settled.GetLatestReadyRevision())
}

// Achieved reports whether the settled service is what the step was for.
func (s *Step) Achieved(settled *runpb.Service) bool {
	if !s.reroutes || !meaning.Broken(settled) {
		return !meaning.Broken(settled)
	}
	if s.after == nil {
		return true
	}
	want := map[string]int32{}
	for revision, percent := range meaning.RoutingOf(s.after.GetTraffic()).Split {
		want[cmp.Or(revision, meaning.ShortName(settled.GetLatestReadyRevision()))] += percent
	}
	return maps.Equal(meaning.Serving(settled).Split, want)
}
