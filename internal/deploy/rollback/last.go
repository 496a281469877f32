package rollback

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// This file plans rollback --last.

// RevisionsToRead returns the resources whose revisions must still be read to undo the last release. They are the resources that got
// a new revision in that release, and the resources whose own last release can only be dated by its revision.
// Call it again after reading them, until it returns none.
func RevisionsToRead(in plan.Input) []addr.ID {
	last := in.LastRelease()
	var ids []addr.ID
	for _, r := range in.Owned() {
		_, read := in.Live.AllRevisions[r.ID]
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
func undoLastRelease(in plan.Input) *plan.Plan {
	p := &plan.Plan{FleetName: in.Fleet.Name, Locations: in.Fleet.Locations(nil)}
	for _, r := range in.Owned() {
		if _, err := record.Read(in.Live.Get(r.ID)); err != nil { // it may hold the last release
			p.Refuse(r, diag.Refuse("newer-record", "%v", err))
		}
	}
	last := in.LastRelease()
	if p.Diagnostics.HasErrors() {
		return p
	}
	if last.ID == "" {
		p.Diagnostics.Errorf("rollback", diag.Pos{}, "",
			`no release of this fleet is on record, as when an older runcue made it; name what to move back, as in "runcue rollback web"`)
		return p
	}
	p.Undoes = last.Release
	isUndone := false
	for _, r := range in.Owned() {
		if len(record.Of(in.Live.Get(r.ID)).Rollout.EntriesOf(last.ID)) > 0 {
			isUndone = undo(p, in, newSubject(in, r), last.ID) || isUndone
		}
	}
	for _, id := range in.Orphans() {
		if len(record.Of(in.Live.Get(id)).Rollout.EntriesOf(last.ID)) > 0 {
			p.Omissions = append(p.Omissions, id.Name+" was in the release, but is not in this configuration, and stays")
		}
	}
	if !isUndone && !p.Diagnostics.HasErrors() {
		p.Diagnostics.Errorf("rollback", diag.Pos{}, "", `the last release has nothing that can be undone (%s). To go further back, `+
			`name what to move, as in "runcue rollback KEY"`, strings.Join(p.Omissions[:min(len(p.Omissions), mostListed)], "; "))
	}
	calls := newCallChecker(in)
	for _, step := range p.Steps {
		calls.check(step)
	}
	p.Steps, p.Deploys = orderCallersFirst(p.Steps, in)
	return p
}

// undo adds the step that rolls one resource back, and lists in p.Omissions the parts of the release that stay in effect on it.
// It reports whether the release is undone on the resource, by that step or by an earlier rollback.
func undo(p *plan.Plan, in plan.Input, s subject, release string) bool {
	leave := func(why string) { p.Omissions = append(p.Omissions, s.Key+" "+why) }
	live := in.Live.Get(s.ID)
	entries := s.stateOf(live).EntriesOf(release)
	created := slices.ContainsFunc(entries, func(e rollout.Entry) bool { return e.Created })
	if !created && slices.ContainsFunc(entries, func(e rollout.Entry) bool { return e.Access }) {
		leave("keeps its access as the release left it")
	}
	entries = slices.DeleteFunc(entries, func(e rollout.Entry) bool { return !e.HasTemplate() })
	var step *plan.Step
	var err error
	var stays string
	switch {
	case created:
		stays = "was created by the release, and stays"
	case s.RunOn == fleet.OnCreate:
		stays = "runs only once, so it keeps its template"
	case s.isMigration(live):
		stays = "is a migration, so it keeps its template, and what it has run is not undone"
	case len(entries) == 0:
		stays = "got no new template from the release, and keeps its settings"
	case isAlreadyUndone(entries[0], live):
		leave("is already rolled back")
		return true
	case !s.Kind.HasRevisions():
		step, stays, err = s.undoJob(live, release)
	default:
		step, stays, err = s.undoRevision(live, entries[0], entries[len(entries)-1].Before)
	}
	switch {
	case err != nil:
		p.Refuse(s.Resource, err)
	case stays != "":
		leave(stays)
	default:
		step.Planners.Again = unlessDeployedSince(live, step.Planners.Again)
		p.Steps = append(p.Steps, step)
	}
	return step != nil
}

func isAlreadyUndone(e rollout.Entry, live kind.Root) bool {
	wasLeft := e.Outcome == rollout.RolledBack || e.Outcome == rollout.Aborted || e.Outcome == rollout.Displaced
	return wasLeft && traffic.Serving(live).Split[e.Revision] == 0
}

// undoJob returns the step that restores the images that a job had before the release. If it cannot, stays says why.
func (s subject) undoJob(live kind.Root, release string) (step *plan.Step, stays string, err error) {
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
	step, err = s.restoreImages(live, history[before].Images)
	return step, "", err
}

// undoRevision returns the step that moves the traffic from the release's revision back to the earlier split. If it cannot, stays says why.
func (s subject) undoRevision(live kind.Root, made rollout.Entry, before traffic.Split) (step *plan.Step, stays string, err error) {
	state, seen := s.stateOf(live), rollout.LiveOf(live)
	isCandidate := state.Candidate != nil && state.Deployed().ID == made.ID && !state.IsSuperseded(seen)
	if isCandidate && state.Percent(seen) == 0 && seen.Wanted.Split[traffic.Latest] == 0 && !state.RolledBack {
		before = seen.Wanted.Split // the release has moved no traffic yet
	} else if !isCandidate {
		stays = s.whyNotUndo(made, seen)
	}
	if stays = cmp.Or(stays, s.whyNotRestore(before, state, seen)); stays != "" {
		return nil, stays, nil
	}
	event := s.eventFor(before, live)
	event.Leaves = append([]string{made.Revision}, event.Leaves...)
	step, err = s.reroute(event).plan(live)
	return step, "", err
}

// whyNotUndo says why there is no traffic to take from the release's revision, or returns "".
func (s subject) whyNotUndo(made rollout.Entry, seen rollout.Live) string {
	newest := slices.IndexFunc(s.converted, func(r rollout.Revision) bool {
		return readiness.OfRevision(s.revision(r.Name)) != readiness.RevisionFailed
	})
	switch revision := s.revision(made.Revision); {
	case made.Revision == "" && seen.Status == readiness.Reconciling:
		return "is about to get the release's revision; ask again once that exists"
	case revision == nil || made.Revision == made.Follows:
		return "has no revision from the release, and keeps its settings"
	case newest >= 0 && s.revision(s.converted[newest].Name).GetCreateTime().AsTime().After(revision.GetCreateTime().AsTime()):
		later := s.converted[newest].Name
		return "has been deployed since, as " + later + " by " + cmp.Or(s.revision(later).GetCreator(), "someone else") + ", and stays"
	case made.Outcome == rollout.FailedCanary && seen.Serving[made.Revision] == 0, readiness.OfRevision(revision) == readiness.RevisionFailed:
		return "does not serve the release, since " + made.Revision + " failed"
	case seen.Serving[made.Revision]+seen.Wanted.Split[made.Revision]+seen.Wanted.Split[traffic.Latest] == 0:
		return "does not serve the release's revision " + made.Revision
	}
	return ""
}

// whyNotRestore says why the traffic cannot go to the split, or returns "".
func (s subject) whyNotRestore(split traffic.Split, state rollout.State, seen rollout.Live) string {
	if len(split) == 0 {
		return "served nothing before the release, and stays"
	}
	for _, name := range split.Revisions() {
		i := slices.IndexFunc(s.converted, func(r rollout.Revision) bool { return r.Name == name && r.Ready })
		switch {
		case i < 0:
			return "cannot go back, since " + name + " is gone or not ready"
		case state.IsRejected(s.converted[i], seen) && seen.Wanted.Split[name] < split[name]:
			return "cannot go back, since " + name + " has failed or was rolled back"
		}
	}
	return ""
}

// unlessDeployedSince wraps a planner so that it fails if another tool or release has created a revision since the resource was read.
func unlessDeployedSince(read kind.Root, replan plan.Planner) plan.Planner {
	return func(live kind.Root) (*plan.Step, error) {
		sameRelease := live.GetClient() == snapshot.Client && record.Of(live).Rollout.LastRelease().ID == record.Of(read).Rollout.LastRelease().ID
		newRevision := traffic.Newest(live) != traffic.Newest(read) || readiness.Of(live) == readiness.Reconciling
		if kind.Exists(live) && live.GetGeneration() != read.GetGeneration() && newRevision && !sameRelease {
			return nil, errors.New("it was deployed")
		}
		return replan(live)
	}
}
