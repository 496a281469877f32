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

// HistoriesToRead returns the resources whose revisions a rollback of the last release still needs: first
// those whose release has no other time than its revision's, and then those that the last release has changed.
func HistoriesToRead(in Input) []addr.ID {
	last := lastRelease(in)
	var ids []addr.ID
	for _, r := range ownResources(in) {
		_, read := in.Live.Histories[r.ID]
		release := record.ReleaseOf(in.Live.Get(r.ID))
		if !read && release != nil && release.Follows != "" && (release.Time.IsZero() || release.ID == last.ID) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// undoLastRelease moves each resource that the last release gave a revision back to what served before it.
func undoLastRelease(in Input) *Plan {
	p := &Plan{FleetName: in.Fleet.Name, Locations: PruneLocations(in.Fleet, nil)}
	for _, r := range ownResources(in) {
		if _, err := record.Read(in.Live.Get(r.ID)); err != nil { // it may hold the last release
			p.refuse(r, refuse("newer-record", "%v", err))
		}
	}
	last := lastRelease(in)
	if p.Diagnostics.HasErrors() {
		return p
	}
	if last == nil {
		p.Diagnostics.Errorf("rollback", diag.Pos{}, "",
			`no release of this fleet is on record, as when an older runcue made it; name what to move back, as in "runcue rollback web"`)
		return p
	}
	for _, r := range ownResources(in) {
		if release := record.Of(in.Live.Get(r.ID)).Release; release != nil && release.ID == last.ID {
			p.undo(in, r, release)
		}
	}
	leftovers, _ := newPlanner(in, nil).leftovers()
	for _, id := range leftovers {
		if release := record.Of(in.Live.Get(id)).Release; release != nil && release.ID == last.ID {
			p.Left = append(p.Left, id.Name+" was in the release, but is not in this configuration, and stays")
		}
	}
	p.Steps, p.Deploys = orderCallersFirst(p.Steps, in.Fleet.Keys(), dependenciesOf(in))
	return p
}

// dependenciesOf gives the keys that each resource depends on, in the configuration or by a URL
// that it holds now. The configuration alone says little of a resource that does not compile.
func dependenciesOf(in Input) map[string][]string {
	dependencies, keyOf := map[string][]string{}, map[addr.ID]string{}
	for _, r := range in.Fleet.Resources {
		dependencies[r.Key], keyOf[r.ID] = slices.Clone(in.Graph.DependsOn(r.Key)), r.Key
	}
	usage := UsageOf(in.Fleet, in.Live)
	for _, r := range in.Fleet.Resources {
		for _, who := range usage.of(in.Live.Get(r.ID)) {
			if caller, declared := keyOf[who.resource]; declared {
				dependencies[caller] = append(dependencies[caller], r.Key)
			}
		}
	}
	return dependencies
}

// undo adds the step that takes one resource back, and says what of the release stays on it.
func (p *Plan) undo(in Input, r *fleet.Resource, release *record.Release) {
	leave := func(why string) { p.Left = append(p.Left, r.Key+" "+why) }
	live, intent := in.Live.Get(r.ID), rollbackIntent(in, r)
	if release.Access && !release.Created {
		leave("keeps its access as the release left it")
	}
	goBack := intent.reroute
	if release.Follows != "" && Promotable(live) && !record.CanaryOf(live).Overtaken(live) {
		goBack = intent.abandonCanary
	} else if why := whyNotUndo(release, live, intent.revisions); why != "" {
		leave(why)
		return
	}
	step, refused := goBack(live, release.Before)
	if refused != nil {
		p.refuse(r, refused)
		return
	}
	step.replan = unlessDeployedSince(live, step.replan)
	warnOfLostCallees(in, step)
	p.Steps = append(p.Steps, step)
}

// unlessDeployedSince makes a replan refuse a resource that another tool or release has given a revision since it was read.
func unlessDeployedSince(read kind.Root, replan planFunc) planFunc {
	return func(live kind.Root) (*Step, *refusal) {
		mark := record.Of(live).Release
		sameRelease := live.GetClient() == Client && mark != nil && mark.ID == record.Of(read).Release.ID
		newRevision := traffic.Newest(live) != traffic.Newest(read) || readiness.Of(live) == readiness.Reconciling
		if kind.Exists(live) && live.GetGeneration() != read.GetGeneration() && newRevision && !sameRelease {
			return nil, refuse("changed", "it was deployed")
		}
		return replan(live)
	}
}

// whyNotUndo says why a resource of the release is left as it is, or returns "".
func whyNotUndo(release *record.Release, live kind.Root, revisions map[string]*runpb.Revision) string {
	made := addr.ShortName(madeBy(release, revisions).GetName())
	before := release.Before.Revisions()
	gone := slices.IndexFunc(before, func(name string) bool { return readiness.OfRevision(revisions[name]) != readiness.Ready })
	switch newest := readyOrStarting(revisions); {
	case release.Created:
		return "was created by the release, and stays"
	case !kind.Of(live).HasRevisions():
		return "is a job, so it keeps its template, and what it has run is not undone"
	case release.Follows != "" && revisions[release.Follows] == nil:
		return "cannot go back, since " + release.Follows + " is gone"
	case release.Follows != "" && made == "" && readiness.Of(live) == readiness.Reconciling:
		return "is about to get the release's revision; ask again once that exists"
	case made == "":
		return "got no revision from the release, and keeps its settings"
	case newest != "" && revisions[newest].GetCreateTime().AsTime().After(revisions[made].GetCreateTime().AsTime()):
		return "has been deployed since, as " + newest + " by " + cmp.Or(revisions[newest].GetCreator(), "someone else") + ", and stays"
	case len(before) == 0:
		return "served nothing before the release, and stays"
	case gone >= 0:
		return "cannot go back, since " + before[gone] + " is gone or not ready"
	case readiness.OfRevision(revisions[made]) == readiness.RevisionFailed:
		return "never served the release, since " + made + " failed"
	case traffic.Serving(live).Split[made]+traffic.Wanted(live).Split[made]+traffic.Wanted(live).Split[traffic.Latest] == 0:
		return "does not serve the release's revision " + made
	}
	return ""
}

// readyOrStarting returns the name of the newest revision that has not failed, or "".
func readyOrStarting(revisions map[string]*runpb.Revision) string {
	for _, revision := range newestFirst(slices.Collect(maps.Values(revisions))) {
		if readiness.OfRevision(revision) != readiness.RevisionFailed {
			return addr.ShortName(revision.GetName())
		}
	}
	return ""
}
