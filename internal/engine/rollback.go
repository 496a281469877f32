package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
	"github.com/runcue/runcue/internal/plan"
)

// Rollback plans moving the selected services' traffic back. It runs no rules:
// a finding about another service must not stand in the way in an incident.
func Rollback(ctx context.Context, r Request, rollback plan.Rollback) *Session {
	s := &Session{request: r}
	return s.run(ctx, s.compile, s.connect, func(ctx context.Context) error {
		if rollback.To != "" && len(s.keys) > 1 {
			return errors.New("--to names one service's revision, so it takes one key")
		}
		ids := s.ids(s.keys)
		in := s.input()
		var err error
		if in.Live.Services, err = readAll(ctx, ids, s.client.Get); err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, func(id fleet.ID) bool { return rollback.Release || in.Live.Services[id] == nil })
		all, err := readAll(ctx, ids, s.client.Revisions)
		if err != nil {
			return err
		}
		for id, revisions := range all {
			for _, revision := range revisions {
				in.Live.Revisions[plan.RevisionID{Service: id, Name: meaning.ShortName(revision.GetName())}] = revision
			}
		}
		s.Plan = plan.MakeRollback(in, rollback)
		return nil
	}, s.checkPlan)
}
