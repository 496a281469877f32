package plan

import (
	"cmp"
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A template holds the wanted spec of a resource, and the decision whether to write the spec's template.
type template struct {
	wanted merge.Result
	// diffs holds the differences from the live spec, apart from the traffic.
	diffs     []meaning.Difference
	situation situation
	decision  release.Decision
	isCreate  bool
	// hasSkippedImages is set if a migration takes its images from a run that was skipped.
	hasSkippedImages bool
}

func (t template) writesTemplate() bool { return t.isCreate || t.situation.revision() != noRevision }

// deferring returns a copy of t that postpones the changes at the paths. Those fields keep their live values and leave the diff.
func (t template) deferring(r snapshot.Resource, paths ...fieldpath.Path) template {
	t.wanted, t.diffs = t.wanted.Defer(r, paths...), meaning.Without(t.diffs, paths...)
	return t
}

func (in *intent) decideTemplate(review release.Review) (template, error) {
	r := review.Resource
	t, err := in.mergeSpec(review)
	if err != nil || t.isCreate {
		return t, err
	}
	t.diffs = meaning.Diff(r.Spec, t.wanted.Spec, r.Scope)
	t.situation = situation{
		state: r.Seen.Status, force: in.Force && !in.isSecondWrite && r.Kind.HasRevisions(), traffic: review.ChangesTraffic(),
		template: meaning.Touches(meaning.Without(t.diffs, t.wanted.Tolerated...), meaning.TemplatePath),
	}
	hasCanary := r.Record.Rollout.Tag != "" && r.Record.Rollout.Candidate != nil
	if hasCanary || in.promotion != nil {
		t.situation.state = readiness.Ready // a canary that fails to start is taken back, and is not retried
	}
	if in.promotion == nil {
		t.decision = review.Decide(t.wanted, t.situation.template, t.writesTemplate())
		t.decision.Blocked = cmp.Or(in.whyMigrationIsBlocked(r, t.wanted), t.decision.Blocked)
		t.situation.force = t.situation.force || t.decision.NeedsRevision
	}
	switch {
	case t.decision.Blocked != "" && r.Kind.HasRevisions():
		t.situation = situation{state: readiness.Ready}
		t = t.deferring(r, meaning.TemplatePath, r.Kind.SplitPath())
	case t.decision.Blocked != "":
		t.situation = situation{state: readiness.Ready}
		t = t.deferring(r, meaning.TemplatePath)
	case !t.writesTemplate():
		t.diffs = meaning.Without(t.diffs, t.wanted.Tolerated...)
	}
	return t, nil
}

// mergeSpec returns a template that has the wanted spec. For an existing resource, decideTemplate fills in the rest.
func (in *intent) mergeSpec(review release.Review) (template, error) {
	r := review.Resource
	t := template{decision: review.Allow(), isCreate: !r.Exists()}
	if t.isCreate {
		t.wanted = merge.Create(r)
		t.diffs = meaning.Contents(t.wanted.Spec)
		return t, nil
	}
	options := merge.Options{Stable: review.Stable(), IgnoreDigests: in.IgnoreDigests}
	var warnings []string
	if runs := r.Record.Runs(); r.RunOn != "" && len(runs.Skipped) > 0 {
		options.Images, warnings = runs.SkippedImages(in.rolledBack())
		t.hasSkippedImages = len(options.Images) > 0
	}
	wanted, err := merge.Update(r, options)
	wanted.Warnings = append(wanted.Warnings, warnings...)
	if in.promotion != nil {
		wanted = onlyAccessSettings(r, wanted)
	}
	t.wanted = wanted
	return t, err
}

func (in *intent) whyMigrationIsBlocked(r snapshot.Resource, wanted merge.Result) string {
	mayRun := r.RunOn == fleet.OnChange || r.RunOn == fleet.OnCreate && !r.Record.Runs().HasSucceeded()
	if !mayRun || slices.Contains(in.AllowRejected, r.Key) {
		return ""
	}
	return r.Record.Runs().WhyBlocked(wanted.Images(r.Resource), r.Seen.Images, in.rolledBack)
}
