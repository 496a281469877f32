package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file connects a draft to package rollout: it turns the configuration and the flags into an event,
// and the resulting action into what the step shows. rejections.go decides whether the template may be written.

// A Rollout says how a step's revision gets its traffic.
type Rollout struct {
	Action rollout.Action
	// Spec has only the Steps that are still to be judged, and a CheckPath only if the check is still to be made.
	// Its Tag is empty if the revision is no canary, and simply gets its traffic once it has started.
	canary.Spec
	// Percent is the share that SetPercent asks for.
	Percent int32
	// Reason says why the step is blocked or held, and what to do about it.
	Reason string
}

// Moves reports whether traffic updates follow the step's write.
func (r Rollout) Moves() bool { return r.Action.Moves() }

// Promotes reports whether those updates end with all the traffic on the revision.
func (r Rollout) Promotes() bool {
	return r.Action == rollout.Progress || r.Action == rollout.SetPercent && r.Percent == 100
}

// IsCanary reports whether the revision moves as a canary, under a tag.
func (r Rollout) IsCanary() bool { return r.Moves() && r.Tag != "" }

// Judges reports whether a step of the canary is still to be judged on metrics.
func (r Rollout) Judges() bool { return len(r.Steps) > 0 && r.ReadsMetrics() }

// IsStuck reports whether the step is known to end without its version serving, so that its dependants must not start.
func (r Rollout) IsStuck() bool { return r.Action == rollout.Blocked || r.Action == rollout.Held }

// canarySpec returns what the service declares. Without that, or with --skip-canary, there is nothing to check or to judge.
func (d *draft) canarySpec() canary.Spec {
	spec := canary.Default()
	switch {
	case d.Canary != nil && !d.opts.SkipCanary:
		spec = *d.Canary
	case d.Canary != nil:
		spec.Tag = d.Canary.Tag
	}
	return spec
}

// planRollout advances the rollout state, and gives want the traffic that goes with it.
func (d *draft) planRollout(writesTemplate bool) {
	event := d.event(writesTemplate)
	next, action, err := rollout.Next(d.allowed, d.seen, event)
	if errors.Is(err, rollout.ErrSuperseded) { // without a candidate, a promotion has only its last write left
		d.refusal = refuse("promote", `%v; "runcue apply --force --only %s" deploys its configuration again`, err, d.Key)
		return
	}
	d.now.Rollout, d.step.Rollout.Action = next, action
	if writesTemplate && action == rollout.Held {
		next.Candidate.InheritedImage = d.inheritedImage()
	}
	if action.Moves() {
		d.planCanary(writesTemplate)
	}
	d.explainRollout(writesTemplate)
	if d.Kind.HasRevisions() && action != rollout.Blocked {
		routing := rollout.Route(d.was.Rollout, next, d.seen, d.routing())
		traffic.SetTargets(d.want, routing.AsTargets(traffic.TargetsOf(d.have), traffic.TargetsOf(d.Written)))
	}
}

func (d *draft) event(writesTemplate bool) rollout.Event {
	spec, isService := d.canarySpec(), d.Kind == kind.Service
	if d.promotion != nil {
		return rollout.Promote{ToPercent: d.promotion.Percent != nil, Check: spec.CheckPath != ""}
	}
	e := rollout.Apply{
		Rejected: d.blockedBy != "", Declared: d.enforcedSplit(), TrafficUnmanaged: d.trafficUnmanaged(), StableIsCurrent: d.stableIsCurrent,
		Canary: d.Canary != nil && !d.opts.SkipCanary, Check: spec.CheckPath != "", Tag: spec.Tag,
		NoTraffic: d.opts.NoTraffic && isService, SkipCanary: d.opts.SkipCanary,
	}
	if writesTemplate {
		settings := func() string { return d.wantedTemplate().SettingsDigest() }
		e.Deployment = &rollout.Deployment{Release: d.release, Images: d.wantedImages(), Settings: settings}
	}
	return e
}

// planCanary says which check and which steps are still to come. The share
// that a resumed canary has is judged again, unless a person chose that freely.
func (d *draft) planCanary(isNew bool) {
	r, state := &d.step.Rollout, d.now.Rollout
	r.Spec = d.canarySpec()
	switch isCanary := d.Canary != nil && !d.opts.SkipCanary || !r.Promotes() && r.Action != rollout.SetPercent; {
	case state.Tag != "":
		r.Tag = state.Tag
	case !isCanary:
		r.Tag = ""
	}
	if r.Action == rollout.SetPercent {
		r.Percent = *d.promotion.Percent
		if r.CheckPath != "" && state.Candidate.NeedsCheck {
			d.step.warnf("it is not known to have passed its check, and --percent makes none")
		}
		r.CheckPath = ""
	}
	if r.Action != rollout.Progress {
		r.Steps = nil
	}
	if isNew {
		return
	}
	percent := state.Percent(d.seen)
	isStep := slices.Contains(r.Steps, percent) || !state.IsPaused() && len(r.Steps) > 0
	r.Steps = slices.DeleteFunc(slices.Clone(r.Steps), func(step int32) bool { return step <= percent })
	if isStep && percent > 0 && percent < 100 {
		r.Steps = slices.Insert(r.Steps, 0, percent)
	}
	if percent > 0 && !state.Candidate.NeedsCheck {
		r.CheckPath = ""
	}
	d.step.Notes = append(d.step.Notes, fmt.Sprintf("%s has %d%% of the traffic", d.deployedName(), percent))
}

