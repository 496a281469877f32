package cloudrun

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/parallel"
)

// searchRetryBudget limits the retries of best-effort lists. It is short because their failure is not an error.
const searchRetryBudget = time.Second

// An Inventory holds the live resources that have been read, and records which reads failed. It does not repeat a
// read. It is not safe for concurrent use.
type Inventory struct {
	// Resources holds every resource that was read or listed, including those that the caller did not ask for.
	Resources map[addr.ID]kind.Root
	// Unlisted holds the permission error for each collection that the caller may not list.
	Unlisted map[addr.Collection]error
	// Partial holds the projects whose services ListBestEffort could not list in all regions at once.
	Partial []string
	// Unreachable holds the locations that Search or ListAllRegions could not list.
	Unreachable []addr.Location

	client *Client
	mu     sync.Mutex
	// unreachable has an entry for each project whose services were listed in all regions at once. The value holds the
	// regions that the response omitted.
	unreachable map[string][]string
	// The collections and resources that have already been requested.
	askedCollections map[addr.Collection]bool
	askedIDs         map[addr.ID]bool
}

// NewInventory returns an inventory that has read nothing yet.
func (c *Client) NewInventory() *Inventory {
	return &Inventory{
		Resources: map[addr.ID]kind.Root{}, Unlisted: map[addr.Collection]error{}, client: c,
		unreachable: map[string][]string{}, askedCollections: map[addr.Collection]bool{}, askedIDs: map[addr.ID]bool{},
	}
}

// ListBestEffort lists as many resources as it can and ignores failures, which List and Read retry later. It lists
// each project's services in all regions at once, using an undocumented call. Jobs and worker pools have no such call,
// so it lists them in the given locations.
func (v *Inventory) ListBestEffort(ctx context.Context, projects []string, locations []addr.Location) {
	collections := v.unasked(otherKindsIn(locations))
	for _, project := range projects {
		collections = append(collections, servicesIn(addr.Location{Project: project, Region: addr.AllRegions}))
	}
	_ = parallel.Each(ctx, collections, func(ctx context.Context, c addr.Collection) error {
		found, err := v.tryList(ctx, c)
		v.mu.Lock()
		defer v.mu.Unlock()
		v.add(c.Project, found)
		switch {
		case c.Kind == kind.Service && err == nil:
			v.unreachable[c.Project] = found.unreachable
		case c.Kind == kind.Service:
			v.Partial = append(v.Partial, c.Project)
		case transport.Denied(err):
			v.Unlisted[c] = err
		case err != nil:
			delete(v.askedCollections, c)
		}
		return nil
	})
}

// ListAllRegions lists the projects' jobs and worker pools region by region, because no call lists them in all regions at once.
// It ignores rejected requests, because Cloud Run rejects regions that a project may not use. A region that fails for
// any other reason is added to Unreachable.
func (v *Inventory) ListAllRegions(ctx context.Context, projects []string) {
	v.listByRegion(ctx, otherKindsIn(v.allLocationsOf(projects)))
}

// CompletePartial lists services region by region, in the projects whose regions could not be listed at once.
// It treats failures as ListAllRegions does.
func (v *Inventory) CompletePartial(ctx context.Context) {
	var collections []addr.Collection
	for _, l := range v.allLocationsOf(v.Partial) {
		collections = append(collections, addr.Collection{Kind: kind.Service, Location: l})
	}
	v.listByRegion(ctx, collections)
}

func (v *Inventory) allLocationsOf(projects []string) []addr.Location {
	regions := slices.Clone(addr.Regions)
	for id := range v.Resources { // a service may be in a region that is newer than addr.Regions
		if !slices.Contains(regions, id.Region) {
			regions = append(regions, id.Region)
		}
	}
	var locations []addr.Location
	for _, project := range projects {
		for _, region := range regions {
			locations = append(locations, addr.Location{Project: project, Region: region})
		}
	}
	return locations
}

func (v *Inventory) listByRegion(ctx context.Context, collections []addr.Collection) {
	_ = parallel.Each(ctx, v.unasked(collections), func(ctx context.Context, c addr.Collection) error {
		found, err := v.tryList(ctx, c)
		v.mu.Lock()
		defer v.mu.Unlock()
		v.add(c.Project, found)
		if err != nil {
			delete(v.askedCollections, c) // a caller that needs this collection retries and gets the error
		}
		isRefused := transport.Denied(err) || transport.Is(err, codes.InvalidArgument, codes.NotFound, codes.FailedPrecondition)
		if err != nil && !isRefused && !slices.Contains(v.Unreachable, c.Location) {
			v.Unreachable = append(v.Unreachable, c.Location)
		}
		return nil
	})
}

func servicesIn(l addr.Location) addr.Collection {
	return addr.Collection{Kind: kind.Service, Location: l}
}

func otherKindsIn(locations []addr.Location) []addr.Collection {
	var collections []addr.Collection
	for _, l := range locations {
		for _, k := range kind.All {
			if k != kind.Service && l.Region != addr.AllRegions {
				collections = append(collections, addr.Collection{Kind: k, Location: l})
			}
		}
	}
	return collections
}

