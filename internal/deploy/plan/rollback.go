package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// A Rollback says where to move traffic. The zero value means the newest earlier revision that is known to be good.
type Rollback struct {
	To      string // a revision's short name
	Release bool   // end an earlier rollback
	Last    bool   // undo the last release
}

// MakeRollback plans a rollback of the selected resources. It takes their revisions in in.Live.Histories.
func MakeRollback(in Input, r Rollback) *Plan {
	if r.Last {
		return undoLastRelease(in)
	}
	p := &Plan{FleetName: in.Fleet.Name}
	for _, key := range in.Selected {
		resource := in.Fleet.Resource(key)
		step, refused := newReverter(in, resource).planRollback(in.Live.Get(resource.ID), r)
		if refused != nil {
			p.refuse(resource, refused)
			continue
		}
		checkCallees(in, step)
		p.Steps = append(p.Steps, step)
	}
	p.Deploys = unordered(p.Steps)
	return p
}

// A reverter plans the rollback of one resource.
type reverter struct {
	*intent
	// history holds all of the resource's revisions, and converted the same for package rollout.
	history   []*runpb.Revision
	converted rollout.Revisions
}

func newReverter(in Input, r *fleet.Resource) reverter {
	live, history := in.Live.Get(r.ID), in.Live.Histories[r.ID]
	return reverter{
		intent:  &intent{Resource: r, opts: in.Options, fleetName: in.Fleet.Name},
		history: history, converted: revisionsOf(history, live, scopeOf(r.Address, live), r.Unmanaged),
	}
}

// stateOf returns the rollout state with all that the list of revisions adds to it.
func (v reverter) stateOf(live kind.Root) rollout.State {
	return record.Of(live).Rollout.Identify(v.converted).Explain(v.converted, rollout.LiveOf(live))
}

func (v reverter) planRollback(live kind.Root, r Rollback) (*Step, *refusal) {
	if !kind.Exists(live) {
		return nil, refuse("missing-service", "%s does not exist, so there is nothing to roll back", v.FullName())
	}
	if _, refused := claim(live, v.fleetName, v.opts.TakeOver); refused != nil {
		return nil, refused
	}
	switch {
	case v.isMigration(live):
		return nil, refuse("rollback", `it is a migration, and what it has run cannot be undone; apply its earlier configuration, `+
			`or start it by hand with "runcue run %s"`, v.Key)
	case r.Release && v.Unconfigured && v.Kind.HasRevisions() && record.Of(live).Declares(v.Kind.SplitPath()):
		return nil, refuse("rollback", "its configuration declares %s, so --release needs that; give its key", v.Kind.SplitPath())
	case r.Release:
		return v.reroute(rollout.EndRollback{Declared: v.declaredRouting().Split}).plan(live)
	case !v.Kind.HasRevisions() && r.To != "":
		return nil, refuse("rollback", "a job has no revisions; leave out --to to restore its previous images")
	case !v.Kind.HasRevisions():
		return v.restorePreviousImages(live)
	case r.To == "":
		return v.goToGoodRevision(live)
	case !slices.ContainsFunc(v.converted, func(c rollout.Revision) bool { return c.Name == r.To && c.Ready }):
		return nil, refuse("missing-revision", "%s is not a ready revision; those are: %s", r.To, v.listReady())
	}
	event := v.eventFor(traffic.AllTo(r.To), live)
	event.Named = true
	return v.reroute(event).plan(live)
}

func (v reverter) isMigration(live kind.Root) bool {
	return v.RunOn != "" || record.Of(live).Run != nil
}

func (v reverter) goToGoodRevision(live kind.Root) (*Step, *refusal) {
	state := v.stateOf(live)
	target, err := state.Target(v.converted, rollout.LiveOf(live))
	switch {
	case errors.Is(err, rollout.ErrNeverServed):
		step := v.stay(live)
		step.warnf("the last deploy failed, and %s still serves: there is nothing to roll back; use --to to go further back",
			diag.Abridge(traffic.Serving(live).Split.Revisions(), 3))
		return step, nil
	case errors.Is(err, rollout.ErrInProgress):
		return nil, refuse("rollback", "%v, so it is unclear which revision is the previous one; wait, or name it with --to", err)
	case err != nil:
		return nil, refuse("rollback", `there is no good earlier revision to roll back to. The revisions are %s. `+
			`To choose one anyway, run "runcue rollback %s --to REVISION"`, v.listOutcomes(state), v.Key)
	}
	step, refused := v.reroute(v.eventFor(traffic.AllTo(target), live)).plan(live)
	if refused == nil && state.EntryOf(target).Outcome != rollout.Served && traffic.Serving(live).Split[target] == 0 {
		step.warnf("runcue did not see %s serve, since another tool wrote in between or it is older than the history", target)
	}
	return step, refused
}

func (v reverter) eventFor(to traffic.Split, live kind.Root) rollout.Rollback {
	leaves := v.stateOf(live).Leaves(to, v.converted, rollout.LiveOf(live))
	return rollout.Rollback{To: to, Leaves: leaves, Revisions: v.converted, Time: v.opts.Now}
}

const mostRevisionsListed = 10

func (v reverter) listReady() string {
	var names []string
	for _, r := range v.converted {
		if r.Ready {
			names = append(names, r.Name)
		}
	}
	return cmp.Or(diag.Abridge(names, 3), "none")
}

// outcomeWords says why a rollback does not choose a revision.
var outcomeWords = map[rollout.Outcome]string{
	rollout.Unpromoted: "never promoted", rollout.Displaced: "rolled back by another tool", rollout.Failed: "failed",
	rollout.FailedCanary: "failed its canary", rollout.Aborted: "rolled back", rollout.RolledBack: "rolled back",
}

func (v reverter) listOutcomes(state rollout.State) string {
	var items []string
	for _, r := range v.converted {
		word := outcomeWords[state.EntryOf(r.Name).Outcome]
		switch {
		case r.Name == state.Stable:
			word = "serving"
		case !r.Ready:
			word = "not ready"
		}
		items = append(items, fmt.Sprintf("%s (%s)", r.Name, cmp.Or(word, "rejected, or not known to have served")))
	}
	return cmp.Or(diag.Abridge(items, mostRevisionsListed), "all gone")
}

// stay returns the step of a rollback that has nothing to do.
func (in *intent) stay(live kind.Root) *Step {
	step := idleStep(in.Key, in.ID, live)
	step.goal, step.SpecMatches = moveTraffic, true
	step.replan = func(live kind.Root) (*Step, *refusal) { return in.stay(live), nil }
	return step
}
