package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudrun"
)

// sweepOnce sweeps for the session's own survey, unless it has already.
func (s *Session) sweepOnce(ctx context.Context) error {
	if s.swept {
		return nil
	}
	s.swept = true
	return s.sweep(ctx, s.survey)
}

// sweep lists the fleet's projects, and makes sure of each region that --prune may delete in.
func (s *Session) sweep(ctx context.Context, survey *cloudrun.Inventory) error {
	locations := plan.PruneLocations(s.Fleet, s.request.PruneRegions)
	projects := map[string]bool{}
	for _, l := range locations {
		projects[l.Project] = true
	}
	survey.ListAllRegions(ctx, slices.Collect(maps.Keys(projects)))
	if !s.request.Prune {
		return nil
	}
	if err := survey.List(ctx, locations); err != nil {
		return err
	}
	for _, l := range locations {
		if err := survey.Unlisted[l]; err != nil {
			return fmt.Errorf("--prune must see all services: %w", err)
		}
	}
	return nil
}

// warnOfUnseen names each place where a caller or a leftover could have been missed.
func (s *Session) warnOfUnseen() {
	const rule = "partial-listing"
	for _, project := range s.survey.Partial {
		if s.request.Prune {
			s.Diagnostics.Warnf(rule, diag.Pos{}, "",
				"the regions of %s could not be listed at once, so --prune sees only those that the configuration or --prune-region names", project)
		}
	}
	var places []string
	for _, l := range s.survey.Unseen {
		places = append(places, l.Describe())
	}
	if len(places) > 0 {
		slices.Sort(places)
		s.Diagnostics.Warnf(rule, diag.Pos{}, "", "%s could not be listed, so a caller or a leftover there is not seen", strings.Join(places, ", "))
	}
}

// readUsage reads all services again, and the older revisions that still serve.
func (s *Session) readUsage(ctx context.Context) (*plan.Usage, error) {
	survey := s.client.NewInventory()
	if err := s.sweep(ctx, survey); err != nil {
		return nil, err
	}
	if err := survey.Read(ctx, s.ids(s.Fleet.Keys())); err != nil {
		return nil, err
	}
	if err := survey.Search(ctx, s.Plan.CallerLocations); err != nil {
		return nil, err
	}
	live := plan.Live{Resources: survey.Resources, Revisions: map[plan.RevisionID]*runpb.Revision{}, Unseen: survey.Unseen}
	usage := plan.UsageOf(s.Fleet, live)
	if len(usage.Unread) == 0 {
		return usage, nil
	}
	if err := s.readRevisions(ctx, live, usage.Unread); err != nil {
		return nil, err
	}
	return plan.UsageOf(s.Fleet, live), nil
}
