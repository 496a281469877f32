package plan

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A draft is a step in the making.
type draft struct {
	*intent
	step  *Step
	scope meaning.Scope
	// live is the resource as it was read.
	live kind.Root
	// have is the spec of live, and want the one to write. Have's containers go by want's names.
	have, want kind.Root
	// liveNames holds what those containers are really called.
	liveNames map[string]string
	// was is the record as read, and now the one to write.
	was, now record.Record
	// kept holds the fields that stay as they are while they are undeclared.
	kept []keptField
	// tolerated holds differences that alone are no reason to write.
	tolerated fieldpath.Set
	// ungranted holds the unmanaged members that get their one grant.
	ungranted []string
	// pendingSchedules holds what must stay on record until the schedule steps are done.
	pendingSchedules map[schedule.ID]record.Schedule
	// standing is the canary on record, if there is one.
	standing *record.Canary
	// waiting names what is left out of the step until that is promoted.
	waiting []string
	// fault is what is known of the cause of a recorded rollback.
	fault            fault
	releasesRollback bool
}

func (in *intent) newDraft(live kind.Root, was record.Record) *draft {
	step := idleStep(in.Key, in.ID, live)
	step.DependsOn, step.ReferredURL = in.dependencies, in.referredURL
	step.replan, step.planRest = in.plan, in.planRest
	if !in.StandIn {
		step.ProjectNumber = in.Number
	}
	d := &draft{
		intent: in, step: step, scope: scopeOf(in.Address, live),
		live: live, have: meaning.Spec(live), want: meaning.Spec(in.Written), was: was, kept: in.keptFields(),
	}
	d.liveNames = meaning.Align(kind.WorkloadOf(d.have), kind.WorkloadOf(d.want))
	d.recordDeclarations()
	d.standing = record.CanaryOf(live)
	if d.standing != nil {
		d.was.Canary, d.now.Canary = d.standing, d.standing
	}
	return d
}

func (d *draft) create() {
	meaning.SettleCPUIdle(d.want, d.Zeros)
	meaning.Complete(kind.WorkloadOf(d.want))
	d.step.Action, d.step.NewRevision = Create, d.Kind.HasRevisions()
	d.step.after = d.want
	d.step.Changes = describe(d.Kind, meaning.Contents(d.want))
	d.planSchedules()
	d.planAccess()
	d.planRun()
	d.describeMarks()
	d.warnIfPublic()
	d.warnOfManagedImages()
	d.warnOfNoTraffic()
	d.holdBack(nil)
	d.step.Write = d.createWrite()
}

func (d *draft) update() {
	d.merge()
	if d.promotion != nil {
		d.withholdAllButGates()
	} else {
		d.mergeFailedCanary()
	}
	diffs := d.mergeTraffic(meaning.Diff(d.have, d.want, d.scope))
	d.step.after = d.want
	significant := without(diffs, d.tolerated)
	s := d.situation(significant)
	revision := s.revision()
	if revision == noRevision {
		diffs = significant
	}
	d.step.NewRevision = revision != noRevision && d.Kind.HasRevisions()
	d.planCanary()
	diffs = d.withholdOpening(diffs)
	d.step.Changes = describe(d.Kind, diffs)
	d.planSchedules()
	d.planAccess()
	d.planRun()

	s.anything, s.marks, s.run, s.aim = len(d.step.Changes) > 0, d.changesMarks(), d.step.Run, d.step.Aim()
	d.step.Action = s.action()
	if d.promotion != nil && s.aim.Moves() {
		d.step.Action = Update
	}
	if s.marks {
		d.describeMarks()
	}
	d.warn(diffs, revision)

	diffs = d.holdBack(diffs)
	d.routeCanary()
	d.step.SpecMatches = len(diffs) == 0 && !d.changesMarks()
	switch {
	case revision != noRevision:
		d.step.Write = d.fullUpdate(revision)
	case !d.step.SpecMatches:
		d.step.Write = d.maskedUpdate(diffs)
	}
}

// situation fills in what decides whether a revision is made.
func (d *draft) situation(diffs []meaning.Difference) situation {
	s := situation{
		state: readiness.Of(d.live), force: d.opts.Force && d.Kind.HasRevisions() && d.step.Aim() != StaysFailed,
		template: touches(diffs, meaning.TemplatePath), traffic: touches(diffs, d.Kind.SplitPath()),
	}
	if s.state.Failed() && !d.retriesRollout() {
		s.state = readiness.Ready
	}
	return s
}

// touches reports whether any difference lies at or under the path.
func touches(diffs []meaning.Difference, path fieldpath.Path) bool {
	return slices.ContainsFunc(diffs, func(x meaning.Difference) bool { return path.Covers(x.Path) })
}

// without returns the differences that lie under none of the paths.
func without(diffs []meaning.Difference, paths fieldpath.Set) []meaning.Difference {
	return slices.DeleteFunc(slices.Clone(diffs), func(x meaning.Difference) bool { return paths.Covers(x.Path) })
}
