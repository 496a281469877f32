package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/metrics"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// A Proposal is a plan together with an open connection for applying it. The caller must call Close.
type Proposal struct {
	Plan  *plan.Plan
	Graph *graph.Graph

	fleet   *fleet.Fleet
	options plan.Options
	conn    connection
	// revisions holds those that the plan has read.
	revisions map[snapshot.RevisionID]*runpb.Revision
	// secrets returns the credentials of the whole fleet, to hide in logs.
	secrets func() []string
	// anonymous is the set of IDs of public services that are checked without an ID token, because no token is available.
	anonymous sync.Map
}

// proposal returns a Proposal for p, with the options and the connection that produced it. It hides the credentials in the plan.
func (c compiled) proposal(p *plan.Plan, o plan.Options, r *liveReader) *Proposal {
	values := c.valuesOf(p, r)
	values.HideEverywhere()
	return &Proposal{
		Plan: p, Graph: c.graph, fleet: c.fleet, options: o, conn: r.connection, revisions: r.revisions, secrets: sync.OnceValue(values.Secrets),
	}
}

// valuesOf returns the values to search for credentials: the plan's changes, and every declared or live resource, selected or not.
func (c compiled) valuesOf(p *plan.Plan, r *liveReader) change.Fleet {
	values := change.Fleet{Resources: slices.Collect(maps.Values(r.inventory.Resources))}
	if !c.isUnconfigured() {
		values.Declared = c.from.source.Credentials()
	}
	for _, declared := range c.fleet.Resources {
		values.Resources = append(values.Resources, declared.Written)
		values.Schedules = append(values.Schedules, declared.Schedules...)
		values.Subscriptions = append(values.Subscriptions, declared.Subscriptions...)
	}
	for _, step := range p.Steps {
		values.Changes = append(values.Changes, step.Changes)
	}
	return values
}

// Close ends the connection.
func (p *Proposal) Close() { p.conn.close() }

// Apply applies the plan. It uses the Parallelism, Timeout and Observer fields of o, and sets the other fields itself.
func (p *Proposal) Apply(ctx context.Context, o apply.Options) []apply.Result {
	o.Version = p.options.Version
	o.Callers = p.readCallers
	o.Metrics, o.Check = metrics.NewReader(p.conn.metrics), p.check
	return apply.Run(ctx, p.conn.client, p.Plan, o)
}

// ServerCheck sends each planned create and update with validateOnly.
// It returns the diagnostics of CheckCanaries, followed by an error for each write that the server rejects.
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
