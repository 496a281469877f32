package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/metrics"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// A Proposal is a plan with the open connection that can carry it out. Close it when done.
type Proposal struct {
	Plan  *plan.Plan
	Graph *graph.Graph

	fleet   *fleet.Fleet
	options plan.Options
	conn    connection
	// secrets returns the credentials of the whole fleet, to hide in logs.
	secrets func() []string
	// anonymous holds the IDs of the public services whose checks go without a token, since none can be had.
	anonymous sync.Map
}

// proposal joins a plan of the fleet to the options that it was made with, and to the connection. It hides the plan's credentials.
func (c compiled) proposal(p *plan.Plan, o plan.Options, r *reading) *Proposal {
	values := c.valuesOf(p, r)
	values.HideEverywhere()
	return &Proposal{Plan: p, Graph: c.graph, fleet: c.fleet, options: o, conn: r.connection, secrets: sync.OnceValue(values.Secrets)}
}

// valuesOf returns the plan's changes, and all that is declared or has been read, whether it is selected or not.
func (c compiled) valuesOf(p *plan.Plan, r *reading) change.Fleet {
	values := change.Fleet{Resources: slices.Collect(maps.Values(r.inventory.Resources))}
	if !c.isUnconfigured() {
		values.Declared = c.from.source.Credentials()
	}
	for _, declared := range c.fleet.Resources {
		values.Resources = append(values.Resources, declared.Written)
		values.Schedules = append(values.Schedules, declared.Schedules...)
	}
	for _, step := range p.Steps {
		values.Changes = append(values.Changes, step.Changes)
	}
	return values
}

// Close ends the connection.
func (p *Proposal) Close() { p.conn.close() }

// Apply carries out the plan. Of the options, it takes Parallelism, Timeout and Observer, and sets the rest itself.
func (p *Proposal) Apply(ctx context.Context, o apply.Options) []apply.Result {
	o.Version = p.options.Version
	o.Callers = p.readCallers
	o.Metrics, o.Check = metrics.NewReader(p.conn.metrics), p.check
	return apply.Run(ctx, p.conn.client, p.Plan, o)
}

// ServerCheck sends each planned create and update with validateOnly, and returns what the server refuses,
// after the findings of CheckCanaries.
func (p *Proposal) ServerCheck(ctx context.Context) diag.List {
	steps := slices.DeleteFunc(slices.Clone(p.Plan.Steps), func(s *plan.Step) bool { return s.Spec.Write == nil || s.Action == plan.Delete })
	refusals := tryAll(ctx, steps, func(ctx context.Context, step *plan.Step) error {
		return p.conn.client.Validate(ctx, step.ID, step.Spec.Write)
	})
	if err := context.Cause(ctx); err != nil {
		return withError(nil, err)
	}
	diags := p.CheckCanaries(ctx)
	for _, step := range steps {
		if err := refusals[step]; err != nil {
			diags.Errorf("server-check", p.fleet.Resource(step.Key).Source.Locate(nil), step.Key, "%v", err)
		}
	}
	return diags
}
