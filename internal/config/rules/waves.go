package rules

import (
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

func waveRules() []rule {
	return []rule{
		{"wave-values", levelRequired, anyKind(waveValues), "A wave lists at least one well-formed region, and its `wait` is not negative."},
		{"wave-duplicate", levelRequired, anyKind(waveDuplicate), "No region is listed twice in `waves`."},
		{"wave-empty", levelWarning, anyKind(waveEmpty), "Each region in `waves` has a resource."},
		{"wave-wait", levelWarning, anyKind(waveWait), "A wave with a `wait` is followed by another wave, or by regions that are not listed."},
	}
}

func waveValues(s *subject) {
	for i, wave := range s.fleet.Waves {
		if len(wave.Regions) == 0 && !s.fleet.WavesUncompiled {
			s.reportf(at("waves.%d.regions", i), "wave %d lists no region; add one, or remove the wave", i+1)
		}
		for j, region := range wave.Regions {
			if !addr.IsRegion(region) {
				s.reportf(at("waves.%d.regions.%d", i, j), `region %s must be a name such as "europe-west1"%s`,
					show(region), diag.DidYouMean(region, addr.Regions))
			}
		}
		if wave.Wait < 0 {
			s.reportf(at("waves.%d.wait", i), "wait must not be negative, but is %v", wave.Wait)
		}
	}
}

func waveDuplicate(s *subject) {
	first := map[string]int{}
	for i, wave := range s.fleet.Waves {
		for j, region := range wave.Regions {
			if first[region] > 0 {
				s.reportf(at("waves.%d.regions.%d", i, j), "the region %s is already in wave %d; list it once", show(region), first[region])
			} else {
				first[region] = i + 1
			}
		}
	}
}

func waveEmpty(s *subject) {
	if len(s.fleet.Waves) == 0 || len(s.fleet.Uncompiled) > 0 {
		return
	}
	used := mapped(s.fleet.Locations(nil), func(l addr.Location) string { return l.Region })
	for i, wave := range s.fleet.Waves {
		for j, region := range wave.Regions {
			if addr.IsRegion(region) && !slices.Contains(used, region) {
				s.reportf(at("waves.%d.regions.%d", i, j), "no resource is in %s, so listing it in wave %d has no effect; the fleet is in %s",
					region, i+1, diag.Abridge(slices.Compact(slices.Sorted(slices.Values(used))), 5))
			}
		}
	}
}

func waveWait(s *subject) {
	n := len(s.fleet.Waves)
	if n == 0 || s.fleet.Waves[n-1].Wait <= 0 || len(s.fleet.Uncompiled) > 0 {
		return
	}
	if !slices.ContainsFunc(s.fleet.Resources, func(r *fleet.Resource) bool { return s.fleet.WaveOf(r.Region) > n }) {
		s.reportf(at("waves.%d.wait", n-1), "wait delays the next wave, and none follows wave %d; move it to the wave before, or remove it", n)
	}
}
