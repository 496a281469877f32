package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/parallel"
)

// Plan vets the fleet, reads the live resources, and computes the changes. It writes nothing. The proposal is nil if there are errors.
func Plan(ctx context.Context, r Request) (*Proposal, diag.List) {
	early := &headStart{request: r}
	r.Config.Located = func(outline *fleet.Fleet) { early.begin(ctx, outline) }
	c := compileFleet(r.Config, r.Selection, needRules)
	if !c.diags.HasErrors() {
		allowed, err := expandAllowRejected(c.fleet, r.AllowRejected)
		r.AllowRejected = allowed
		c.diags = withError(c.diags, cmp.Or(checkPrune(c.fleet, r), checkSkipRun(c.fleet, r.SkipRun), err))
	}
	if c.diags.HasErrors() {
		early.abandon()
		return nil, c.diags
	}
	return proposeWith(ctx, early.finish, c, func(live *liveReader) (*Proposal, diag.List) {
		return live.propose(ctx, c, r.planOptions(live.connection))
	})
}

// proposeWith connects and calls propose. It closes the connection if propose reports errors.
func proposeWith(
	ctx context.Context, connect func(context.Context, *fleet.Fleet) (*liveReader, error), c compiled,
	propose func(*liveReader) (*Proposal, diag.List),
) (*Proposal, diag.List) {
	r, err := connect(ctx, c.fleet)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	proposal, diags := propose(r)
	if diags.HasErrors() {
		r.close()
		return nil, diags
	}
	return proposal, diags
}

// propose is the part of Plan that needs a connection.
func (r *liveReader) propose(ctx context.Context, c compiled, o plan.Options) (*Proposal, diag.List) {
	if c.findsOrphans() {
		if err := r.listProjects(ctx, c.fleet, o); err != nil {
			return nil, withError(c.diags, err)
		}
	}
	c, err := r.readFleet(ctx, c)
	if err != nil || c.diags.HasErrors() {
		return nil, withError(c.diags, err)
	}
	if len(c.from.selection.Images)+len(c.from.selection.ImageFiles) > 0 {
		if err := c.fleet.ShareImages(c.graph.Dependants, o.SkipRun); err != nil {
			return nil, withError(c.diags, err)
		}
	}
	r.searchForMovedResources(ctx, c)
	inherited, problems := r.inheritImages(ctx, c)
	if c.diags = append(c.diags, problems...); c.diags.HasErrors() {
		return nil, c.diags
	}
	c.diags = append(c.diags, r.resolveImages(ctx, c)...)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	o.Note.Message = r.storedMessage(c, o.Note.Message)
	in, err := r.readInput(ctx, c, o)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	p, err := makePlan(ctx, r, in, plan.Make)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	inherited.explainIn(p)
	diags := slices.Concat(c.diags, p.Diagnostics, r.warnOfUnlisted(p, o), checkCreates(c.fleet, p))
	return c.proposal(p, o, r), diags
}

// checkPrune rejects --prune when a resource that is missing from the configuration might still be wanted.
// An empty fleet needs no check here, because it does not compile.
func checkPrune(f *fleet.Fleet, r Request) error {
	switch {
	case !r.Prune && len(r.PruneRegions) > 0:
		return errors.New("--prune-region needs --prune")
	case !r.Prune:
		return nil
	case f.Name == "":
		return errors.New(`--prune needs the fleet's name to find its live resources; add fleet: "NAME" and apply`)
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

// expandAllowRejected returns the keys that the values of --allow-rejected match.
func expandAllowRejected(f *fleet.Fleet, patterns []string) ([]string, error) {
	var keys []string
	for _, pattern := range patterns {
		matches := slices.DeleteFunc(f.Keys(), func(key string) bool { return !selects([]string{pattern}, key) })
		if len(matches) == 0 {
			return nil, fmt.Errorf("--allow-rejected takes the key of a resource, not %q%s", pattern, keyHint(f, pattern))
		}
		keys = append(keys, matches...)
	}
	return keys, nil
}

// readInput reads what the planner needs besides the resources themselves.
func (r *liveReader) readInput(ctx context.Context, c compiled, o plan.Options) (plan.Input, error) {
	in := c.input(snapshot.Of(r.inventory.Resources), o)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		in.Live.Executions, err = r.readExecutions(ctx, c)
		return err
	})
	g.Go(func() (err error) {
		if in.Attachments, err = r.readAttachments(ctx, c, o); err == nil {
			in.Live.Policies, err = r.readPolicies(ctx, c, in.Attachments)
		}
		return err
	})
	err := g.Wait()
	return in, err
}

// makePlan plans the selected resources. It reads any further input that the planner needs, such as callers in other locations.
func makePlan(ctx context.Context, r *liveReader, in plan.Input, planner func(plan.Input) *plan.Plan) (*plan.Plan, error) {
	p, err := r.planUntilComplete(ctx, in, planner)
	if err != nil || !p.DependsOnCallers && !in.Prune {
		return p, err
	}

	// The plan may revoke access or delete a resource. Search more widely for callers that still need it, and plan again.
	in.Live.Unlisted, err = r.searchCallers(ctx, slices.Concat(p.CallerLocations, in.Fleet.Locations(in.PruneRegions)))
	if err != nil {
		return nil, err
	}
	return r.planUntilComplete(ctx, in, planner)
}

// planUntilComplete runs the planner, reads the inputs that the plan reports as missing, and repeats until none are missing.
func (r *liveReader) planUntilComplete(ctx context.Context, in plan.Input, planner func(plan.Input) *plan.Plan) (*plan.Plan, error) {
	for {
		p := planner(in)
		missing := p.Missing
		if in.IgnoreDigests {
			missing.Images = nil
		}
		if len(missing.Revisions)+len(missing.Images)+len(missing.Policies) == 0 {
			return p, nil
		}
		r.lookUpDigests(ctx, in.Live, missing.Images)
		policies, err := parallel.ReadAll(ctx, missing.Policies, r.client.Policy)
		if err != nil {
			return nil, err
		}
		maps.Copy(in.Live.Policies, policies)
		if err := r.readRevisions(ctx, in.Live, missing.Revisions); err != nil {
			return nil, err
		}
	}
}

func (c compiled) input(live snapshot.Snapshot, o plan.Options) plan.Input {
	o.Now = time.Now().UTC().Truncate(time.Millisecond) // history tells two rollbacks apart by this time
	in := plan.Input{Fleet: c.fleet, Graph: c.graph, Selected: c.selected, FindOrphans: c.findsOrphans(), Live: live, Options: o}
	if c.from.source != nil { // a fleet that is built from full resource names has no files
		in.OmittedFiles = c.from.source.OmittedFiles()
	}
	return in
}

// checkCreates runs the rules that apply only to resources that do not exist yet.
func checkCreates(f *fleet.Fleet, p *plan.Plan) diag.List {
	var diags diag.List
	for _, step := range p.Steps {
		if step.Action == plan.Create {
			diags = append(diags, rules.CheckCreate(f, f.Resource(step.Key))...)
		}
	}
	return diags
}
