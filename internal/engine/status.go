package engine

import (
	"context"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/plan"
)

// Status reads the selected services, and says how each is doing. Like Rollback, it runs no rules.
func Status(ctx context.Context, r Request) ([]plan.Status, diag.List) {
	var statuses []plan.Status
	s := &Session{request: r, needs: selectedServices}
	defer s.Close()
	s.run(ctx, s.compile, s.connect, s.read, s.resolveNumbers, s.plan, func(ctx context.Context) error {
		in := s.input()
		if err := s.readRevisions(ctx, in.Live, plan.OlderServing(in)); err != nil {
			return err
		}
		statuses = plan.Statuses(in, s.Plan)
		for _, d := range s.Plan.Diagnostics { // what would stop an apply does not stop a look
			if d.Severity = diag.Warning; d.Rule != plan.RuleNotServing {
				s.Diagnostics = append(s.Diagnostics, d)
			}
		}
		return nil
	})
	return statuses, s.Diagnostics
}
