package graph

import (
	"slices"

	"github.com/runcue/runcue/internal/config/fleet"
)

// A Placement says in which wave a resource is released. It is zero if the fleet has no waves.
type Placement struct {
	// Wave is counted from 1.
	Wave   int
	Region string
	// NeededBy is set if that wave is earlier than its region's. It is the key of a resource of the wave that depends on this one.
	NeededBy string
}

// Placement returns the resource's wave.
func (g *Graph) Placement(key string) Placement { return g.placements[key] }

// Waves returns the waves that the fleet declares.
func (g *Graph) Waves() []fleet.Wave { return g.waves }

// placeInWaves puts each resource in the wave of its region, or in an earlier one that depends on it. A cycle thus shares one wave.
func (g *Graph) placeInWaves(f *fleet.Fleet) {
	if g.waves = f.Waves; len(f.Waves) == 0 {
		return
	}
	g.placements = make(map[string]Placement, len(f.Resources))
	for _, r := range f.Resources {
		g.placements[r.Key] = Placement{Wave: f.WaveOf(r.Region), Region: r.Region}
	}
	moveForward := func(keys []string, neededBy string) {
		wave := g.placements[neededBy].Wave
		for _, key := range keys {
			if p := g.placements[key]; wave < p.Wave {
				g.placements[key] = Placement{wave, p.Region, neededBy}
			}
		}
	}
	for _, group := range slices.Backward(g.Groups()) {
		moveForward(group, slices.MinFunc(group, func(a, b string) int { return g.placements[a].Wave - g.placements[b].Wave }))
		for _, key := range group {
			moveForward(g.DependsOn(key), key)
		}
	}
}
