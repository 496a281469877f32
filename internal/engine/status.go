package engine

import (
	"context"
	"maps"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/parallel"
)

// Status reads the selected resources and returns the status of each. Like Rollback, it runs no rules.
func Status(ctx context.Context, request Request) ([]status.Status, diag.List) {
	c := locate("status", request.Config, request.Selection, needAddresses)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	conn, err := request.Target.connect(ctx, c.fleet)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	defer conn.close()
	r := newLiveReader(conn)
	if c.isUnconfigured() {
		statuses, diags := r.statusWithoutConfiguration(ctx, c)
		conn.explainFailures(ctx, c, statuses, !request.NoLogs)
		return statuses, diags
	}
	c, err = r.readFleet(ctx, c)
	if err != nil || c.diags.HasErrors() {
		return nil, withError(c.diags, err)
	}
	request.IgnoreDigests = true
	in, err := r.readInput(ctx, c.withoutUncompiled(), request.Options)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	r.readPoliciesIfAllowed(ctx, in.Live, idsOf(c.fleet, c.selected))
	p, err := makePlan(ctx, r, in, plan.Make) // the plan's changes are the drift
	if err != nil {
		return nil, withError(c.diags, err)
	}
	in.Selected = c.selected
	if err := r.readRevisions(ctx, in.Live, status.RevisionsToRead(in)); err != nil {
		return nil, withError(c.diags, err)
	}
	diags := c.diags
	for _, d := range p.Diagnostics {
		if d.Rule != plan.RuleNotServing && d.Rule != plan.RuleRunDue {
			d.Severity = diag.Warning // errors that would block apply do not fail status
			diags = append(diags, d)
		}
	}
	statuses := status.Of(in, p)
	conn.addCanaryMetrics(ctx, statuses)
	conn.explainFailures(ctx, c, statuses, !request.NoLogs)
	return statuses, diags
}

// statusWithoutConfiguration returns the status of resources that were given by full name. It cannot detect drift.
func (r *liveReader) statusWithoutConfiguration(ctx context.Context, c compiled) ([]status.Status, diag.List) {
	resources, err := parallel.ReadAll(ctx, idsOf(c.fleet, c.selected), r.client.Get)
	in := c.input(snapshot.Of(resources), plan.Options{})
	if err == nil {
		err = r.readRevisions(ctx, in.Live, status.RevisionsToRead(in))
	}
	if err != nil {
		return nil, withError(nil, err)
	}
	r.readPoliciesIfAllowed(ctx, in.Live, idsOf(c.fleet, c.selected))
	return status.Of(in, &plan.Plan{}), nil
}

// readPoliciesIfAllowed adds the IAM policies of the live services among ids. It stores nil for a policy that cannot be read.
func (r *liveReader) readPoliciesIfAllowed(ctx context.Context, live snapshot.Snapshot, ids []addr.ID) {
	ids = slices.DeleteFunc(ids, func(id addr.ID) bool {
		return id.Kind != kind.Service || !kind.Exists(live.Get(id)) || live.Policies[id] != nil
	})
	policies, _ := parallel.ReadAll(ctx, ids, func(ctx context.Context, id addr.ID) (*iampb.Policy, error) {
		policy, _ := r.client.Policy(ctx, id) // on error, status omits whether the service is public
		return policy, nil
	})
	maps.Copy(live.Policies, policies)
}
