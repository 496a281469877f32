package plan

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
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
	// waiting names what is left out of the step until its revision is promoted.
	waiting []string

	// seen is the live resource as package rollout takes it.
	seen rollout.Live
	// allowed is the rollout state as read, without the rejections that --allow-rejected lifts.
	allowed rollout.State
	// newestRejected is set if the live template is that of a rejected revision.
	newestRejected bool
	// fromStable holds the unmanaged values that come from the stable revision, and differ from the live template.
	fromStable fieldpath.Set
	// stableIsCurrent is set if an older revision serves, and differs from the live template only in unmanaged values.
	stableIsCurrent bool
	// skippedImages holds the images that want has taken from a skipped run.
	skippedImages []rollout.Image
	// blockedBy explains the rejection that keeps the template from being written, if there is one.
	blockedBy string
	refusal   *refusal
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
	d.seen = rollout.LiveOf(live)
	d.explainRejections()
	d.newestRejected = d.newestIsRejected()
	return d
}

func (d *draft) create() {
	meaning.SettleCPUIdle(d.want, d.Zeros)
	meaning.Complete(kind.WorkloadOf(d.want))
	d.step.Action, d.step.NewRevision = Create, d.Kind.HasRevisions()
	d.step.after = d.want
	d.now.Rollout, _, _ = rollout.Next(d.allowed, d.seen, d.event(true)) // an apply fits any state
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
	}
	s, diffs := d.planTemplate()
	revision := s.revision()
	d.step.NewRevision = revision != noRevision && d.Kind.HasRevisions()
	d.planRollout(revision != noRevision)
	diffs = d.withholdOpening(d.withTrafficDiff(diffs))
	d.finishRollout()
	d.step.Changes = describe(d.Kind, d.shown(diffs))
	d.planSchedules()
	d.planAccess()
	d.planRun()
	s.anything, s.marks, s.run, s.rollout = len(d.step.Changes) > 0, d.changesMarks(), d.step.Run, d.step.Rollout.Action
	d.step.Action = s.action()
	if d.promotion != nil && s.rollout.Moves() {
		d.step.Action = Update
	}
	if s.marks {
		d.describeMarks()
	}
	d.warn(d.shown(diffs), revision)
	diffs = d.holdBack(diffs)
	d.step.sent = traffic.Wanted(d.want).Split
	d.step.SpecMatches = len(diffs) == 0 && !d.changesMarks()
	switch {
	case revision != noRevision:
		d.step.Write = d.fullUpdate(revision)
	case !d.step.SpecMatches:
		d.step.Write = d.maskedUpdate(diffs)
	case d.owesHistory():
		d.step.Write, d.step.OnlyHistory = recordUpdateOf(d.ID, d.live, d.withRelease(d.was), d.opts.Version), true
	}
}

// planTemplate decides whether the template is written. It returns that decision, and the differences apart from the traffic.
func (d *draft) planTemplate() (situation, []meaning.Difference) {
	traffic.SetTargets(d.want, traffic.TargetsOf(d.have))
	diffs := meaning.Diff(d.have, d.want, d.scope)
	s := situation{
		state: d.seen.Status, force: d.opts.Force && d.Kind.HasRevisions(),
		template: touches(without(diffs, d.tolerated), meaning.TemplatePath), traffic: d.changesTraffic(),
	}
	if d.promotion != nil || d.was.Rollout.Tag != "" && d.was.Rollout.Candidate != nil {
		s.state = readiness.Ready // a canary that fails to start is taken back, and not retried
	}
	if d.promotion == nil {
		lifted := d.checkRejections(s.revision() != noRevision || d.seen.Status.Failed())
		s.force = s.force || lifted && !s.template && d.Kind.HasRevisions()
		s.force = s.force || d.blockedBy == "" && s.revision() == noRevision && d.compareWithStable()
		d.blockMigrationOfRejectedImage()
	}
	if d.blockedBy != "" {
		d.withhold(meaning.TemplatePath)
		if d.Kind.HasRevisions() {
			d.withhold(d.Kind.SplitPath())
		}
		return situation{state: readiness.Ready}, without(diffs, fieldpath.Set{meaning.TemplatePath})
	}
	if s.revision() == noRevision {
		diffs = without(diffs, d.tolerated)
	}
	return s, diffs
}

// touches reports whether any difference lies at or under the path.
func touches(diffs []meaning.Difference, path fieldpath.Path) bool {
	return slices.ContainsFunc(diffs, func(x meaning.Difference) bool { return path.Covers(x.Path) })
}

// without returns the differences that lie under none of the paths.
func without(diffs []meaning.Difference, paths fieldpath.Set) []meaning.Difference {
	return slices.DeleteFunc(slices.Clone(diffs), func(x meaning.Difference) bool { return paths.Covers(x.Path) })
}
