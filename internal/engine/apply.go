package engine

import (
	"context"

	"github.com/runcue/runcue/internal/deploy/apply"
)

// Apply carries out the session's plan. It fills in the options that follow from the session.
func (s *Session) Apply(ctx context.Context, o apply.Options) []apply.Result {
	o.Version, o.Usage = s.request.Version, s.readUsage
	return apply.Run(ctx, s.client, s.Plan, o)
}