func (d *draft) deployedName() string {
	return cmp.Or(d.now.Rollout.Deployed().Revision, "its new revision")
}

// explainRollout says why the step's revision does not get its traffic, and how to go on.
func (d *draft) explainRollout(isNew bool) {
	r, state := &d.step.Rollout, d.now.Rollout
	goOn := fmt.Sprintf(`"runcue promote %s" goes on, and "runcue rollback %[1]s" goes back`, d.Key)
	switch {
	case r.Action == rollout.Blocked:
		r.Reason = d.blockedBy
	case r.Action == rollout.Done, r.Promotes(), r.Action == rollout.SetPercent, r.Action == rollout.StartPaused:
	case !isNew && state.IsSuperseded(d.seen):
		r.Reason = fmt.Sprintf(`someone has deployed since its canary began; "runcue rollback %s" goes back to %s, and `+
			`"runcue apply --force --only %[1]s" deploys its configuration again`, d.Key, state.Stable)
	case state.Split == nil:
		r.Reason = d.explainPin()
	case r.Action == rollout.StayPaused:
		r.Reason = fmt.Sprintf("%s is held at %d%%; %s", d.deployedName(), state.Percent(d.seen), goOn)
	default:
		r.Reason = fmt.Sprintf("its traffic was paused or split by hand, so %s is held at 0%%; %s", d.deployedName(), goOn)
	}
	if r.Reason != "" {
		d.step.warnf("%s", r.Reason)
	}
}

// explainPin is for a revision that gets no traffic because another tool has pinned it.
func (d *draft) explainPin() string {
	fact := fmt.Sprintf("another tool has pinned %s to %s, so %s serves 0%%",
		ownerships[d.Kind].split, strings.Join(d.seen.Wanted.Split.Revisions(), " and "), d.deployedName())
	if c := d.now.Rollout.Candidate; c != nil && c.InheritedImage != "" && len(d.Replaced) == 0 {
		return fmt.Sprintf(`%s. It has the unmanaged image %s, which is not serving and may have been rolled back; `+
			`deploy the right image with "runcue apply --image %s=IMAGE"`, fact, c.InheritedImage, d.Key)
	}
	return fmt.Sprintf(`%s; "runcue promote %s" moves %s to it`, fact, d.Key, ownerships[d.Kind].split)
}

// finishRollout gives step.after the traffic that the step ends with.
func (d *draft) finishRollout() {
	d.step.after = d.want
	d.step.promoted, d.step.release = d.declaredRouting().Split, d.release
	if d.step.Rollout.Promotes() {
		routing := traffic.Wanted(d.want)
		delete(routing.Tags, d.now.Rollout.Tag)
		routing.Split = d.step.promoted
		d.step.after = withRouting(d.want, routing)
	}
}

// canaryRefusal says why the step's canary cannot work, if that can be told beforehand.
func (d *draft) canaryRefusal() *refusal {
	r := d.step.Rollout
	if !r.IsCanary() {
		return nil
	}
	_, tagged := d.seen.Wanted.Tags[r.Tag]
	_, declared := d.declaredRouting().Tags[r.Tag]
	ours := d.was.Rollout.Tag == r.Tag || slices.Contains(d.was.Tags, r.Tag)
	at := fieldpath.Of("canary.tag")
	switch closed := access.ClosedToOutside(d.want); {
	case declared || tagged && !ours:
		return refuse("canary-tag-taken", "the service has a tag %s already; remove it, or choose another with `canary: tag`", r.Tag).about(at)
	case len(r.Tag)+len(d.Name) > addr.LongestNameWithTag:
		return refuse("canary-tag", "the tag %s and the service's name may have at most %d characters together; "+
			"choose a shorter one with `canary: tag`", r.Tag, addr.LongestNameWithTag).about(at)
	case r.CheckPath != "" && closed != nil:
		return refuse("canary-check", "the check cannot reach the service, whose %s stays as it is until the promotion; "+
			"change that in an apply of its own, or leave the check out", closed).about(fieldpath.Of("canary.check"))
	}
	return nil
}

// rolloutDiverges reports whether next, which is s planned again, would do something else with the traffic.
func (s *Step) rolloutDiverges(next *Step) bool {
	was, is := s.Rollout.Action, next.Rollout.Action
	if is == rollout.Done {
		return was.Moves() && record.Of(next.Live).Rollout.Candidate != nil
	}
	return is != was && (!is.Pauses() || !was.Pauses())
}

// StaysPublic reports whether anyone may call the service while its canary runs, given its policy.
func (s *Step) StaysPublic(policy *iampb.Policy) bool {
	unchecked := kind.AsService(s.Live).GetInvokerIamDisabled() && kind.AsService(s.after).GetInvokerIamDisabled()
	return unchecked || access.Has(access.Without(access.Invokers(policy), s.LoseAccess()), access.AllUsers)
}
