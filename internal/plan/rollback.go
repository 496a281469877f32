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
		revisions := map[string]*runpb.Revision{}
		for id, revision := range in.Live.Revisions {
			if id.Service == s.ID {
				revisions[id.Name] = revision
			}
		}
		step, refused := planRollback(&intent{Service: s, Options: in.Options, fleet: in.Fleet.Name, revisions: revisions}, in.Live.Services[s.ID], r)
		if refused != nil {
			p.Diagnostics.Errorf(refused.rule, s.Source.Locate(nil), key, "%s", refused.message)
			continue
		}
		warnOfLostCallees(in, step)
		p.Steps = append(p.Steps, step)
	}
	return p
}

func planRollback(in *intent, live *runpb.Service, r Rollback) (*Step, *refusal) {
	ready := readyRevisions(slices.Collect(maps.Values(in.revisions)))
	serving := meaning.Serving(live)
	switch {
	case live == nil || r.Release:
		return in.reroute(live, meaning.Latest)
	case r.To != "":
		if !slices.Contains(ready, r.To) {
			return nil, refuse("missing-revision", "%s is not a ready revision; those are: %s", r.To, cmp.Or(diag.Abridge(ready, 3), "none"))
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

// Revision returns the short name of the revision that the step led to.
func (s *Step) Revision(settled *runpb.Service) string {
	if targets := meaning.Serving(settled).Targets(); s.reroutes && len(targets) > 0 {
		return targets[0].GetRevision()
	}
	// The latest ready revision is an older one while the newest has no traffic.
	return meaning.ShortName(settled.GetLatestCreatedRevision())
}

// Achieved reports whether the settled service is what the step was for.
func (s *Step) Achieved(settled *runpb.Service) bool {
	if !s.reroutes || !meaning.Broken(settled) {
		return !meaning.Broken(settled)
	}
	if s.after == nil || s.Unfinished { // if so, its second write decides
		return true
	}
	want := map[string]int32{}
	for revision, percent := range meaning.RoutingOf(s.after.GetTraffic()).Split {
		want[cmp.Or(revision, meaning.ShortName(settled.GetLatestReadyRevision()))] += percent
	}
	return maps.Equal(meaning.Serving(settled).Split, want)
}
