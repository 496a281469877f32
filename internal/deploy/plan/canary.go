package plan

import (
	"cmp"
	"fmt"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
)

// This file decides what a step does about a canary. canary_start.go plans the write that
// starts one, canary_move.go each later write, and withhold.go what must wait for its promotion.

// A Canary is the way of a revision that does not get its traffic at once.
type Canary struct {
	// Spec has only the Steps that are still to be judged, and a CheckPath only if the check is still to be made.
	canary.Spec
	Aim Aim
	// Percent is the share that ToPercent asks for.
	Percent int32
	// Reason says why a canary that StaysFailed has failed.
	Reason string
}

// An Aim is how far a step takes its canary.
type Aim int

// The aims. A step without a Canary has the first.
const (
	NoCanary    Aim = iota
	ToPromotion     // through the check and the steps, to all the traffic
	ToHold          // through the check, and no further, as the user has asked
	BehindHold      // the same, but unasked: the service was held already
	ToPercent       // to a share that the user has named, with no verdict
	StaysHeld
	StaysFailed
)

// Aim returns that of the step's canary.
func (s *Step) Aim() Aim {
	if s.Canary == nil {
		return NoCanary
	}
	return s.Canary.Aim
}

// Moves reports whether the aim takes the canary anywhere.
func (a Aim) Moves() bool { return a != NoCanary && a != StaysHeld && a != StaysFailed }

// Holds reports whether the aim leaves the canary held by hand.
func (a Aim) Holds() bool { return a == ToHold || a == BehindHold || a == StaysHeld }

// Promotes reports whether the canary has all the traffic once its aim is reached.
func (c *Canary) Promotes() bool {
	return c != nil && (c.Aim == ToPromotion || c.Aim == ToPercent && c.Percent == 100)
}

// Judges reports whether the canary, which may be nil, has a verdict ahead that rests on metrics.
func (c *Canary) Judges() bool { return c != nil && len(c.Steps) > 0 && c.ReadsMetrics() }

// spec returns what the service declares. Without that, or with --skip-canary, there is nothing to check or to judge.
func (d *draft) spec() canary.Spec {
	spec := canary.Default()
	switch {
	case d.Canary != nil && !d.opts.SkipCanary:
		spec = *d.Canary
	case d.Canary != nil:
		spec.Tag = d.Canary.Tag
	case d.standing != nil:
		spec.Tag = d.standing.Tag
	}
	return spec
}

// mergeFailedCanary keeps what has failed from being tried again.
func (d *draft) mergeFailedCanary() {
	if d.standing == nil || d.standing.State != record.Failed {
		return
	}
	changed := touches(without(meaning.Diff(d.have, d.want, d.scope), d.tolerated), meaning.TemplatePath)
	repeats := record.TemplateDigest(d.want, d.scope) == d.standing.Template || !changed && !d.standing.Overtaken(d.live)
	images := d.failedUnmanagedImages()
	switch unmanaged := len(images) > 0 && !slices.ContainsFunc(images, d.isChosenImage); {
	case unmanaged && (changed || d.opts.Force || readiness.Of(d.live).Failed()):
		d.replaceFailedImages(images)
	case unmanaged:
		d.step.warnf("its image has failed its canary (%s), so %s serves until --image names another", d.standing.Reason, d.standing.Stable)
	case !repeats && !changed && !d.opts.Force:
		d.step.warnf("%s serves, since a canary has failed; --force --only %s starts another", d.standing.Stable, d.Key)
	case repeats && !d.opts.RetryFailed:
		d.step.Canary = &Canary{Aim: StaysFailed, Reason: fmt.Sprintf("this template has failed its canary (%s), and is not tried again; "+
			"change it, or pass --force --only %s", d.standing.Reason, d.Key)}
		d.step.warnf("%s", d.step.Canary.Reason)
		d.withhold(meaning.TemplatePath, d.Kind.SplitPath())
	}
}

