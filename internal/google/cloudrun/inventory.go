package cloudrun

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

const (
	readsAtOnce = 32
	// searchRetryBudget is short, since it is for listings whose failure is no error.
	searchRetryBudget = time.Second
)

// An Inventory is what has been read of the live resources, and what could not be. It reads nothing twice.
// Its methods and fields are for one goroutine at a time.
type Inventory struct {
	// Resources holds all that were seen, asked for or not.
	Resources map[addr.ID]kind.Root
	// Unlisted holds the locations that the caller may not list, with the refusal.
	Unlisted map[addr.Location]error
	// Partial holds the projects that ListAllRegions could not list.
	Partial []string
	// Unseen holds the locations that Search could not list.
	Unseen []addr.Location

	client *Client
	mu     sync.Mutex
	// unreachable has an entry for each project that ListAllRegions listed: the regions that the answer left out.
	unreachable map[string][]string
	// What has been asked for, whatever came of it.
	askedLocations map[addr.Location]bool
	askedIDs       map[addr.ID]bool
}

// NewInventory returns an inventory that has read nothing yet.
func (c *Client) NewInventory() *Inventory {
	return &Inventory{
		Resources: map[addr.ID]kind.Root{}, Unlisted: map[addr.Location]error{}, client: c,
		unreachable: map[string][]string{}, askedLocations: map[addr.Location]bool{}, askedIDs: map[addr.ID]bool{},
	}
}

// ListAllRegions lists all regions of each project at once. That is not a documented
// call, so a failure is no error: List and Read then go region by region.
func (v *Inventory) ListAllRegions(ctx context.Context, projects []string) {
	_ = Each(ctx, projects, func(ctx context.Context, project string) error {
		found, err := v.tryList(ctx, addr.Location{Project: project, Region: addr.AllRegions})
		v.mu.Lock()
		defer v.mu.Unlock()
		if err == nil {
			v.unreachable[project] = found.unreachable
			v.add(project, found)
		} else {
			v.Partial = append(v.Partial, project)
		}
		return nil
	})
}

func (v *Inventory) listedAllRegions(project string) bool {
	_, listed := v.unreachable[project]
	return listed
}

// List reads the locations. One that the caller may not list goes into Unlisted.
func (v *Inventory) List(ctx context.Context, locations []addr.Location) error {
	var missing []addr.Location
	for _, l := range locations {
		v.client.api.Watch(l)
		covered := v.listedAllRegions(l.Project) && !slices.Contains(v.unreachable[l.Project], l.Region)
		if !v.askedLocations[l] && !covered {
			missing = append(missing, l)
		}
		v.askedLocations[l] = true
	}
	return Each(ctx, missing, func(ctx context.Context, l addr.Location) error {
		for _, k := range kind.All {
			if err := v.listKind(ctx, k, l); err != nil {
				return err
			}
		}
		return nil
	})
}

func (v *Inventory) listKind(ctx context.Context, k *kind.Kind, l addr.Location) error {
	resources, err := v.client.List(ctx, k, l)
	v.mu.Lock()
	defer v.mu.Unlock()
	if transport.Denied(err) {
		v.Unlisted[l] = err
		return nil
	}
	v.add(l.Project, listing{resources: resources})
	return err
}

// Search looks for more resources: in the locations, of which a region may be
// addr.AllRegions, and in each region that a listing of all called unreachable. Real
// listings always have a few of those, so what cannot be listed goes into Unseen,
// and only the end of ctx is an error.
func (v *Inventory) Search(ctx context.Context, locations []addr.Location) error {
	// First, list each new project at once. A second inventory keeps a failure out of Partial.
	projects := map[string]bool{}
	for _, l := range locations {
		if !v.listedAllRegions(l.Project) && !slices.Contains(v.Partial, l.Project) {
			projects[l.Project] = true
		}
	}
	others := v.client.NewInventory()
	others.ListAllRegions(ctx, slices.Sorted(maps.Keys(projects)))
	maps.Copy(v.Resources, others.Resources)

	// Next, list one by one what those listings left out.
	leftOut := slices.Concat(v.unreachableLocations(), others.unreachableLocations())
	for _, l := range locations {
		if !v.listedAllRegions(l.Project) && !others.listedAllRegions(l.Project) {
			leftOut = append(leftOut, l)
		}
	}
	var missing []addr.Location
	for _, l := range leftOut {
		if !v.askedLocations[l] {
			missing = append(missing, l)
		}
		v.askedLocations[l] = true
	}
	_ = Each(ctx, missing, func(ctx context.Context, l addr.Location) error {
		found, err := v.tryList(ctx, l)
		v.mu.Lock()
		defer v.mu.Unlock()
		if err == nil && len(found.unreachable) == 0 {
			v.add(l.Project, found)
		} else {
			v.Unseen = append(v.Unseen, l)
		}
		return nil
	})
	return context.Cause(ctx)
}

func (v *Inventory) unreachableLocations() []addr.Location {
	var locations []addr.Location
	for project, regions := range v.unreachable {
		for _, region := range regions {
			locations = append(locations, addr.Location{Project: project, Region: region})
		}
	}
	return locations
}

// tryList lists every kind at a location, and gives up soon.
func (v *Inventory) tryList(ctx context.Context, l addr.Location) (listing, error) {
	var found listing
	for _, k := range kind.All {
		if err := v.client.list(ctx, k, l, searchRetryBudget, &found); err != nil {
			return listing{}, err
		}
	}
	return found, nil
}

// Read makes sure that each of the resources is in Resources, if it exists. It
// lists their locations, and where it may not, reads them one by one.
func (v *Inventory) Read(ctx context.Context, ids []addr.ID) error {
	locations := make([]addr.Location, len(ids))
	for i, id := range ids {
		locations[i] = id.Location
	}
	if err := v.List(ctx, locations); err != nil {
		return err
	}
	var missing []addr.ID
	for _, id := range ids {
		if v.Unlisted[id.Location] != nil && !v.askedIDs[id] {
			missing = append(missing, id)
			v.askedIDs[id] = true
		}
	}
	return Each(ctx, missing, func(ctx context.Context, id addr.ID) error {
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

// exists leaves out a resource that is being deleted: nothing can be built on it.
func exists(live kind.Root) bool { return kind.Exists(live) && live.GetDeleteTime() == nil }

// Each calls read for every item, several at a time. The first error cancels the context of the rest, and is returned.
func Each[T any](ctx context.Context, items []T, read func(context.Context, T) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(readsAtOnce)
	for _, item := range items {
		g.Go(func() error { return read(ctx, item) })
	}
	return g.Wait()
}
