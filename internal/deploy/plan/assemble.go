package plan

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file turns the decisions of the parts into a step and its write.

func (in *intent) newStep(live kind.Root) *Step {
	r := in.config
	step := IdleStep(r.Key, r.ID, live)
	step.DependsOn, step.Planners = in.Graph.DependsOn(r.Key), Planners{Again: in.again, SecondWrite: in.secondWrite}
	if !r.NumberIsPlaceholder {
		step.Spec.ProjectNumber = r.Number
	}
	if !r.NumberIsPlaceholder && len(in.Graph.Referrers(r.Key)) > 0 {
		step.Spec.ReferredURL = r.URL()
	}
	return step
}

func (in *intent) assemble(p parts) *Step {
	r, step := p.resource, in.newStep(p.resource.Live)
	step.WritesTemplate = p.writesTemplate()
	step.NewRevision = step.WritesTemplate && r.Kind.HasRevisions()
	step.KeptImage = p.wanted.KeptImage(r)
	step.Spec.After, step.Rollout, step.Access, step.Attachments = p.after, p.rollout.Plan, p.access.Plan, p.attachments.Plan
	shown := slices.Concat(p.diffs, p.trafficDiff(p.rollout.Shown))
	step.Changes = slices.Concat(merge.Describe(r.Kind, slices.Concat(shown, p.attachments.Diffs)), p.access.Changes)
	step.Spec.RevertsOthers = merge.RevertsOutsideChange(r, shown)
	step.Spec.URLIsDeferred = step.Spec.ReferredURL != "" && slices.Contains(p.deferred, "defaultUriDisabled")
	step.Notes = p.rollout.Notes

	final := p.wanted.Record
	final.Rollout, final.Grants, final.Attachments = p.rollout.State, p.access.Recorded, p.attachments.Recorded
	if p.run != nil {
		final.Run, step.Run, step.Notes = &p.run.State, p.run.Due, append(step.Notes, p.run.Notes...)
	}
	changesMetadata := in.changesMetadata(r, final)
	if changesMetadata {
		step.Spec.Metadata = in.Fleet.Name + " " + final.Declarations()
		step.Notes = append(step.Notes, in.metadataNotes(r, final, step.Changes)...)
	}
	step.Action = in.chooseAction(p, step, changesMetadata)
	if step.Action == Adopt && r.Record.Origin == record.Intact && snapshot.FleetOf(r.Live) == in.Fleet.Name {
		step.Notes = slices.Insert(step.Notes, 0, recordNote(r.Record, final))
	}
	step.Warnings = in.warnings(p, step, final)
	in.addWrite(step, p, final)
	return step
}

// trafficDiff returns the difference between the live traffic and the routing.
func (p parts) trafficDiff(routing traffic.Routing) []meaning.Difference {
	if r := p.resource; r.Exists() && r.Kind.HasRevisions() && !routing.Equal(r.Seen.Wanted) {
		return meaning.DiffTraffic(r.Kind, traffic.TargetsOf(r.Spec), routing.Targets())
	}
	return nil
}

// changesMetadata reports whether the record or the fleet's label must be written.
func (in *intent) changesMetadata(r snapshot.Resource, wanted record.Record) bool {
	return wanted.NeedsWriteOver(r.Record) || snapshot.FleetOf(r.Live) != in.Fleet.Name
}

func (in *intent) chooseAction(p parts, step *Step, changesMetadata bool) Action {
	switch {
	case p.isCreate:
		return Create
	case in.promotion != nil && step.Rollout.Moves():
		return Update
	}
	s := p.situation
	s.anything, s.metadata, s.run, s.rollout = len(step.Changes) > 0, changesMetadata, step.Run, step.Rollout.Action
	return s.action()
}

// addWrite sets the step's write. Cloud Run stores a write even if its rollout fails, so changes that are safe only after
// a successful rollout are left for a second write. If apply stops between the two writes, the next plan shows the rest.
func (in *intent) addWrite(step *Step, p parts, final record.Record) {
	r, t := p.resource, p.template
	t.wanted.Record, t.diffs = final, slices.Concat(t.diffs, p.trafficDiff(p.rollout.Routing))
	t.wanted.Record.Grants = final.With(p.access.Unconfirmed)
	if !in.isSecondWrite {
		widened := wideningToDefer(step, r, t)
		t = t.deferring(r, widened...)
		t.wanted.Record.Ungranted, t.wanted.Record.Attachments = p.access.Unmanaged, p.attachments.Pending
		step.Spec.NeedsSecondWrite = len(widened)+len(p.access.Unmanaged) > 0 || p.attachments.NeedsSecondWrite
	}
	changesMetadata, joinsRelease := in.changesMetadata(r, t.wanted.Record), in.joinsRelease(step)
	withRelease := func(stored record.Record) record.Record {
		if joinsRelease {
			changesAccess := slices.ContainsFunc(step.Changes, func(c change.Change) bool { return c.Impact == change.Access })
			stored.Rollout = stored.Rollout.WithRelease(in.release, changesAccess, r.Seen)
		}
		return stored
	}
	request := merge.Request{
		Resource: r, Spec: t.wanted.Spec, Final: p.after, Record: withRelease(t.wanted.Record), Fleet: in.Fleet.Name, Version: in.Version,
	}
	step.Spec.Matches = len(t.diffs) == 0 && !changesMetadata
	switch {
	case t.isCreate:
		step.Spec.Write = request.Create()
	case t.writesTemplate():
		step.Spec.Write = request.FullUpdate(t.situation.revision() == forcedRevision)
	case !step.Spec.Matches:
		step.Spec.Write = request.MaskedUpdate(t.diffs, changesMetadata || joinsRelease)
	case joinsRelease && in.needsHistoryWrite(step, r.Record):
		step.Spec.Write, step.Spec.OnlyHistory = merge.RecordUpdate(r.ID, r.Live, withRelease(r.Record), in.Version), true
	}
}

// wideningToDefer returns the access settings that the first write must not widen. Widening is deferred if the old revision
// may keep serving, or if a member that is to be revoked still has access at the time of the first write.
func wideningToDefer(step *Step, r snapshot.Resource, t template) fieldpath.Set {
	rollsOut := step.NewRevision || step.Rollout.Moves() || meaning.Touches(t.diffs, r.Kind.SplitPath())
	revokesLater := len(step.Access.Revocations(access.WithGrants, access.AfterAttachments)) > 0
	if r.Exists() && (rollsOut || revokesLater) {
		return iam.Widened(r.Spec, t.wanted.Spec)
	}
	return nil
}

// joinsRelease reports whether the step's write gets an entry in the resource's history.
func (in *intent) joinsRelease(step *Step) bool {
	return in.release.ID != "" && !in.isSecondWrite && (step.isPartOfRelease() || in.storesRelease)
}

// needsHistoryWrite reports whether a step that has no write needs an extra write to record its release. That happens, for example,
// when the step changes only IAM or an attachment. A canary needs no extra write, because its traffic updates record the release.
func (in *intent) needsHistoryWrite(step *Step, stored record.Record) bool {
	return step.Action != Retry && !step.Rollout.Moves() && stored.Rollout.LastRelease().ID != in.release.ID
}