// failedUnmanagedImages returns the paths of the images in which the failed revision differs
// from the stable one, if they are unmanaged, and it differs in nothing else.
func (d *draft) failedUnmanagedImages() []fieldpath.Path {
	f := faultOf(d.standing.Stable, []string{d.standing.Revision}, d.revisions, d.want, d.scope)
	managed := func(path fieldpath.Path) bool { return !d.Unmanaged.Covers(path) }
	if len(f.left) > 0 || slices.ContainsFunc(f.images, managed) || d.standing.Overtaken(d.live) {
		return nil
	}
	return f.images
}

// replaceFailedImages gives the new revision the stable revision's images at the paths.
func (d *draft) replaceFailedImages(paths []fieldpath.Path) {
	stable := meaning.SpecOfRevision(d.Kind, d.revisions[d.standing.Stable])
	meaning.Align(kind.WorkloadOf(stable), kind.WorkloadOf(d.want))
	for _, path := range paths {
		meaning.CopyPath(d.want, stable, path)
	}
	d.step.warnf("its image has failed its canary, so the new revision takes that of %s", d.standing.Stable)
}

// retriesRollout reports whether a failed rollout calls for a new revision. That of a canary is the canary's failure.
func (d *draft) retriesRollout() bool {
	return d.standing == nil || d.standing.State == record.Failed && d.step.Aim() != StaysFailed
}

// trafficUnderCanary returns the routing while a canary is on record: its split outranks
// the declared one. A rollback that the canary was to end stays on record too.
func (d *draft) trafficUnderCanary(diffs []meaning.Difference) traffic.Routing {
	if d.step.Aim() == StaysFailed || d.promotion != nil {
		d.now.CopyRollback(d.was)
		return traffic.Wanted(d.have)
	}
	routing := d.routing()
	if d.was.Pin == "" {
		return routing
	}
	d.now.CopyRollback(d.was)
	d.fault = faultOf(d.was.Pin, d.was.Left, d.revisions, d.want, d.scope)
	if touches(diffs, meaning.TemplatePath) && d.fixIn(diffs, releasing) == "" {
		routing.Split = traffic.AllTo(d.standing.Stable)
		delete(routing.Tags, d.standing.Tag)
		d.step.warnf("the canary of %s is over, since the template no longer has the fix for the rollback", d.standing.Revision)
		d.standing, d.now.Canary, d.step.Pinned = nil, nil, true
	}
	return routing
}

// planCanary starts a canary, or says what becomes of the one on record.
func (d *draft) planCanary() {
	switch c := d.standing; {
	case d.step.NewRevision:
		d.startCanary()
	case c == nil || c.State == record.Failed:
	case d.promotion != nil && d.promotion.Percent != nil:
		d.resumeCanary(ToPercent)
	case d.promotion != nil:
		d.resumeCanary(ToPromotion)
	case c.Overtaken(d.live):
		d.keepHeld(fmt.Sprintf(`someone has deployed since its canary began; "runcue rollback %s" goes back to %s, and `+
			`"runcue apply --force --only %[1]s" starts another`, d.Key, c.Stable))
	case c.State == record.Running && !d.opts.NoTraffic:
		d.resumeCanary(ToPromotion)
	case readiness.Of(d.live) == readiness.RevisionFailed: // it has yet to be taken back
		d.resumeCanary(ToHold)
	case d.isShortOfItsHold():
		d.recordHold()
		d.resumeCanary(ToHold)
	default:
		d.recordHold()
		d.keepHeld(fmt.Sprintf(`%s is held at %d%%; "runcue promote %s" goes on, and "runcue rollback %[3]s" goes back`,
			cmp.Or(c.Revision, "its new revision"), c.Percent(d.live), d.Key))
	}
}

// isShortOfItsHold reports whether a canary that is to be held at 0% has yet to pass its check, or to get the tag on its
// revision by name. Until then the tag's URL may lead to the old code. A tag that is gone comes back only if the user asks for a hold.
func (d *draft) isShortOfItsHold() bool {
	c := d.standing
	target, tagged := traffic.Wanted(d.have).Tags[c.Tag]
	switch {
	case c.Percent(d.live) > 0 || c.Moved(d.live):
		return false
	case !tagged:
		return d.opts.NoTraffic
	}
	return target == traffic.Latest || c.Unchecked && d.spec().CheckPath != ""
}

