package engine

import (
	"context"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/apply"
	"github.com/runcue/runcue/internal/plan"
)

// Apply carries out the session's plan. It fills in the options that follow from the session.
func (s *Session) Apply(ctx context.Context, o apply.Options) []apply.Result {
	o.Version, o.Usage = s.request.Version, s.readUsage
	if s.vetted { // else it is a rollback, where no service should wait for another
		o.Order = s.Graph
	}
	return apply.Run(ctx, s.client, s.Plan, o)
}

// readUsage reads all services again, and the older revisions that still serve.
func (s *Session) readUsage(ctx context.Context) (*plan.Usage, error) {
	survey := s.client.NewSurvey()
	if err := s.sweep(ctx, survey); err != nil {
		return nil, err
	}
	if err := survey.Read(ctx, s.ids(s.Fleet.Keys())); err != nil {
		return nil, err
	}
	live := plan.Live{Services: survey.Services, Revisions: map[plan.RevisionID]*runpb.Revision{}}
	usage := plan.UsageOf(live)
	if len(usage.Unread) == 0 {
		return usage, nil
	}
	if err := s.readRevisions(ctx, live, usage.Unread); err != nil {
		return nil, err
	}
	return plan.UsageOf(live), nil
}
