//go:build unix

package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// The first two regions are a wave each, and the other two form the last wave.
var waveRegions = []string{"europe-west4", region, "us-central1", "asia-northeast1"}

const (
	waveCount = 3
	waveWait  = 2 * time.Second
)

func declareWaves() string {
	return fmt.Sprintf("waves: [{regions: [%q], wait: %q}, {regions: [%q], wait: %[2]q}]\n", waveRegions[0], waveWait, waveRegions[1])
}

// inRegions returns a copy of the fleet for each region. Each service calls only the services of its own region.
func (f fleet) inRegions(regions []string) fleet {
	var all fleet
	for i, r := range regions {
		rename := func(name string) string { return fmt.Sprintf("%sr%d", name, i) }
		for _, s := range f {
			s.name, s.region, s.calls = rename(s.name), r, slices.Clone(s.calls)
			for j, callee := range s.calls {
				s.calls[j] = rename(callee)
			}
			all = append(all, s)
		}
	}
	return all
}

// applyWaves releases a new image of every service, region by region.
func (b *bench) applyWaves(ctx context.Context) (result, error) {
	regional := newFleet(max(b.services/10/len(waveRegions), 1))
	f := regional.inRegions(waveRegions)
	s, err := b.siteBeforeRelease(ctx, f, style{waves: true})
	if err != nil {
		return result{}, err
	}
	ours, err := s.apply(ctx)
	work := fmt.Sprintf("`apply`, %s in %d regions and %d waves", services(len(f)), len(waveRegions), waveCount)
	r := result{work: work, costs: map[tool]cost{runcue: ours}}
	limit := waveCount*regional.limit() + (waveCount-1)*waveWait
	r.atMost(ratio(ours.Wall, limit), 1.05, "%.3f times the critical path of "+seconds(limit)+" s")
	return r, err
}