func (d *draft) recordHold() {
	held := *d.standing
	held.State = record.Held
	d.now.Canary = &held
}

func (d *draft) keepHeld(warning string) {
	d.step.Canary = &Canary{Aim: StaysHeld}
	d.step.warnf("%s", warning)
}

// resumeCanary plans the rest of the canary on record. The share that it has is judged again, unless a person chose that freely.
func (d *draft) resumeCanary(aim Aim) {
	c := &Canary{Spec: d.spec(), Aim: aim}
	c.Tag = d.standing.Tag
	percent := d.standing.Percent(d.live)
	isStep := slices.Contains(c.Steps, percent) || d.standing.State == record.Running && len(c.Steps) > 0
	c.Steps = slices.DeleteFunc(slices.Clone(c.Steps), func(step int32) bool { return step <= percent })
	if isStep && percent > 0 && percent < 100 {
		c.Steps = slices.Insert(c.Steps, 0, percent)
	}
	if aim == ToPercent && c.CheckPath != "" && d.standing.Unchecked {
		d.step.warnf("it is not known to have passed its check, and --percent makes none")
	}
	if percent > 0 || aim == ToPercent {
		c.CheckPath = ""
	}
	if aim != ToPromotion {
		c.Steps = nil
	}
	if aim == ToPercent {
		c.Percent = *d.promotion.Percent
	}
	d.step.Canary = c
	d.step.Notes = append(d.step.Notes, fmt.Sprintf("%s has %d%% of the traffic", cmp.Or(d.standing.Revision, "its new revision"), percent))
}

// canaryRefusal says why the step's canary cannot work, if that can be told beforehand.
func (d *draft) canaryRefusal() *refusal {
	c := d.step.Canary
	if d.promotion != nil && d.standing != nil && d.standing.State == record.Failed {
		return refuse("promote", `its canary has failed (%s); "runcue apply --force --only %s" tries it again`, d.standing.Reason, d.Key)
	}
	if !d.step.Aim().Moves() {
		return nil
	}
	_, tagged := traffic.Wanted(d.have).Tags[c.Tag]
	_, declared := d.declaredRouting().Tags[c.Tag]
	ours := d.was.Canary != nil && d.was.Canary.Tag == c.Tag && d.was.Canary.State != record.Failed || slices.Contains(d.was.Tags, c.Tag)
	at := fieldpath.Of("canary.tag")
	switch closed := access.ClosedToOutside(d.want); {
	case declared || tagged && !ours:
		return refuse("canary-tag-taken", "the service has a tag %s already; remove it, or choose another with `canary: tag`", c.Tag).about(at)
	case len(c.Tag)+len(d.Name) > addr.LongestNameWithTag:
		return refuse("canary-tag", "the tag %s and the service's name may have at most %d characters together; "+
			"choose a shorter one with `canary: tag`", c.Tag, addr.LongestNameWithTag).about(at)
	case c.CheckPath != "" && closed != nil:
		return refuse("canary-check", "the check cannot reach the service, whose %s stays as it is until the promotion; "+
			"change that in an apply of its own, or leave the check out", closed).about(fieldpath.Of("canary.check"))
	case d.promotion != nil && d.standing.Overtaken(d.live):
		return refuse("promote", `someone has deployed since its canary began, so the latest revision is not the canary's; `+
			`"runcue apply --force --only %s" starts another`, d.Key)
	}
	return nil
}

// canaryDiverges reports whether next, which is s planned again, would do something else about a canary.
func (s *Step) canaryDiverges(next *Step) bool {
	if next.Aim() != NoCanary {
		return next.Aim() != s.Aim() && (!next.Aim().Holds() || !s.Aim().Holds())
	}
	return s.Aim().Moves() && record.CanaryOf(next.Live) != nil
}

// StaysPublic reports whether anyone may call the service while its canary runs, given its policy.
func (s *Step) StaysPublic(policy *iampb.Policy) bool {
	unchecked := kind.AsService(s.Live).GetInvokerIamDisabled() && kind.AsService(s.after).GetInvokerIamDisabled()
	return unchecked || access.Has(access.Without(access.Invokers(policy), s.LoseAccess()), access.AllUsers)
}
