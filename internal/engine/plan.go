package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// Plan vets the fleet, reads what is live, and works out the changes. It writes nothing.
func Plan(ctx context.Context, r Request) *Session {
	s := &Session{request: r, needs: wholeFleet}
	return s.run(ctx,
		s.compile,
		s.checkPrune,
		s.connect,
		s.readLeftovers,
		s.read,
		s.resolveNumbers,
		s.plan,
		s.checkPlan,
	)
}

// checkPrune refuses to prune where "not in the configuration" does not mean "unwanted".
// A fleet with no services does not compile.
func (s *Session) checkPrune(context.Context) error {
	switch r := s.request; {
	case !r.Prune && len(r.PruneRegions) > 0:
		return errors.New("--prune-region needs --prune")
	case !r.Prune:
	case s.Fleet.Name == "":
		return errors.New(`--prune needs the fleet's name, which marks its live services; add fleet: "NAME" and apply`)
	case len(r.Selection.Only) > 0:
		return errors.New("--prune does not go with --only; prune with the whole fleet")
	case slices.ContainsFunc(r.PruneRegions, func(region string) bool { return region == "" || region == "-" || region == "global" }):
		return errors.New("--prune-region takes the name of one region")
	}
	return nil
}

func (s *Session) readLeftovers(ctx context.Context) error {
	if !s.whole() {
		return nil
	}
	return s.sweepOnce(ctx)
}

func (s *Session) plan(ctx context.Context) (err error) {
	in := s.input()
	if in.Live.Policies, err = s.readPolicies(ctx); err != nil {
		return err
	}
	p, err := s.makePlan(ctx, in)
	if err == nil && (p.RestsOnCallers || s.request.Prune) {
		if err := s.survey.Search(ctx, p.CallerLocations); err != nil {
			return err
		}
		in.Live.Unseen = s.survey.Unseen
		p, err = s.makePlan(ctx, in)
	}
	s.Plan = p
	return err
}

// makePlan plans until no revision is missing that the plan depends on.
func (s *Session) makePlan(ctx context.Context, in plan.Input) (*plan.Plan, error) {
	for {
		p := plan.Make(in)
		if len(p.Unread) == 0 {
			return p, nil
		}
		if err := s.readRevisions(ctx, in.Live, p.Unread); err != nil {
			return nil, err
		}
	}
}

func (s *Session) checkPlan(context.Context) error {
	s.Diagnostics = append(s.Diagnostics, s.Plan.Diagnostics...)
	s.warnOfUnseen()
	for _, step := range s.Plan.Steps {
		if step.Action == plan.Create {
			s.Diagnostics = append(s.Diagnostics, rules.CheckCreate(s.Fleet, s.Fleet.Resource(step.Key))...)
		}
	}
	return nil
}

// ServerCheck sends each planned create and update with validateOnly, and adds
// what the server refuses to the diagnostics.
func (s *Session) ServerCheck(ctx context.Context) {
	steps := slices.DeleteFunc(slices.Clone(s.Plan.Steps), func(step *plan.Step) bool { return step.Write == nil || step.Action == plan.Delete })
	// A refusal is a value, so that one does not cancel the other checks.
	refusals, _ := readAll(ctx, steps, func(ctx context.Context, step *plan.Step) (refusal, _ error) {
		return s.client.Validate(ctx, step.ID, step.Write), nil
	})
	if err := context.Cause(ctx); err != nil {
		s.Diagnostics.Errorf("", diag.Pos{}, "", "%v", err)
		return
	}
	for _, step := range steps {
		if err := refusals[step]; err != nil {
			s.Diagnostics.Errorf("server-check", s.Fleet.Resource(step.Key).Source.Locate(nil), step.Key, "%v", err)
		}
	}
}
