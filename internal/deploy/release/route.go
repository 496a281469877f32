package release

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// This file decides where the traffic goes, once the template has been reviewed.

// A Result is a Plan, together with the state and routing to write, and the notes and warnings to show.
type Result struct {
	Plan
	State rollout.State
	// Routing is the routing in the step's own write, and Final is the routing once the step is done.
	Routing, Final traffic.Routing
	// Shown is the routing that the plan displays. It leaves out a canary's first split, which is only temporary.
	Shown           traffic.Routing
	Notes, Warnings []string
}

// Route advances the rollout state for a step, and decides its routing. id is the release that the step belongs to.
func (v Review) Route(wanted merge.Result, d Decision, writesTemplate bool, id rollout.Release) (Result, error) {
	next, action, err := rollout.Next(d.State, v.Seen, v.event(wanted, d, writesTemplate, id))
	if errors.Is(err, rollout.ErrSuperseded) { // ErrNoCandidate is ignored: it means that only the promotion's last write is left
		return Result{}, diag.Refuse("promote", `%v; "runcue apply --force --only %s" deploys its configuration again`, err, v.Key)
	}
	r := Result{Plan: Plan{Action: action, Release: id}, State: next}
	if !v.Kind.HasRevisions() || !v.Exists() {
		r.Reason, r.Warnings = d.Blocked, v.warnings(r, wanted, d, writesTemplate)
		return r, nil
	}
	if writesTemplate && action == rollout.Held {
		next.Candidate.InheritedImage = v.inheritedImage(wanted)
	}
	if action.Moves() {
		r = v.withRemainingSteps(r, writesTemplate)
	}
	r = v.withRouting(r, writesTemplate)
	r.Reason = v.explain(r, d, writesTemplate)
	r.Warnings = append(r.Warnings, v.warnings(r, wanted, d, writesTemplate)...)
	return r, v.checkCanary(r.Plan, wanted.Spec)
}

func (v Review) usesCanary() bool { return v.Canary != nil && !v.options.SkipCanary }

// canarySpec returns the canary that the service declares. If there is none, or with --skip-canary,
// it returns a default spec that has no check and no analysis.
func (v Review) canarySpec() canary.Spec {
	if v.usesCanary() {
		return *v.Canary
	}
	spec := canary.Default()
	if v.Canary != nil {
		spec.Tag = v.Canary.Tag
	}
	return spec
}

func (v Review) event(wanted merge.Result, d Decision, writesTemplate bool, id rollout.Release) rollout.Event {
	spec := v.canarySpec()
	if p := v.options.Promotion; p != nil {
		return rollout.Promote{ToPercent: p.Percent != nil, Check: spec.CheckPath != ""}
	}
	e := rollout.Apply{
		Rejected: d.Blocked != "", Declared: v.enforcedSplit(), TrafficUnmanaged: v.TrafficIsUnmanaged(), StableIsCurrent: d.StableIsCurrent,
		Canary: v.usesCanary(), Check: spec.CheckPath != "", Tag: spec.Tag,
		NoTraffic: v.options.NoTraffic && v.Kind == kind.Service, SkipCanary: v.options.SkipCanary,
	}
	if writesTemplate {
		settings := func() string { return wanted.Template(v.Resource).SettingsDigest() }
		e.Deployment = &rollout.Deployment{Release: id, Images: wanted.Images(v.Resource.Resource), Settings: settings}
	}
	return e
}

// withRemainingSteps adds the check and the steps that are still to come. A resumed canary is analyzed again
// at its current share of the traffic, unless a person chose a share that is not one of its steps.
func (v Review) withRemainingSteps(r Result, isNew bool) Result {
	r.Spec = v.canarySpec()
	switch isCanary := v.usesCanary() || !r.Promotes() && r.Action != rollout.SetPercent; {
	case r.State.Tag != "":
		r.Tag = r.State.Tag
	case !isCanary:
		r.Tag = ""
	}
	if r.Action == rollout.SetPercent {
		if r.CheckPath != "" && r.State.Candidate.NeedsCheck {
			r.Warnings = append(r.Warnings, "it is not known to have passed its check, and --percent makes none")
		}
		r.Percent, r.CheckPath = *v.options.Promotion.Percent, ""
	}
	if r.Action != rollout.Progress {
		r.Steps = nil
	}
	if stored := v.state(); isNew && stored.RolledBack && r.IsCanary() {
		r.Notes = []string{fmt.Sprintf("the canary starts from %s, and the rollback ends when it reaches 100%%", stored.Stable)}
	}
	if isNew {
		return r
	}
	percent := r.State.Percent(v.Seen)
	isJudgedAgain := slices.Contains(r.Steps, percent) || !r.State.IsPaused() && len(r.Steps) > 0
	r.Steps = slices.DeleteFunc(slices.Clone(r.Steps), func(step int32) bool { return step <= percent })
	if isJudgedAgain && percent > 0 && percent < 100 {
		r.Steps = slices.Insert(r.Steps, 0, percent)
	}
	if percent > 0 && !r.State.Candidate.NeedsCheck {
		r.CheckPath = ""
	}
	r.Notes = []string{fmt.Sprintf("%s has %d%% of the traffic", deployedName(r.State), percent)}
	return r
}

