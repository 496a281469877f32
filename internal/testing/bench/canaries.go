//go:build unix

package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"golang.org/x/sync/errgroup"
)

const sharedCanary = `
services: [string]: canary: {steps: [10, 50], hold: "3s", check: path: "/ready", maxErrorPercent: 1, maxLatency: "800ms"}
`

// These values follow from sharedCanary. A canary needs one write for each step, one to start it and one to promote it.
const (
	canarySteps  = 2
	canaryWrites = canarySteps + 2
	canaryTime   = canaryWrites*rollout + canarySteps*3*time.Second
)

// applyCanaries releases a new image of every service. It releases a smaller fleet at the same time, to compare the
// number of metric queries.
func (b *bench) applyCanaries(ctx context.Context) (result, error) {
	f, smaller := newFleet(b.services/10), newFleet(max(b.services/100, layers))
	large, err := b.siteBeforeRelease(ctx, f, style{canaries: true})
	if err != nil {
		return result{}, err
	}
	small, err := b.siteBeforeRelease(ctx, smaller, style{canaries: true})
	if err != nil {
		return result{}, err
	}
	var ours, base cost
	var both errgroup.Group
	both.Go(func() (err error) {
		ours, err = large.apply(ctx)
		return err
	})
	both.Go(func() (err error) {
		base, err = small.apply(ctx)
		return err
	})
	if err := both.Wait(); err != nil {
		return result{}, err
	}
	if err := large.checkPromoted(); err != nil {
		return result{}, err
	}

	r := result{work: "`apply`, canaries of " + services(len(f)), costs: map[tool]cost{runcue: ours}}
	limit := f.withRollout(canaryTime).limit()
	queries, baseQueries := ours.calls["ListTimeSeries"], base.calls["ListTimeSeries"]
	r.atMost(ratio(ours.Wall, limit), 1.05, "%.3f times the critical path of "+seconds(limit)+" s")
	r.atMost(float64(large.mostWrites()), canaryWrites, "%.0f writes a service")
	r.atMost(float64(queries)/float64(baseQueries), 1.25,
		fmt.Sprintf("%d metric queries, %%.2f times those of %s", queries, services(len(smaller))))
	return r, nil
}

// siteBeforeRelease deploys the fleet with instant rollouts, and then updates its configuration to use new images.
func (b *bench) siteBeforeRelease(ctx context.Context, f fleet, st style) (*site, error) {
	s, err := b.newStyledSite(ctx, runcue, f.withRollout(0), st)
	if err != nil {
		return nil, err
	}
	if _, err := s.apply(ctx); err != nil {
		return nil, err
	}
	f = slices.Clone(f)
	for i := range f {
		f[i].version++
	}
	return s, s.describe(f)
}

// withRollout returns a copy of the fleet in which every rollout takes d.
func (f fleet) withRollout(d time.Duration) fleet {
	f = slices.Clone(f)
	for i := range f {
		f[i].rollout = d
	}
	return f
}

// checkPromoted fails unless each service sends all its traffic to its latest revision.
func (s *site) checkPromoted() error {
	for _, name := range s.emulator.Names() {
		traffic := s.emulator.Service(name).GetTrafficStatuses()
		if len(traffic) != 1 || traffic[0].GetType() != runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST {
			return fmt.Errorf("the canary of %s was not promoted", path.Base(name))
		}
	}
	return nil
}

// mostWrites returns the highest number of updates that the last command sent to any one service.
func (s *site) mostWrites() (most int) {
	writes := map[string]int{}
	for _, call := range s.emulator.Calls() {
		if call.Method == "UpdateService" {
			writes[call.Resource]++
			most = max(most, writes[call.Resource])
		}
	}
	return most
}
