package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// Destroy plans the deletion of every resource that has the fleet's label.
// From the configuration it needs only the fleet's name, its addresses and its external services.
// The proposal is nil if there are errors.
func Destroy(ctx context.Context, request Request) (*Proposal, diag.List) {
	c := compileFleet(request.Config, Selection{}, needAddresses)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	request.Prune = true
	switch {
	case c.fleet.Name == "":
		return nil, withError(c.diags, errors.New(`destroy needs the fleet's name to find its live resources; add fleet: "NAME" and apply`))
	case c.fleet.UncompiledExternal:
		return nil, withError(c.diags, errors.New("external has an error, so destroy cannot tell which services to keep; fix it first"))
	}
	if err := checkPrune(c.fleet, request); err != nil {
		return nil, withError(c.diags, err)
	}
	return proposeWith(ctx, request.Target.newReader, c, func(r *liveReader) (*Proposal, diag.List) {
		p, err := r.planDestroy(ctx, c, request.Options)
		if err != nil {
			return nil, withError(c.diags, err)
		}
		diags := slices.Concat(c.diags, r.warnOfUnlisted(p, request.Options))
		return c.proposal(p, request.Options, r), diags
	})
}

func (r *liveReader) planDestroy(ctx context.Context, c compiled, o plan.Options) (*plan.Plan, error) {
	if err := r.listProjects(ctx, c.fleet, o); err != nil {
		return nil, err
	}
	c.selected = nil // destroy keeps none of the declared resources
	in, err := r.readInput(ctx, c, o)
	if err != nil {
		return nil, err
	}
	return makePlan(ctx, r, in, plan.MakeDestroy)
}

// Confirmation returns the text that the user must enter to destroy the fleet.
// It includes the project, because staging and production often use the same fleet name.
func Confirmation(p *plan.Plan) string {
	return strings.Join(projectsOf(p.Locations), ",") + "/" + p.FleetName
}
