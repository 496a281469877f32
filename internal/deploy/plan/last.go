package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// This file plans rollback --last.

// HistoriesToRead returns the resources whose revisions a rollback of the last release still needs: first
// those whose release has no other time than its revision's, and then those that the last release has changed.
func HistoriesToRead(in Input) []addr.ID {
	last := lastRelease(in)
	var ids []addr.ID
	for _, r := range ownResources(in) {
		_, read := in.Live.Histories[r.ID]
		state := record.Of(in.Live.Get(r.ID)).Rollout
		latest := state.LastRelease()
		needsTime := latest.ID != "" && latest.Follows != "" && latest.Time.IsZero()
		isRevised := last.ID != "" && slices.ContainsFunc(state.EntriesOf(last.ID), func(e rollout.Entry) bool { return e.Follows != "" })
		if !read && (needsTime || isRevised) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// undoLastRelease moves each resource whose template the last release changed back to what served before it.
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
	if last.ID == "" {
		p.Diagnostics.Errorf("rollback", diag.Pos{}, "",
			`no release of this fleet is on record, as when an older runcue made it; name what to move back, as in "runcue rollback web"`)
		return p
	}
	isUndone := false
	for _, r := range ownResources(in) {
		if len(record.Of(in.Live.Get(r.ID)).Rollout.EntriesOf(last.ID)) > 0 {
			isUndone = p.undo(in, newReverter(in, r), last.ID) || isUndone
		}
	}
	leftovers, _ := newPlanner(in, nil).leftovers()
	for _, id := range leftovers {
		if len(record.Of(in.Live.Get(id)).Rollout.EntriesOf(last.ID)) > 0 {
			p.Left = append(p.Left, id.Name+" was in the release, but is not in this configuration, and stays")
		}
	}
	if !isUndone && !p.Diagnostics.HasErrors() {
		p.Diagnostics.Errorf("rollback", diag.Pos{}, "", `the last release has nothing that can be undone (%s). To go further back, `+
			`name what to move, as in "runcue rollback KEY"`, strings.Join(p.Left[:min(len(p.Left), mostRevisionsListed)], "; "))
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
// It reports whether the release is undone on the resource, by that step or by an earlier rollback.
func (p *Plan) undo(in Input, v reverter, release string) bool {
	leave := func(why string) { p.Left = append(p.Left, v.Key+" "+why) }
	live := in.Live.Get(v.ID)
	entries := v.stateOf(live).EntriesOf(release)
	created := slices.ContainsFunc(entries, func(e rollout.Entry) bool { return e.Created })
	if !created && slices.ContainsFunc(entries, func(e rollout.Entry) bool { return e.Access }) {
		leave("keeps its access as the release left it")
	}
	entries = slices.DeleteFunc(entries, func(e rollout.Entry) bool { return !e.HasTemplate() })
	var step *Step
	var refused *refusal
	var stays string
	switch {
	case created:
		stays = "was created by the release, and stays"
	case v.isMigration(live):
		stays = "is a migration, so it keeps its template, and what it has run is not undone"
	case len(entries) == 0:
		stays = "got no new template from the release, and keeps its settings"
	case isAlreadyUndone(entries[0], live):
		leave("is already rolled back")
		return true
	case !v.Kind.HasRevisions():
		step, stays, refused = v.undoJob(live, release)
	default:
		step, stays, refused = v.undoRevision(live, entries[0], entries[len(entries)-1].Before)
	}
	switch {
	case refused != nil:
		p.refuse(v.Resource, refused)
	case stays != "":
		leave(stays)
	default:
		step.replan = unlessDeployedSince(live, step.replan)
		checkCallees(in, step)
		p.Steps = append(p.Steps, step)
	}
	return step != nil
}

func isAlreadyUndone(e rollout.Entry, live kind.Root) bool {
	wasLeft := e.Outcome == rollout.RolledBack || e.Outcome == rollout.Aborted || e.Outcome == rollout.Displaced
	return wasLeft && traffic.Serving(live).Split[e.Revision] == 0
}

// undoJob gives a job the images that it had before the release, or says why it stays.
func (v reverter) undoJob(live kind.Root, release string) (step *Step, stays string, refused *refusal) {
	state := record.Of(live).Rollout
	history := slices.DeleteFunc(slices.Clone(state.History), func(e rollout.Entry) bool { return !e.HasTemplate() })
	before := slices.IndexFunc(history, func(e rollout.Entry) bool { return e.ID != release && e.Outcome == rollout.Served })
	switch {
	case history[0].ID != release:
		return nil, "has been deployed since, and stays", nil
	case before < 0:
		return nil, "has no earlier images on record, and stays", nil
	case rollout.SameImages(history[before].Images, history[0].Images):
		return nil, "got no new image from the release, and keeps its settings", nil
	}
	step, refused = v.restoreImages(live, history[before].Images)
	return step, "", refused
}

// undoRevision moves the traffic from the release's revision to the split that served before it, or says why it stays.
func (v reverter) undoRevision(live kind.Root, made rollout.Entry, before traffic.Split) (step *Step, stays string, refused *refusal) {
	state, seen := v.stateOf(live), rollout.LiveOf(live)
	isCandidate := state.Candidate != nil && state.Deployed().ID == made.ID && !state.IsSuperseded(seen)
	if isCandidate && state.Percent(seen) == 0 && seen.Wanted.Split[traffic.Latest] == 0 && !state.RolledBack {
		before = seen.Wanted.Split // the release has moved no traffic yet
	} else if !isCandidate {
		stays = v.whyNotUndo(made, seen)
	}
	if stays = cmp.Or(stays, v.whyNotRestore(before, state, seen)); stays != "" {
		return nil, stays, nil
	}
	event := v.eventFor(before, live)
	event.Leaves = append([]string{made.Revision}, event.Leaves...)
	step, refused = v.reroute(event).plan(live)
	return step, "", refused
}

// whyNotUndo says why there is no traffic to take from the release's revision, or returns "".
func (v reverter) whyNotUndo(made rollout.Entry, seen rollout.Live) string {
	newest := slices.IndexFunc(v.converted, func(r rollout.Revision) bool {
		return readiness.OfRevision(v.named(r.Name)) != readiness.RevisionFailed
	})
	switch revision := v.named(made.Revision); {
	case made.Revision == "" && seen.Status == readiness.Reconciling:
		return "is about to get the release's revision; ask again once that exists"
	case revision == nil || made.Revision == made.Follows:
		return "has no revision from the release, and keeps its settings"
	case newest >= 0 && v.named(v.converted[newest].Name).GetCreateTime().AsTime().After(revision.GetCreateTime().AsTime()):
		later := v.converted[newest].Name
		return "has been deployed since, as " + later + " by " + cmp.Or(v.named(later).GetCreator(), "someone else") + ", and stays"
	case made.Outcome == rollout.FailedCanary && seen.Serving[made.Revision] == 0, readiness.OfRevision(revision) == readiness.RevisionFailed:
		return "does not serve the release, since " + made.Revision + " failed"
	case seen.Serving[made.Revision]+seen.Wanted.Split[made.Revision]+seen.Wanted.Split[traffic.Latest] == 0:
		return "does not serve the release's revision " + made.Revision
	}
	return ""
}

// whyNotRestore says why the traffic cannot go to the split, or returns "".
func (v reverter) whyNotRestore(split traffic.Split, state rollout.State, seen rollout.Live) string {
	if len(split) == 0 {
		return "served nothing before the release, and stays"
	}
	for _, name := range split.Revisions() {
		i := slices.IndexFunc(v.converted, func(r rollout.Revision) bool { return r.Name == name && r.Ready })
		switch {
		case i < 0:
			return "cannot go back, since " + name + " is gone or not ready"
		case state.IsRejected(v.converted[i], seen) && seen.Wanted.Split[name] < split[name]:
			return "cannot go back, since " + name + " has failed or was rolled back"
		}
	}
	return ""
}

// unlessDeployedSince makes a replan refuse a resource that another tool or release has given a revision since it was read.
func unlessDeployedSince(read kind.Root, replan planFunc) planFunc {
	return func(live kind.Root) (*Step, *refusal) {
		sameRelease := live.GetClient() == Client && record.Of(live).Rollout.LastRelease().ID == record.Of(read).Rollout.LastRelease().ID
		newRevision := traffic.Newest(live) != traffic.Newest(read) || readiness.Of(live) == readiness.Reconciling
		if kind.Exists(live) && live.GetGeneration() != read.GetGeneration() && newRevision && !sameRelease {
			return nil, refuse("changed", "it was deployed")
		}
		return replan(live)
	}
}
