package plan

import (
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// MakePromotion plans the remaining canary steps of the selected services. It also plans the changes
// that were deferred until the promotion: wider access, and attachments.
func MakePromotion(in Input, promotion release.Promotion) *Plan {
	p := newPlanner(in)
	p.result.Locations, p.skipsWaits = in.Fleet.Locations(nil), promotion.Percent != nil
	var promoted []string
	leftOut := map[string]string{}
	for _, key := range in.Selected {
		r := in.Fleet.Resource(key)
		live, named := in.Live.Get(r.ID), slices.Contains(promotion.Named, key)
		switch why, canBeNamed := release.WhyNotPromoted(live); {
		case named && !canBeNamed:
			p.result.Refuse(r, diag.Refuse("promote", `%s; apply a fix, or try it again with "runcue apply --allow-rejected %s"`, why, key))
		case release.CanPromote(live) && (named || why == ""):
			promoted = append(promoted, key)
			p.planPromotion(r, &promotion)
		case named:
			p.result.Diagnostics.Warnf("promote", r.Source.Locate(nil), key, "it is not held, so there is nothing to promote")
		case why != "":
			leftOut[key] = why
		}
	}
	if in.Fleet.WavesUncompiled && len(promotion.Named) == 0 {
		p.result.Diagnostics.Errorf("promote", in.Fleet.Source.Locate(fieldpath.Of("waves")), "",
			"waves has a mistake, so the order of the regions is not known; fix that, or name the services to promote")
	}
	p.leaveOut(leftOut, promoted)
	p.keepGrantsInUse(nil)
	p.order()
	return p.result
}

// leaveOut handles the resources that are not promoted, given the reason for each. They block their dependants and the later waves.
func (p *planner) leaveOut(reasons map[string]string, promoted []string) {
	needed, lastWave := p.Graph.Closure(promoted), p.lastWaveOf(promoted)
	for _, key := range slices.Sorted(maps.Keys(reasons)) {
		r := p.Fleet.Resource(key)
		switch live, why := p.Live.Get(r.ID), reasons[key]; {
		case slices.Contains(needed, key):
			p.steps[key] = blockedPromotion(r, live, why+", so what depends on it is not promoted")
		case p.Graph.Placement(key).Wave < lastWave:
			p.steps[key] = blockedPromotion(r, live, why+", so the later waves are not promoted")
		case release.CanPromote(live):
			p.result.Omissions = append(p.result.Omissions, key+" is left out unless you name it, since "+why)
		}
	}
}

func (p *planner) planPromotion(r *fleet.Resource, promotion *release.Promotion) {
	if r.CanaryUncompiled && promotion.Percent == nil {
		p.result.Refuse(r, diag.Refuse("promote", "its canary has a mistake, so its steps are not known; fix that, or pass --percent"))
		return
	}
	in := p.newIntent(r)
	in.promotion = promotion
	p.planResources(in)
}

// blockedPromotion returns the step of a resource that is not promoted. It writes
// nothing and fails, so that the resources that depend on it are not promoted without it.
func blockedPromotion(r *fleet.Resource, live kind.Root, why string) *Step {
	reason := why + "; apply a fix, or name the services to promote"
	step := IdleStep(r.Key, r.ID, live)
	step.Action, step.Rollout, step.Warnings = Blocked, release.Plan{Action: rollout.Blocked, Reason: reason}, []string{reason}
	step.Planners.Again = func(kind.Root) (*Step, error) { return step, nil }
	return step
}

// onlyAccessSettings defers every change except those to the access settings. This keeps a promotion
// from applying other changes that were made to the configuration after the canary began.
func onlyAccessSettings(r snapshot.Resource, wanted merge.Result) merge.Result {
	var others []fieldpath.Path
	for _, f := range kind.Fields(r.Kind.Descriptor()) {
		if path := (fieldpath.Path{f.JSONName()}); !iam.SettingPaths().Covers(path) {
			others = append(others, path)
		}
	}
	wanted = wanted.Defer(r, others...)
	wanted.Record.PreventDelete, wanted.Warnings = r.Record.PreventDelete, nil
	return wanted
}

// promotesOnlyTraffic reports whether a mistake in the configuration leaves it unclear what access a promoted service should have.
func (in *intent) promotesOnlyTraffic(live kind.Root) bool {
	uncompiled := in.Fleet.Uncompiled
	return in.promotion != nil && len(uncompiled) > 0 && kind.Exists(live) &&
		(slices.Contains(uncompiled, in.config.Key) || access.DependsOnCallers(in.config, live))
}

func (in *intent) planTrafficPromotion(review release.Review) (*Step, error) {
	r := review.Resource
	routed, err := review.Route(merge.Result{Spec: r.Spec}, review.Allow(), false, rollout.Release{})
	if err != nil {
		return nil, err
	}
	step, next := in.newStep(r.Live), r.Record
	next.Rollout = routed.State
	step.Rollout, step.Notes, step.Warnings = routed.Plan, routed.Notes, routed.Warnings
	step.Rollout.Sent, step.Spec.After = r.Seen.Wanted.Split, merge.WithRouting(r.Spec, routed.Final)
	if step.Spec.Matches = !next.NeedsWriteOver(r.Record); !step.Spec.Matches {
		step.Spec.Write = merge.RecordUpdate(r.ID, r.Live, next, in.Version)
	}
	if step.Rollout.Moves() {
		step.Action = Update
		step.Warnf("the configuration has a mistake, so access and schedules stay as they are until the next apply")
	}
	return step, nil
}
