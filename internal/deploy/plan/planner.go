package plan

import (
	"maps"
	"slices"
	"sync"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A planner plans what concerns more than one resource.
type planner struct {
	Input
	plan             *Plan
	intents          map[string]*intent
	steps            map[string]*Step
	groupOf          map[string]int // resources on one cycle share a number
	usageNow         func() *Usage
	rolledBackImages func() []rejectedImage
	// kept holds the resources that are no leftovers.
	kept []*fleet.Resource
}

// Make plans the selected resources.
func Make(in Input) *Plan {
	groups := in.Graph.Groups()
	p := newPlanner(in, groups)
	for _, key := range in.Selected {
		p.intents[key] = p.intent(in.Fleet.Resource(key))
		p.planResource(key)
	}
	p.planSkippedRuns()
	deletions := p.planDeletions()
	p.markRelease(len(deletions) > 0)
	p.holdGrants(deletions)

	p.order(groups)
	p.checkUnselected()
	p.plan.Steps = append(p.plan.Steps, deletions...)
	return p.plan
}

// order gives the plan its steps, with what each waits for.
func (p *planner) order(groups [][]string) {
	for _, key := range slices.Concat(groups...) {
		if step := p.steps[key]; step != nil {
			p.checkRevisions(step)
			p.plan.Steps = append(p.plan.Steps, step)
		}
	}
	p.plan.Deploys = orderDeploys(p.plan.Steps, p.Graph, groups)
	p.plan.GoesForward = true
	p.plan.Cohorts = cohorts(p.plan.Deploys, p.groupOf)
}

func newPlanner(in Input, groups [][]string) *planner {
	p := &planner{
		Input:            in,
		kept:             in.Fleet.Resources,
		plan:             &Plan{FleetName: in.Fleet.Name, Unseen: in.Live.Unseen},
		intents:          map[string]*intent{},
		steps:            map[string]*Step{},
		groupOf:          map[string]int{},
		usageNow:         sync.OnceValue(func() *Usage { return UsageOf(in.Fleet, in.Live) }),
		rolledBackImages: sync.OnceValue(func() []rejectedImage { return rolledBackImages(in) }),
	}
	for i, group := range groups {
		for _, key := range group {
			p.groupOf[key] = i
		}
	}
	return p
}

func (p *planner) intent(r *fleet.Resource) *intent {
	policy := p.Live.Policies[r.ID]
	recorded := record.Of(p.Live.Get(r.ID))
	in := &intent{
		Resource: r, opts: p.Options, fleetName: p.Fleet.Name, dependencies: p.Graph.DependsOn(r.Key),
		callers: p.admittedCallers(r), peers: slices.Collect(maps.Keys(p.byMember(p.callersOnCycle(r.Key)))),
		usage: p.usageNow, revisions: p.Live.Revisions, digests: p.Live.Digests, rolledBackImages: p.rolledBackImages,
		execution: p.lookedUp(r), schedulerJobs: p.Live.Schedules,
		policy: policy, firstRecord: recorded, lapsed: access.Without(recorded.Members(), access.Invokers(policy)),
	}
	if !r.StandIn && len(p.Graph.Holders(r.Key)) > 0 {
		in.referredURL = r.URL()
	}
	return in
}

func (p *planner) planResource(key string) {
	in := p.intents[key]
	step, refused := in.plan(p.Live.Get(in.ID))
	if refused != nil {
		p.plan.refuse(in.Resource, refused)
		return
	}
	p.plan.Unread, p.plan.Unresolved = append(p.plan.Unread, step.unread...), append(p.plan.Unresolved, step.unresolved...)
	if (step.Run != nil || step.Action == Blocked) && slices.Contains(p.SkipRun, key) {
		step = in.skipRun(step)
	}
	p.steps[key] = step
}

func (p *Plan) refuse(r *fleet.Resource, why *refusal) {
	p.Diagnostics.Errorf(why.rule, r.Source.Locate(why.at), r.Key, "%s", why.message)
}

// The IDs of the findings about a dependency that is not selected.
const (
	RuleNotServing = "not-serving"
	RuleRunDue     = "run-due"
)

// checkUnselected makes sure that what the selected resources need, and the plan leaves out, is there.
func (p *planner) checkUnselected() {
	for _, key := range p.Graph.Closure(p.Selected) {
		if p.intents[key] != nil {
			continue
		}
		r := p.Fleet.Resource(key)
		switch due := p.runIsDue(r); {
		case due && slices.Contains(p.SkipRun, key):
			p.plan.Diagnostics.Warnf(RuleRunDue, r.Source.Locate(nil), key, skipWarning)
		case due:
			p.plan.refuse(r, refuse(RuleRunDue,
				"a selected resource depends on %s, whose run is due; use --with-deps to run it first, or --skip-run %[1]s to go without", key))
		case readiness.Usable(p.Live.Get(r.ID)):
		case r.Kind == kind.Service:
			p.plan.refuse(r, refuse(RuleNotServing,
				"a selected service depends on %s, which is not serving; add it to --only, or use --with-deps", key))
		default:
			p.plan.refuse(r, refuse(RuleNotServing,
				"a selected resource depends on %s, which is not ready; add it to --only, or use --with-deps", key))
		}
		p.warnOfMissingGrants(r)
	}
}
