package plan

import (
	"cmp"
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// A Rollback says where to move traffic. The zero value means the previous ready revision.
type Rollback struct {
	To      string // a revision's short name
	Release bool   // undo an earlier rollback
	Last    bool   // move back what the last release gave a new revision
}

// MakeRollback plans a rollback of the selected resources. It takes their revisions in in.Live.Histories.
func MakeRollback(in Input, r Rollback) *Plan {
	if r.Last {
		return undoLastRelease(in)
	}
	p := &Plan{FleetName: in.Fleet.Name}
	for _, key := range in.Selected {
		s := in.Fleet.Resource(key)
		step, refused := planRollback(rollbackIntent(in, s), in.Live.Get(s.ID), r)
		if refused != nil {
			p.refuse(s, refused)
			continue
		}
		warnOfLostCallees(in, step)
		p.Steps = append(p.Steps, step)
	}
	p.Deploys = unordered(p.Steps)
	return p
}

func rollbackIntent(in Input, r *fleet.Resource) *intent {
	return &intent{Resource: r, opts: in.Options, fleetName: in.Fleet.Name, revisions: in.Live.revisionsOf(r.ID)}
}

func planRollback(in *intent, live kind.Root, r Rollback) (*Step, *refusal) {
	ready := readyRevisions(slices.Collect(maps.Values(in.revisions)))
	serving := traffic.Serving(live)
	switch {
	case !in.Kind.HasRevisions():
		return nil, refuse("rollback",
			"a job has no revisions to go back to, and what it has run cannot be undone; apply its earlier configuration")
	case !kind.Exists(live) || r.Release:
		return in.reroute(live, nil)
	case r.To != "":
		if !slices.Contains(ready, r.To) {
			return nil, refuse("missing-revision", "%s is not a ready revision; those are: %s", r.To, cmp.Or(diag.Abridge(ready, 3), "none"))
		}
		return in.reroute(live, traffic.AllTo(r.To))
	case record.CanaryOf(live) != nil:
		return in.abandonCanary(live, traffic.AllTo(record.CanaryOf(live).Stable))
	case readiness.Of(live) == readiness.Reconciling:
		return nil, refuse("rollback",
			"a rollout is in progress, so it is unclear which revision is the previous one; wait, or name it with --to")
	case readiness.Of(live) == readiness.RevisionFailed && len(serving.Split) > 0:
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
	return in.reroute(live, traffic.AllTo(older[max(0, slices.IndexFunc(older, func(name string) bool { return serving.Split[name] > 0 }))]))
}

// readyRevisions returns short names, the newest first.
func readyRevisions(revisions []*runpb.Revision) []string {
	var names []string
	for _, revision := range newestFirst(revisions) {
		if readiness.OfRevision(revision) == readiness.Ready {
			names = append(names, addr.ShortName(revision.GetName()))
		}
	}
	return names
}
