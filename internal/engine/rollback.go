package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// Rollback plans moving the selected services' traffic back. It runs no rules:
// a finding about another service must not stand in the way in an incident.
func Rollback(ctx context.Context, r Request, rollback plan.Rollback) *Session {
	s := &Session{request: r, needs: addresses}
	if rollback.Release { // traffic then goes as declared
		s.needs = selectedServices
	}
	return s.run(ctx, s.compile, s.connect, func(ctx context.Context) error {
		if rollback.To != "" && len(s.keys) > 1 {
			return errors.New("--to names one service's revision, so it takes one key")
		}
		ids := s.ids(s.keys)
		in := s.input()
		var err error
		if in.Live.Resources, err = readAll(ctx, ids, s.client.Get); err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, func(id addr.ID) bool { return rollback.Release || !kind.Exists(in.Live.Get(id)) })
		all, err := readAll(ctx, ids, s.client.Revisions)
		if err != nil {
			return err
		}
		for id, revisions := range all {
			for _, revision := range revisions {
				in.Live.Revisions[plan.RevisionID{Service: id, Name: addr.ShortName(revision.GetName())}] = revision
			}
		}
		s.readCallees(ctx, in, plan.MakeRollback(in, rollback))
		s.Plan = plan.MakeRollback(in, rollback)
		return nil
	}, s.checkPlan)
}

// readCallees adds the services that the rollback's targets refer to. They only
// serve a warning, so one that cannot be read at once is left out.
func (s *Session) readCallees(ctx context.Context, in plan.Input, p *plan.Plan) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	type reading struct {
		service kind.Root
		err     error
	}
	readings, _ := readAll(ctx, plan.Callees(in, p), func(ctx context.Context, id addr.ID) (reading, error) {
		service, err := s.client.Get(ctx, id)
		return reading{service, err}, nil
	})
	for id, r := range readings {
		if _, selected := in.Live.Resources[id]; r.err == nil && !selected {
			in.Live.Resources[id] = r.service
		}
	}
}
