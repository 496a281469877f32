package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// Plan vets the fleet, reads what is live, and works out the changes. It writes
// nothing. The proposal is nil if there are errors.
func Plan(ctx context.Context, r Request) (*Proposal, diag.List) {
	c := compileFleet(r.Config, r.Selection, needRules)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	if err := cmp.Or(checkPrune(c.fleet, r), checkSkipRun(c.fleet, r.SkipRun), checkAllowRejected(c.fleet, r.AllowRejected)); err != nil {
		return nil, withError(c.diags, err)
	}
	return proposeWith(ctx, r.Target, c, func(conn connection) (*Proposal, diag.List) { return propose(ctx, conn, c, r.Options) })
}

// proposeWith connects and calls propose. The connection stays open only for a proposal without errors.
func proposeWith(ctx context.Context, t Target, c compiled, propose func(connection) (*Proposal, diag.List)) (*Proposal, diag.List) {
	conn, err := t.connect(ctx, c.fleet)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	proposal, diags := propose(conn)
	if diags.HasErrors() {
		conn.close()
		return nil, diags
	}
	return proposal, diags
}

// propose is the part of Plan that needs a connection.
func propose(ctx context.Context, conn connection, c compiled, o plan.Options) (*Proposal, diag.List) {
	r := newReading(conn)
	if c.findsLeftovers() {
		if err := r.listProjects(ctx, c.fleet, o); err != nil {
			return nil, withError(c.diags, err)
		}
	}
	c, err := r.readFleet(ctx, c)
	if err != nil || c.diags.HasErrors() {
		return nil, withError(c.diags, err)
	}
	if len(c.from.selection.Images) > 0 {
		if err := c.fleet.ShareImages(c.graph.Dependants, o.SkipRun); err != nil {
			return nil, withError(c.diags, err)
		}
	}
	o.Credentials = c.from.source.Credentials()
	c.diags = append(c.diags, r.pinImages(ctx, c)...)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	in, err := r.readInput(ctx, c, o)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	p, err := makePlan(ctx, r, in, plan.Make)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	diags := slices.Concat(c.diags, p.Diagnostics, r.warnOfUnseen(p, o), checkCreates(c.fleet, p))
	return c.proposal(p, o, r), diags
}

// checkPrune refuses to prune where "not in the configuration" does not mean "unwanted".
// An empty fleet needs no check here, since it does not compile.
func checkPrune(f *fleet.Fleet, r Request) error {
	switch {
	case !r.Prune && len(r.PruneRegions) > 0:
		return errors.New("--prune-region needs --prune")
	case !r.Prune:
		return nil
	case f.Name == "":
		return errors.New(`--prune needs the fleet's name, which marks its live services; add fleet: "NAME" and apply`)
	case len(r.Selection.Only) > 0:
		return errors.New("--prune does not go with --only; prune with the whole fleet")
	case slices.Contains(r.PruneRegions, "") || slices.ContainsFunc(r.PruneRegions, addr.SpansRegions):
		return errors.New("--prune-region takes the name of one region")
	}
	return nil
}

func checkSkipRun(f *fleet.Fleet, keys []string) error {
	jobs := slices.DeleteFunc(f.Keys(), func(key string) bool { return f.Resource(key).RunOn == "" })
	for _, key := range keys {
		if !slices.Contains(jobs, key) {
			return fmt.Errorf("--skip-run takes the key of a job with runOn, not %q%s", key, diag.DidYouMean(key, jobs))
		}
	}
	return nil
}

func checkAllowRejected(f *fleet.Fleet, keys []string) error {
	for _, key := range keys {
		if f.Resource(key) == nil {
			return fmt.Errorf("--allow-rejected takes the key of a resource, not %q%s", key, diag.DidYouMean(key, f.Keys()))
		}
	}
	return nil
}

// readInput reads what the planner takes besides the resources themselves.
func (r *reading) readInput(ctx context.Context, c compiled, o plan.Options) (plan.Input, error) {
	live := liveOf(r.inventory.Resources)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		live.Policies, err = r.readPolicies(ctx, c)
		return err
	})
	g.Go(func() (err error) {
		live.Executions, err = r.readExecutions(ctx, c)
		return err
	})
	g.Go(func() (err error) {
		live.Schedules, err = r.readSchedules(ctx, c, o)
		return err
	})
	err := g.Wait()
	return c.input(live, o), err
}

// makePlan plans the selected resources. It adds to the input what the planner
// turns out to need: revisions, and callers in other places.
func makePlan(ctx context.Context, r *reading, in plan.Input, planner func(plan.Input) *plan.Plan) (*plan.Plan, error) {
	p, err := planWithRevisions(ctx, r, in, planner)
	if err != nil {
		return nil, err
	}
	if !p.RestsOnCallers && !in.Prune {
		return p, nil
	}

	// Something may be revoked or deleted, so look further for who needs it, and plan again.
	in.Live.Unseen, err = r.searchCallers(ctx, slices.Concat(p.CallerLocations, plan.PruneLocations(in.Fleet, in.PruneRegions)))
	if err != nil {
		return nil, err
	}
	return planWithRevisions(ctx, r, in, planner)
}

// planWithRevisions plans, and reads the revisions and the digests that the plan lacks, until it lacks none.
func planWithRevisions(ctx context.Context, r *reading, in plan.Input, planner func(plan.Input) *plan.Plan) (*plan.Plan, error) {
	for {
		p := planner(in)
		if len(p.Unread) == 0 && (len(p.Unresolved) == 0 || in.IgnoreDigests) {
			return p, nil
		}
		if !in.IgnoreDigests {
			r.lookUpDigests(ctx, in.Live, p.Unresolved)
		}
		if err := r.readRevisions(ctx, in.Live, p.Unread); err != nil {
			return nil, err
		}
	}
}

func (c compiled) input(live plan.Live, o plan.Options) plan.Input {
	o.Now = time.Now().UTC().Truncate(time.Second)
	return plan.Input{Fleet: c.fleet, Graph: c.graph, Selected: c.selected, FindLeftovers: c.findsLeftovers(), Live: live, Options: o}
}

// checkCreates runs the rules that hold only for a service that does not exist yet.
func checkCreates(f *fleet.Fleet, p *plan.Plan) diag.List {
	var diags diag.List
	for _, step := range p.Steps {
		if step.Action == plan.Create {
			diags = append(diags, rules.CheckCreate(f, f.Resource(step.Key))...)
		}
	}
	return diags
}
