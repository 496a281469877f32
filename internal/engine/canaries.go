package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/metrics"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/monitoring"
)

// CheckCanaries verifies, before any write, that runcue can send the canaries' HTTP checks and read their metrics.
func (p *Proposal) CheckCanaries(ctx context.Context) diag.List {
	var checked []*plan.Step
	analyzed := map[string]*plan.Step{} // one step per project
	for _, step := range p.Plan.Steps {
		if step.Rollout.CheckPath != "" {
			checked = append(checked, step)
		}
		if step.Rollout.NeedsMetrics() {
			analyzed[step.ID.Project] = cmp.Or(analyzed[step.ID.Project], step)
		}
	}
	noToken := tryAll(ctx, checked, p.tryToken)
	noMetrics := tryAll(ctx, slices.Collect(maps.Values(analyzed)), p.tryMetrics)
	if err := context.Cause(ctx); err != nil {
		return withError(nil, err)
	}
	var diags diag.List
	for _, step := range p.Plan.Steps {
		if err := noToken[step]; err != nil {
			at := p.fleet.Resource(step.Key).Source.Locate(fieldpath.Of("canary.check"))
			diags.Errorf("canary-check", at, step.Key, "the service is private, so its check needs an ID token: %v", err)
		}
		if err := noMetrics[step]; err != nil {
			at := p.fleet.Resource(step.Key).Source.Locate(fieldpath.Of("canary"))
			diags.Errorf("canary-metrics", at, step.Key, "the canaries of %s cannot be analyzed: %v", step.ID.Project, err)
		}
	}
	return diags
}

// tryToken returns an error if the step's check needs an ID token and none is available.
func (p *Proposal) tryToken(ctx context.Context, step *plan.Step) error {
	_, err := p.conn.checks.Token(ctx, kind.AsService(step.Live).GetUri())
	if err == nil {
		return nil
	}
	policy, _ := p.conn.client.Policy(ctx, step.ID) // if the policy cannot be read, assume that the service is private
	iamDisabled := kind.AsService(step.Live).GetInvokerIamDisabled() && kind.AsService(step.Spec.After).GetInvokerIamDisabled()
	if !iamDisabled && !iam.Has(iam.Without(iam.Invokers(policy), step.Access.LoseAccess()), iam.AllUsers) {
		return err
	}
	p.anonymous.Store(step.ID, true)
	return nil
}

// tryMetrics returns an error if the project's metrics cannot be read.
// It accepts an incomplete response, because the data may be complete by the time the canary is analyzed.
func (p *Proposal) tryMetrics(ctx context.Context, step *plan.Step) error {
	serving := traffic.LatestReady(step.Live)
	subject := &metrics.Subject{Location: step.ID.Location, Spec: step.Rollout.Spec, Revision: serving, Stable: serving, Since: time.Now()}
	_, err := metrics.NewReader(p.conn.metrics).ReadAlone(ctx, subject)
	if errors.Is(err, monitoring.ErrIncomplete) {
		return nil
	}
	return err
}

// check implements canaries.Checker.
func (p *Proposal) check(ctx context.Context, id addr.ID, url, audience string) error {
	var token string
	if _, anonymous := p.anonymous.Load(id); !anonymous {
		var err error
		token, err = p.conn.checks.Token(ctx, audience)
		if err != nil {
			return fmt.Errorf("%w: %w", canaries.ErrNotChecked, err)
		}
	}
	code, err := p.conn.checks.Get(ctx, url, token)
	switch {
	case err != nil || code/100 == 2:
		return err
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%w: it answered %d %s, so the deployer may lack run.routes.invoke",
			canaries.ErrNotChecked, code, http.StatusText(code))
	}
	return fmt.Errorf("it answered %d %s", code, http.StatusText(code))
}

// addCanaryMetrics fills in the metrics of each canary that has traffic and uses metric analysis.
// Metrics that cannot be read within a few seconds are left out.
func (c connection) addCanaryMetrics(ctx context.Context, statuses []status.Status) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	m := metrics.NewReader(c.metrics)
	subjects := map[*status.Canary]*metrics.Subject{}
	for _, s := range statuses {
		if canary := s.Canary; canary != nil && canary.Share > 0 && canary.Spec.ReadsMetrics() {
			subjects[canary] = &metrics.Subject{
				Location: s.ID.Location, Spec: canary.Spec, Revision: canary.Revision, Stable: canary.Stable, Percent: canary.Share,
				Since: time.Now().Add(-min(time.Since(canary.Since), canary.Spec.Hold)),
			}
			defer m.Watch(subjects[canary])()
		}
	}
	for canary, subject := range subjects {
		if measured, err := m.Read(ctx, subject, time.Minute); err == nil {
			canary.Metrics = &measured
		}
	}
}
