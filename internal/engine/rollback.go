package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/rollback"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/parallel"
)

// Rollback plans moving the selected services' traffic back to an earlier revision.
// It runs no rules, because a finding about another service must not block a rollback during an incident.
// The proposal is nil if there are errors.
func Rollback(ctx context.Context, r Request, to rollback.Options) (*Proposal, diag.List) {
	need := needAddresses
	if to.Release { // --release restores the declared traffic
		need = needRouting
	}
	c := locate("rollback", r.Config, r.Selection, need)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	// A full name is unambiguous, and a rollback does not change the fleet label, so skip the ownership check.
	r.TakeOver = r.TakeOver || c.isUnconfigured()
	c.selected = c.withoutGlobbedJobs()
	if to.To != "" && len(c.selected) > 1 {
		return nil, withError(c.diags, errors.New("--to names one service's revision, so it takes one key"))
	}
	return proposeWith(ctx, r.Target.newReader, c, func(reader *liveReader) (*Proposal, diag.List) {
		p, err := reader.planRollback(ctx, c, r.Options, to)
		if err != nil {
			return nil, withError(c.diags, err)
		}
		return c.proposal(p, r.Options, reader), slices.Concat(c.diags, p.Diagnostics)
	})
}

// withoutGlobbedJobs returns the selected keys without the jobs that were matched only by a glob.
// If that would leave nothing, it returns all the selected keys.
func (c compiled) withoutGlobbedJobs() []string {
	keys := slices.DeleteFunc(slices.Clone(c.selected), func(key string) bool {
		return !c.fleet.Resource(key).Kind.HasRevisions() && !slices.Contains(c.from.selection.Only, key)
	})
	if len(keys) == 0 {
		return c.selected
	}
	return keys
}

func (r *liveReader) planRollback(ctx context.Context, c compiled, o plan.Options, to rollback.Options) (*plan.Plan, error) {
	read := r.readNamed
	if to.Last {
		read = r.readLastRelease
	}
	in := c.input(snapshot.Of(r.inventory.Resources), o)
	if err := read(ctx, in); err != nil {
		return nil, err
	}

	// Plan once to learn which revisions will serve.
	// Then read the services that those revisions call, so that the second plan can warn about them.
	first := rollback.Make(in, to)
	readCallees(ctx, r.client, in.Live, rollback.Callees(in, first))
	return rollback.Make(in, to), nil
}

// readNamed reads the selected resources one by one, with their revisions.
func (r *liveReader) readNamed(ctx context.Context, in plan.Input) error {
	ids := idsOf(in.Fleet, in.Selected)
	resources, err := parallel.ReadAll(ctx, ids, r.client.Get)
	if err != nil {
		return err
	}
	maps.Copy(in.Live.Resources, resources)
	hasNoRevisions := func(id addr.ID) bool { return !kind.Exists(resources[id]) || !id.Kind.HasRevisions() }
	return r.readAllRevisions(ctx, in.Live, slices.DeleteFunc(ids, hasNoRevisions))
}

// readLastRelease reads the whole fleet, and then the revisions that are needed to identify the last release and what it deployed.
func (r *liveReader) readLastRelease(ctx context.Context, in plan.Input) error {
	if err := r.inventory.Read(ctx, idsOf(in.Fleet, in.Fleet.Keys())); err != nil {
		return err
	}
	for {
		ids := rollback.RevisionsToRead(in)
		if len(ids) == 0 {
			return nil
		}
		if err := r.readAllRevisions(ctx, in.Live, ids); err != nil {
			return err
		}
	}
}

func (r *liveReader) readAllRevisions(ctx context.Context, live snapshot.Snapshot, ids []addr.ID) error {
	revisions, err := parallel.ReadAll(ctx, ids, r.client.Revisions)
	maps.Copy(live.AllRevisions, revisions)
	return err
}

// readCallees adds the given services to live. They are used only for a warning, so any that cannot be read quickly are left out.
func readCallees(ctx context.Context, client *cloudrun.Client, live snapshot.Snapshot, ids []addr.ID) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	type answer struct {
		service kind.Root
		err     error
	}
	answers, _ := parallel.ReadAll(ctx, ids, func(ctx context.Context, id addr.ID) (answer, error) {
		service, err := client.Get(ctx, id)
		return answer{service, err}, nil
	})
	for id, a := range answers {
		if _, selected := live.Resources[id]; a.err == nil && !selected {
			live.Resources[id] = a.service
		}
	}
}
