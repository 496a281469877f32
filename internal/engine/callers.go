package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// listBestEffort lists the resources in the fleet's projects, because a caller or an orphan may be in any region.
// It tolerates failures. Jobs and worker pools are listed only in the configured regions and in extraRegions.
func (r *liveReader) listBestEffort(ctx context.Context, f *fleet.Fleet, extraRegions []string) {
	locations := slices.DeleteFunc(f.Locations(extraRegions), func(l addr.Location) bool { return slices.Contains(r.listed, l) })
	known := projectsOf(r.listed)
	projects := slices.DeleteFunc(projectsOf(locations), func(project string) bool { return slices.Contains(known, project) })
	r.listed = append(r.listed, locations...)
	r.inventory.ListBestEffort(ctx, projects, locations)
}

// listProjects lists the resources in the fleet's projects. Without --prune, the list is best-effort. With --prune, it returns an
// error unless it can list services, and each kind that the fleet declares, in every region where --prune may delete.
func (r *liveReader) listProjects(ctx context.Context, f *fleet.Fleet, o plan.Options) error {
	r.listBestEffort(ctx, f, o.PruneRegions)
	if !o.Prune {
		return nil
	}
	var collections []addr.Collection
	for _, k := range kind.All {
		if k == kind.Service || slices.ContainsFunc(f.Resources, func(res *fleet.Resource) bool { return res.Kind == k }) {
			for _, l := range f.Locations(o.PruneRegions) {
				collections = append(collections, addr.Collection{Kind: k, Location: l})
			}
		}
	}
	if err := r.inventory.List(ctx, collections); err != nil {
		return err
	}
	for _, c := range collections {
		if err := r.inventory.Unlisted[c]; err != nil {
			return fmt.Errorf("--prune must see all %ss: %w", c.Kind.Noun, err)
		}
	}
	r.inventory.ListAllRegions(ctx, projectsOf(f.Locations(nil)))
	return nil
}

// searchForMovedResources searches every region of each project in which the plan creates a job or a worker pool.
// The resource may have moved from another region. Unlike a service, the old copy would keep running even though nothing calls it.
func (r *liveReader) searchForMovedResources(ctx context.Context, c compiled) {
	var locations []addr.Location
	for _, key := range c.selected {
		if res := c.fleet.Resource(key); c.fleet.Name != "" && res.Kind != kind.Service && !kind.Exists(r.get(res)) {
			locations = append(locations, res.Location)
		}
	}
	r.inventory.ListAllRegions(ctx, projectsOf(locations))
}

// projectsOf returns the distinct projects of the locations, sorted.
func projectsOf(locations []addr.Location) []string {
	var projects []string
	for _, l := range locations {
		projects = append(projects, l.Project)
	}
	slices.Sort(projects)
	return slices.Compact(projects)
}

// searchCallers also lists the given locations, where callers have been found before. It returns the places where a caller could
// have been missed: locations that could not be listed, and projects whose all-regions list call failed.
func (r *liveReader) searchCallers(ctx context.Context, locations []addr.Location) (unlisted []addr.Location, err error) {
	if err := r.inventory.Search(ctx, locations); err != nil {
		return nil, err
	}
	unlisted = slices.Clone(r.inventory.Unreachable)
	for _, project := range r.inventory.Partial {
		whole := addr.Location{Project: project, Region: addr.AllRegions}
		if !slices.Contains(unlisted, whole) {
			unlisted = append(unlisted, whole)
		}
	}
	return unlisted, nil
}

// warnOfUnlisted warns about each place that could not be listed, since a caller or an orphan there may have been missed.
func (r *liveReader) warnOfUnlisted(p *plan.Plan, o plan.Options) diag.List {
	const rule = "partial-listing"
	var diags diag.List
	var places []string
	for _, l := range p.Unlisted {
		if l.Region != addr.AllRegions || !slices.Contains(r.inventory.Partial, l.Project) {
			places = append(places, l.Describe())
			continue
		}
		consequence := "a caller in a region that runcue does not know of is not seen"
		if o.Prune {
			consequence = "--prune sees only those that the configuration or --prune-region names"
		}
		diags.Warnf(rule, diag.Pos{}, "", "the regions of %s could not be listed at once, so %s", l.Project, consequence)
	}
	for c := range r.inventory.Unlisted {
		if c.Kind != kind.Service && (o.Prune || p.DependsOnCallers) && !slices.Contains(p.Unlisted, c.Location) {
			places = append(places, "the "+c.Kind.Noun+"s of "+c.Describe())
		}
	}
	if len(places) > 0 {
		slices.Sort(places)
		diags.Warnf(rule, diag.Pos{}, "", "%s could not be listed, so runcue may miss a caller or an orphan there", strings.Join(places, ", "))
	}
	return diags
}

// readCallers builds a new index of callers from the live state. It reads all resources, and any older revisions that still serve.
func (p *Proposal) readCallers(ctx context.Context) (*callers.Index, error) {
	fresh := newLiveReader(p.conn)
	if err := fresh.listProjects(ctx, p.fleet, p.options); err != nil {
		return nil, err
	}
	if err := fresh.inventory.Read(ctx, idsOf(p.fleet, p.fleet.Keys())); err != nil {
		return nil, err
	}
	unlisted, err := fresh.searchCallers(ctx, slices.Concat(p.Plan.CallerLocations, p.fleet.Locations(p.options.PruneRegions)))
	if err != nil {
		return nil, err
	}
	live := snapshot.Of(fresh.inventory.Resources)
	live.Unlisted = unlisted
	for id, revision := range p.revisions {
		// A resource that has been created again may reuse the name of a revision.
		if revision != nil && !live.Get(id.Owner).GetCreateTime().AsTime().After(revision.GetCreateTime().AsTime()) {
			live.Revisions[id] = revision
		}
	}
	index := callers.NewIndex(p.fleet, live, nil)
	if len(index.Missing) == 0 {
		return index, nil
	}
	if err := fresh.readRevisions(ctx, live, index.Missing); err != nil {
		return nil, err
	}
	return callers.NewIndex(p.fleet, live, nil), nil
}
