package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// listAllRegions lists each of the fleet's projects whole, since a caller or a leftover may be in any region.
func (r *reading) listAllRegions(ctx context.Context, f *fleet.Fleet) {
	if r.triedAllRegions {
		return
	}
	r.triedAllRegions = true
	var projects []string
	for _, res := range f.Resources {
		projects = append(projects, res.Project)
	}
	slices.Sort(projects)
	r.inventory.ListAllRegions(ctx, slices.Compact(projects))
}

// listProjects is listAllRegions, but with --prune it fails unless it sees every region where that may delete.
func (r *reading) listProjects(ctx context.Context, f *fleet.Fleet, o plan.Options) error {
	r.listAllRegions(ctx, f)
	if !o.Prune {
		return nil
	}
	locations := plan.PruneLocations(f, o.PruneRegions)
	if err := r.inventory.List(ctx, locations); err != nil {
		return err
	}
	for _, l := range locations {
		if err := r.inventory.Unlisted[l]; err != nil {
			return fmt.Errorf("--prune must see all services: %w", err)
		}
	}
	return nil
}

// searchCallers also reads the locations where callers have been. It returns the places that may
// hide one: those that could not be listed, and each project whose listing of all regions failed.
func (r *reading) searchCallers(ctx context.Context, locations []addr.Location) (unseen []addr.Location, err error) {
	if err := r.inventory.Search(ctx, locations); err != nil {
		return nil, err
	}
	unseen = slices.Clone(r.inventory.Unseen)
	for _, project := range r.inventory.Partial {
		whole := addr.Location{Project: project, Region: addr.AllRegions}
		if !slices.Contains(unseen, whole) {
			unseen = append(unseen, whole)
		}
	}
	return unseen, nil
}

// warnOfUnseen names each place where a caller or a leftover could have been missed.
func warnOfUnseen(unseen []addr.Location, partial []string, o plan.Options) diag.List {
	const rule = "partial-listing"
	var diags diag.List
	var places []string
	for _, l := range unseen {
		if l.Region != addr.AllRegions || !slices.Contains(partial, l.Project) {
			places = append(places, l.Describe())
			continue
		}
		consequence := "a caller in a region that runcue does not know of is not seen"
		if o.Prune {
			consequence = "--prune sees only those that the configuration or --prune-region names"
		}
		diags.Warnf(rule, diag.Pos{}, "", "the regions of %s could not be listed at once, so %s", l.Project, consequence)
	}
	if len(places) > 0 {
		slices.Sort(places)
		diags.Warnf(rule, diag.Pos{}, "", "%s could not be listed, so a caller or a leftover there is not seen", strings.Join(places, ", "))
	}
	return diags
}

// readUsage finds out afresh who calls whom. It reads all services, and the older revisions that still serve.
func (p *Proposal) readUsage(ctx context.Context) (*plan.Usage, error) {
	fresh := newReading(p.conn.client)
	if err := fresh.listProjects(ctx, p.fleet, p.options); err != nil {
		return nil, err
	}
	if err := fresh.inventory.Read(ctx, idsOf(p.fleet, p.fleet.Keys())); err != nil {
		return nil, err
	}
	unseen, err := fresh.searchCallers(ctx, p.Plan.CallerLocations)
	if err != nil {
		return nil, err
	}
	live := liveOf(fresh.inventory.Resources)
	live.Unseen = unseen
	usage := plan.UsageOf(p.fleet, live)
	if len(usage.Unread) == 0 {
		return usage, nil
	}
	if err := fresh.readRevisions(ctx, live, usage.Unread); err != nil {
		return nil, err
	}
	return plan.UsageOf(p.fleet, live), nil
}
