package engine

import (
	"context"
	"slices"

	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// Promote plans the remaining canary steps of the selected services.
// Like Rollback, it tolerates errors elsewhere in the configuration. The proposal is nil if there are errors.
func Promote(ctx context.Context, request Request, percent *int32) (*Proposal, diag.List) {
	c := compileFleet(request.Config, request.Selection, needAddresses)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	promotion := release.Promotion{Percent: percent, Named: request.Selection.Only}
	return proposeWith(ctx, request.Target.newReader, c, func(r *liveReader) (*Proposal, diag.List) {
		c, err := r.readFleet(ctx, c)
		if err != nil || c.diags.HasErrors() {
			return nil, withError(c.diags, err)
		}
		p, err := r.planPromotion(ctx, c, request.planOptions(r.connection), promotion)
		if err != nil {
			return nil, withError(c.diags, err)
		}
		diags := slices.Concat(c.diags, p.Diagnostics, c.checkCanaryRules(p))
		return c.proposal(p, request.Options, r), diags
	})
}

func (r *liveReader) planPromotion(ctx context.Context, c compiled, o plan.Options, promotion release.Promotion) (*plan.Plan, error) {
	promotable := c.withoutUncompiled()
	promotable.selected = slices.DeleteFunc(promotable.selected, func(key string) bool {
		return !release.CanPromote(r.get(c.fleet.Resource(key)))
	})
	in, err := r.readInput(ctx, promotable, o)
	if err != nil {
		return nil, err
	}
	in.Selected = c.selected
	return makePlan(ctx, r, in, func(in plan.Input) *plan.Plan { return plan.MakePromotion(in, promotion) })
}

// checkCanaryRules validates the steps and limits of each canary that the plan advances.
func (c compiled) checkCanaryRules(p *plan.Plan) diag.List {
	var diags diag.List
	for _, step := range p.Steps {
		if step.Rollout.Action == rollout.Progress {
			diags = append(diags, rules.CheckCanary(c.fleet, c.fleet.Resource(step.Key))...)
		}
	}
	return diags
}
