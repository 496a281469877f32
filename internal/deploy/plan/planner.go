package plan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/parallel"
)

// A planner makes the decisions that involve more than one resource.
type planner struct {
	Input
	result  *Plan
	intents map[string]*intent
	steps   map[string]*Step
	groups  [][]string
	groupOf map[string]int // resources on one cycle share a number
	// skipsWaits is set if the waves follow each other at once.
	skipsWaits bool
	// These are computed on first use, because few plans need them.
	callersNow func() *callers.Index
	rolledBack func() migration.RolledBack
}

// Make plans the selected resources.
func Make(in Input) *Plan {
	p := newPlanner(in)
	intents := make([]*intent, len(in.Selected))
	parallel.For(len(intents), func(i int) { intents[i] = p.newIntent(in.Fleet.Resource(in.Selected[i])) })
	p.planResources(intents...)
	p.planSkippedRuns()
	deletions := p.planDeletions()
	p.assignRelease(len(deletions) > 0)
	p.keepGrantsInUse(deletions)
	p.order()
	p.checkUnselected()
	p.warnOfMovedResources()
	p.noteCopiesWithoutAccess()
	p.warnOfImagesLeftBehind()
	p.result.Caution = cmp.Or(p.result.Caution, p.cautionForOmittedFiles())
	p.result.Steps = append(p.result.Steps, deletions...)
	return p.result
}

func newPlanner(in Input) *planner {
	p := &planner{
		Input:      in,
		result:     &Plan{FleetName: in.Fleet.Name, Unlisted: in.Live.Unlisted, IAMDelay: in.IAMDelay},
		intents:    map[string]*intent{},
		steps:      map[string]*Step{},
		groups:     in.Graph.Groups(),
		groupOf:    map[string]int{},
		skipsWaits: in.SkipCanary,
		callersNow: sync.OnceValue(func() *callers.Index { return callers.NewIndex(in.Fleet, in.Live, nil) }),
		rolledBack: sync.OnceValue(func() migration.RolledBack { return rolledBackImages(in) }),
	}
	for i, group := range p.groups {
		for _, key := range group {
			p.groupOf[key] = i
		}
	}
	return p
}

func (p *planner) newIntent(r *fleet.Resource) *intent {
	return &intent{planner: p, config: r, asRead: record.Of(p.Live.Get(r.ID)), callers: p.allowedCallers(r)}
}

// planResources plans the resources, or plans them again after their intents have changed.
func (p *planner) planResources(intents ...*intent) {
	type outcome struct {
		step    *Step
		missing snapshot.Missing
		err     error
	}
	outcomes := make([]outcome, len(intents))
	parallel.For(len(intents), func(i int) {
		read := &snapshot.Reader{Snapshot: p.Live}
		step, err := intents[i].plan(p.Live.Get(intents[i].config.ID), read)
		outcomes[i] = outcome{step, read.Missing, err}
	})
	for i, in := range intents {
		key, step := in.config.Key, outcomes[i].step
		p.intents[key] = in
		p.result.Missing.Add(outcomes[i].missing)
		switch {
		case outcomes[i].err != nil:
			p.result.Refuse(in.config, outcomes[i].err)
		case slices.Contains(p.SkipRun, key) && (step.Run != nil || step.Action == Blocked):
			p.steps[key] = in.skipRun(step)
		default:
			p.steps[key] = step
		}
	}
}

// order adds the steps to the plan in dependency order, and links each step to the steps that it waits for.
func (p *planner) order() {
	for _, key := range slices.Concat(p.groups...) {
		if step := p.steps[key]; step != nil {
			p.result.Steps = append(p.result.Steps, step)
		}
	}
	nodes, entries, exits := orderDeploys(p.result.Steps, p.Graph, p.groups)
	p.result.Deploys = nodes
	p.planWaves(entries, exits)
	p.result.RolloutGroups = rolloutGroups(p.result.Deploys, p.groupOf)
	p.result.IsForward = true
	if p.IAMDelay > 0 {
		p.planIAMDelays()
	}
}

// These rules report a dependency that is not selected.
const (
	RuleNotServing = "not-serving"
	RuleRunDue     = "run-due"
)

// checkUnselected makes sure that the dependencies that --only leaves out are ready to be used.
func (p *planner) checkUnselected() {
	for _, key := range p.Graph.Closure(p.Selected) {
		if p.intents[key] != nil {
			continue
		}
		r := p.Fleet.Resource(key)
		live := p.Live.Get(r.ID)
		switch due, diags := p.runIsDue(r), &p.result.Diagnostics; {
		case due && slices.Contains(p.SkipRun, key):
			diags.Warnf(RuleRunDue, r.Source.Locate(nil), key, skipWarning)
		case due:
			diags.Errorf(RuleRunDue, r.Source.Locate(nil), key,
				"a selected resource depends on %s, whose run is due; use --with-deps to run it first, or --skip-run %[1]s to go without", key)
		case !readiness.Usable(live) && r.Kind == kind.Service:
			diags.Errorf(RuleNotServing, r.Source.Locate(nil), key,
				"a selected service depends on %s, which is not serving; add it to --only, or use --with-deps", key)
		case !readiness.Usable(live):
			diags.Errorf(RuleNotServing, r.Source.Locate(nil), key,
				"a selected resource depends on %s, which is not ready; add it to --only, or use --with-deps", key)
		case servesOlderVersion(live):
			diags.Warnf(RuleNotServing, r.Source.Locate(nil), key,
				"a selected resource depends on %s, whose last deploy does not serve; it is deployed against the older version", key)
		}
		p.warnOfMissingGrants(r)
	}
}

// servesOlderVersion reports whether the revision that runcue deployed last is held, has failed or was rolled back.
func servesOlderVersion(live kind.Root) bool {
	state := record.Of(live).Rollout
	isNewest := state.Deployed().Revision != "" && state.Deployed().Revision == traffic.Newest(live)
	return release.CanPromote(live) || isNewest && state.Deployed().Outcome.IsBad() && state.Stable != traffic.Newest(live)
}
