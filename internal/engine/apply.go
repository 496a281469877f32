package engine

import (
	"context"

	"github.com/runcue/runcue/internal/apply"
)

// Apply carries out the session's plan. It fills in the options that follow from the session.
func (s *Session) Apply(ctx context.Context, o apply.Options) []apply.Result {
	o.Version, o.Usage = s.request.Version, s.readUsage
	if s.needs == wholeFleet { // else it is a rollback, where no service should wait for another
		o.Order = s.Graph
	}
	return apply.Run(ctx, s.client, s.Plan, o)
}
