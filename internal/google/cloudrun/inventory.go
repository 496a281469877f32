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
)

const (
	readsAtOnce = 32
	// searchPatience is how long an unanswered listing is tried again, where its failure is no error.
	searchPatience = time.Second
)

// An Inventory is what has been read of the live services. It reads nothing twice.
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
	listed map[addr.Location]bool
	// swept holds the projects whose regions were all listed at once, each with those that were unreachable.
	swept  map[string][]string
	gotten map[addr.ID]bool
}

// NewInventory returns a survey that has read nothing yet.
func (c *Client) NewInventory() *Inventory {
	return &Inventory{
		Resources: map[addr.ID]kind.Root{}, Unlisted: map[addr.Location]error{}, client: c,
		listed: map[addr.Location]bool{}, swept: map[string][]string{}, gotten: map[addr.ID]bool{},
	}
}

// ListAllRegions lists all regions of each project at once. That is not a documented
// call, so a failure is no error: List and Read then go region by region.
func (s *Inventory) ListAllRegions(ctx context.Context, projects []string) {
	_ = Each(ctx, projects, func(ctx context.Context, project string) error {
		services, unreachable, err := s.client.list(ctx, addr.Location{Project: project, Region: allRegions}, searchPatience)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil {
			s.swept[project] = unreachable
			s.add(project, services, unreachable)
		} else {
			s.Partial = append(s.Partial, project)
		}
		return nil
	})
}

// List reads the locations. One that the caller may not list goes into Unlisted.
func (s *Inventory) List(ctx context.Context, locations []addr.Location) error {
	var missing []addr.Location
	for _, l := range locations {
		s.client.pulses.of(l) // so that it is examined with the rest, though no call has gone there yet
		unreachable, swept := s.swept[l.Project]
		if !s.listed[l] && (!swept || slices.Contains(unreachable, l.Region)) {
			missing = append(missing, l)
		}
		s.listed[l] = true
	}
	return Each(ctx, missing, func(ctx context.Context, l addr.Location) error {
		services, err := s.client.List(ctx, kind.Service, l)
		s.mu.Lock()
		defer s.mu.Unlock()
		if denied(err) {
			s.Unlisted[l] = err
			return nil
		}
		s.add(l.Project, services, nil)
		return err
	})
}

// Search looks for more services: in the locations, of which a region may be
// addr.AllRegions, and in each region that a sweep called unreachable. Real
// listings always have a few of those, so what cannot be listed goes into Unseen,
// and only the end of ctx is an error.
func (s *Inventory) Search(ctx context.Context, locations []addr.Location) error {
	var projects []string
	for _, l := range locations {
		if _, swept := s.swept[l.Project]; !swept && !slices.Contains(s.Partial, l.Project) {
			projects = append(projects, l.Project)
		}
	}
	others := s.client.NewInventory()
	others.ListAllRegions(ctx, slices.Compact(slices.Sorted(slices.Values(projects))))
	maps.Copy(s.Resources, others.Resources)

	regions := slices.Concat(s.unreachable(), others.unreachable())
	for _, l := range locations {
		_, sweptBefore := s.swept[l.Project]
		_, sweptNow := others.swept[l.Project]
		if !sweptBefore && !sweptNow {
			regions = append(regions, l)
		}
	}
	var untried []addr.Location
	for _, l := range regions {
		if !s.listed[l] {
			untried = append(untried, l)
		}
		s.listed[l] = true
	}
	_ = Each(ctx, untried, s.try) // try returns no error
	return context.Cause(ctx)
}

// unreachable returns the regions that the sweeps have left out.
func (s *Inventory) unreachable() []addr.Location {
	var locations []addr.Location
	for project, regions := range s.swept {
		for _, region := range regions {
			locations = append(locations, addr.Location{Project: project, Region: region})
		}
	}
	return locations
}

// try lists a location without much patience, and notes it as unseen if that fails.
func (s *Inventory) try(ctx context.Context, l addr.Location) error {
	services, unreachable, err := s.client.list(ctx, l, searchPatience)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || len(unreachable) > 0 {
		s.Unseen = append(s.Unseen, l)
		return nil
	}
	s.add(l.Project, services, nil)
	return nil
}

// Read makes sure that each of the services is in Services, if it exists. It
// lists their locations, and where it may not, reads them one by one.
func (s *Inventory) Read(ctx context.Context, ids []addr.ID) error {
	locations := make([]addr.Location, len(ids))
	for i, id := range ids {
		locations[i] = id.Location
	}
	if err := s.List(ctx, locations); err != nil {
		return err
	}
	var missing []addr.ID
	for _, id := range ids {
		if s.Unlisted[id.Location] != nil && !s.gotten[id] {
			missing, s.gotten[id] = append(missing, id), true
		}
	}
	return Each(ctx, missing, func(ctx context.Context, id addr.ID) error {
		svc, err := s.client.Get(ctx, id)
		if err != nil {
			return fmt.Errorf("cannot read the services of %s in %s: %w", id.Project, id.Region, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if exists(svc) {
			s.Resources[id] = svc
		}
		return nil
	})
}

// add records the services outside the unreachable regions.
func (s *Inventory) add(project string, services []kind.Root, unreachable []string) {
	for _, svc := range services {
		if id, ok := addr.ParseID(svc.GetName()); ok && exists(svc) && !slices.Contains(unreachable, id.Region) {
			id.Project = project // the server may answer with the number
			s.Resources[id] = svc
		}
	}
}

// exists leaves out a service that is being deleted: nothing can be built on it.
func exists(svc kind.Root) bool { return kind.Exists(svc) && svc.GetDeleteTime() == nil }

// Each calls read for the items, several at a time, and stops at the first error.
func Each[T any](ctx context.Context, items []T, read func(context.Context, T) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(readsAtOnce)
	for _, item := range items {
		g.Go(func() error { return read(ctx, item) })
	}
	return g.Wait()
}
