package engine

import (
	"context"

	"github.com/runcue/runcue/internal/deploy/preflight"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/lookup"
)

// Preflight looks up what the templates and subscriptions that the plan writes refer to. If it writes neither, Preflight makes no call.
func (p *Proposal) Preflight(ctx context.Context, mode preflight.Mode) diag.List {
	clients := preflight.Clients{Registry: p.conn.registry, Pubsub: p.conn.pubsub, Lookup: lookup.New(p.conn.client.Conn())}
	defer clients.Lookup.Close()
	diags := preflight.Run(ctx, p.fleet, p.Plan, mode, clients.Check)
	if err := context.Cause(ctx); err != nil {
		return withError(nil, err)
	}
	return diags
}
