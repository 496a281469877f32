package engine

import (
	"context"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/diag"
)

// Status reads the selected services, and says how each is doing. Like Rollback, it runs no rules.
func Status(ctx context.Context, r Request) ([]status.Status, diag.List) {
	var statuses []status.Status
	s := &Session{request: r, needs: selectedServices}
	defer s.Close()
	s.run(ctx, s.compile, s.connect, s.read, s.resolveNumbers, s.plan, func(ctx context.Context) error {
		in := s.input()
		if err := s.readRevisions(ctx, in.Live, status.RevisionsToRead(in)); err != nil {
			return err
		}
		statuses = status.Of(in, s.Plan)
		for _, d := range s.Plan.Diagnostics { // what would stop an apply does not stop a look
			if d.Severity = diag.Warning; d.Rule != plan.RuleNotServing {
				s.Diagnostics = append(s.Diagnostics, d)
			}
		}
		return nil
	})
	return statuses, s.Diagnostics
}