// unasked returns the collections that have not been requested yet, without duplicates, and records them as requested.
func (v *Inventory) unasked(collections []addr.Collection) []addr.Collection {
	var fresh []addr.Collection
	for _, c := range collections {
		if !v.askedCollections[c] {
			fresh = append(fresh, c)
		}
		v.askedCollections[c] = true
	}
	return fresh
}

func (v *Inventory) listedAllRegions(project string) bool {
	_, listed := v.unreachable[project]
	return listed
}

// List reads the collections. Collections that the caller may not list are added to Unlisted.
func (v *Inventory) List(ctx context.Context, collections []addr.Collection) error {
	var missing []addr.Collection
	for _, c := range v.unasked(collections) {
		v.client.api.Watch(c.Location)
		covered := c.Kind == kind.Service && v.listedAllRegions(c.Project) && !slices.Contains(v.unreachable[c.Project], c.Region)
		if !covered {
			missing = append(missing, c)
		}
	}
	return parallel.Each(ctx, missing, func(ctx context.Context, c addr.Collection) error {
		resources, err := v.client.List(ctx, c.Kind, c.Location)
		v.mu.Lock()
		defer v.mu.Unlock()
		if transport.Denied(err) {
			v.Unlisted[c] = err
			return nil
		}
		v.add(c.Project, listing{resources: resources})
		return err
	})
}

// Search looks for more resources in the given locations, whose region may be addr.AllRegions. It also looks in each
// region that an all-regions list reported as unreachable. Real responses always report a few such regions, so a
// location that cannot be listed is added to Unreachable and is not an error. Search fails only if ctx is done.
// Collections of jobs and worker pools that the caller may not list are added to Unlisted.
func (v *Inventory) Search(ctx context.Context, locations []addr.Location) error {
	// First, list the services of each new project in all regions at once. Use a second inventory, so that a
	// failure is not added to v.Partial.
	projects := map[string]bool{}
	for _, l := range locations {
		if !v.listedAllRegions(l.Project) && !slices.Contains(v.Partial, l.Project) {
			projects[l.Project] = true
		}
	}
	others := v.client.NewInventory()
	others.ListBestEffort(ctx, slices.Sorted(maps.Keys(projects)), nil)
	maps.Copy(v.Resources, others.Resources)

	// Next, list each collection that those lists did not cover.
	leftOut := slices.Concat(v.unreachableServices(), others.unreachableServices(), otherKindsIn(locations))
	for _, l := range locations {
		if !v.listedAllRegions(l.Project) && !others.listedAllRegions(l.Project) {
			leftOut = append(leftOut, servicesIn(l))
		}
	}
	_ = parallel.Each(ctx, v.unasked(leftOut), func(ctx context.Context, c addr.Collection) error {
		found, err := v.tryList(ctx, c)
		v.mu.Lock()
		defer v.mu.Unlock()
		switch {
		case err == nil && len(found.unreachable) == 0:
			v.add(c.Project, found)
		case c.Kind != kind.Service && transport.Is(err, codes.PermissionDenied):
			v.Unlisted[c] = err
		case !slices.Contains(v.Unreachable, c.Location):
			v.Unreachable = append(v.Unreachable, c.Location)
		}
		return nil
	})
	return context.Cause(ctx)
}

func (v *Inventory) unreachableServices() []addr.Collection {
	var collections []addr.Collection
	for project, regions := range v.unreachable {
		for _, region := range regions {
			collections = append(collections, servicesIn(addr.Location{Project: project, Region: region}))
		}
	}
	return collections
}

// tryList lists a collection with a short retry budget.
func (v *Inventory) tryList(ctx context.Context, c addr.Collection) (listing, error) {
	var found listing
	if err := v.client.list(ctx, c.Kind, c.Location, searchRetryBudget, &found); err != nil {
		return listing{}, err
	}
	return found, nil
}

// Read ensures that each of the resources that exists is in Resources. It lists their collections. If listing is
// denied, it reads the resources individually.
func (v *Inventory) Read(ctx context.Context, ids []addr.ID) error {
	collections := make([]addr.Collection, len(ids))
	for i, id := range ids {
		collections[i] = id.Collection()
	}
	if err := v.List(ctx, collections); err != nil {
		return err
	}
	var missing []addr.ID
	for _, id := range ids {
		if v.Unlisted[id.Collection()] != nil && !v.askedIDs[id] {
			missing = append(missing, id)
			v.askedIDs[id] = true
		}
	}
	return parallel.Each(ctx, missing, func(ctx context.Context, id addr.ID) error {
		live, err := v.client.Get(ctx, id)
		if err != nil {
			return fmt.Errorf("cannot read the %ss of %s in %s: %w", id.Kind.Noun, id.Project, id.Region, err)
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		if exists(live) {
			v.Resources[id] = live
		}
		return nil
	})
}

// add records the resources outside the unreachable regions.
func (v *Inventory) add(project string, found listing) {
	for _, live := range found.resources {
		if id, ok := addr.ParseID(live.GetName()); ok && exists(live) && !slices.Contains(found.unreachable, id.Region) {
			id.Project = project // the server may answer with the number
			v.Resources[id] = live
		}
	}
}

// exists reports whether live exists and is not being deleted. A plan cannot build on a resource that is being deleted.
func exists(live kind.Root) bool { return kind.Exists(live) && live.GetDeleteTime() == nil }