func (v Review) withRouting(r Result, newRevision bool) Result {
	configured := v.configuredRouting(newRevision)
	r.Routing = v.Seen.Wanted
	if r.Action != rollout.Blocked {
		r.Routing = rollout.Route(v.state(), r.State, v.Seen, configured)
	}
	r.Sent, r.Promoted = r.Routing.Split, v.DeclaredRouting().Split
	r.Final, r.Shown = r.Routing, r.Routing
	if r.Promotes() {
		r.Final = traffic.Routing{Split: r.Promoted, Tags: maps.Clone(r.Routing.Tags)}
		delete(r.Final.Tags, r.State.Tag)
	}
	switch {
	case newRevision && r.IsCanary():
		r.Shown = traffic.Routing{Split: v.Seen.Wanted.Split, Tags: configured.Tags}
	case newRevision && r.Moves():
		r.Shown = r.Final
	}
	return r
}

// enforcedSplit returns the split that the configuration declares. If the declaration has just been removed,
// it returns a split that sends all traffic to the latest revision. Otherwise it returns nil.
func (v Review) enforcedSplit() traffic.Split {
	wasDeclared := v.Kind.HasRevisions() && v.Record.Declares(v.Kind.SplitPath()) && !v.TrafficIsUnmanaged()
	if wasDeclared || v.DeclaresTraffic() {
		return v.DeclaredRouting().Split
	}
	return nil
}

// ChangesTraffic reports whether the configuration asks for other traffic than the resource has.
func (v Review) ChangesTraffic() bool {
	return v.Kind.HasRevisions() && !v.configuredRouting(false).Equal(v.Seen.Wanted)
}

// configuredRouting returns the routing that the resource would have without a rollout.
// That is the live routing, overridden by the split and the tags that the configuration enforces.
func (v Review) configuredRouting(newRevision bool) traffic.Routing {
	r := traffic.Wanted(v.Spec)
	if v.options.Promotion != nil {
		return r
	}
	if !v.TrafficIsUnmanaged() {
		maps.DeleteFunc(r.Tags, func(tag, _ string) bool { return slices.Contains(v.Record.Tags, tag) })
		maps.Copy(r.Tags, v.DeclaredRouting().Tags)
	}
	switch split := v.enforcedSplit(); {
	case split != nil:
		r.Split = split
	case newRevision && v.state().Split != nil: // runcue stops routing by name once the new revision serves
		r.Split = traffic.AllTo(traffic.Latest)
	}
	return r
}

// checkCanary returns an error if it is clear in advance that the canary cannot work.
func (v Review) checkCanary(p Plan, wanted kind.Root) error {
	if !p.IsCanary() {
		return nil
	}
	_, isLive := v.Seen.Wanted.Tags[p.Tag]
	_, isDeclared := v.DeclaredRouting().Tags[p.Tag]
	isOurs := v.state().Tag == p.Tag || slices.Contains(v.Record.Tags, p.Tag)
	tagField, blocking := fieldpath.Of("canary.tag"), iam.BlocksInternet(wanted)
	if live := iam.BlocksInternet(v.Spec); live != nil { // access is widened only after the promotion
		blocking = live
	}
	switch {
	case isDeclared || isLive && !isOurs:
		return diag.RefuseField(tagField, "canary-tag-taken",
			"the service has a tag %s already; remove it, or choose another with `canary: tag`", p.Tag)
	case len(p.Tag)+len(v.Name) > addr.LongestNameWithTag:
		return diag.RefuseField(tagField, "canary-tag", "the tag %s and the service's name may have at most %d characters together; "+
			"choose a shorter one with `canary: tag`", p.Tag, addr.LongestNameWithTag)
	case p.CheckPath != "" && blocking != nil:
		return diag.RefuseField(fieldpath.Of("canary.check"), "canary-check", "the check cannot reach the service, whose %s stays as it is "+
			"until the promotion; change that in an apply of its own, or leave the check out", blocking)
	}
	return nil
}

// CheckDeclaredRevisions returns an error if the declared traffic names a revision that is missing or has failed. Cloud Run
// would accept such a write, and then fail the service. final is the routing once the step is done.
func (v Review) CheckDeclaredRevisions(final traffic.Routing) error {
	sent, serving := final.Revisions(), traffic.Serving(v.Live).Revisions()
	for i, target := range traffic.TargetsOf(v.Written) {
		name := target.GetRevision()
		if !slices.Contains(sent, name) || slices.Contains(serving, name) {
			continue
		}
		state := readiness.Missing
		if v.Exists() {
			state = readiness.OfRevision(v.revision(name))
		}
		switch field := v.Kind.SplitPath().Child(kind.Segment(target, i), "revision"); state {
		case readiness.Missing:
			return diag.RefuseField(field, "missing-revision",
				"%s names revision %s, which does not exist; name one that does, or leave revision out for the latest", field[0], name)
		case readiness.RevisionFailed:
			return diag.RefuseField(field, "missing-revision", "%s names revision %s, which never became ready; name one that did", field[0], name)
		}
	}
	return nil
}
