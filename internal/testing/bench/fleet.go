//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Parameters of the reference fleet and of the emulator that it is deployed to.
const (
	project     = "bench-project"
	region      = "europe-west1"
	layers      = 4
	latency     = 50 * time.Millisecond
	rollout     = 2 * time.Second
	parallelism = 100
)

// A service is one member of the reference fleet.
type service struct {
	name    string
	region  string   // empty for the fleet's
	build   string   // the name of its image
	version int      // the tag of its image
	calls   []string // the services whose URLs it refers to
	rollout time.Duration
}

// A fleet is a list of services. Each service comes after the services that it calls.
type fleet []service

// newFleet returns n services in layers of equal size. Each service above the bottom layer calls one to three services
// in the layer below. The result depends only on n.
func newFleet(n int) fleet {
	random := rand.New(rand.NewPCG(1, 1))
	f := make(fleet, n)
	var below, current []string
	for i := range f {
		if i > 0 && i*layers/n != (i-1)*layers/n {
			below, current = current, nil
		}
		f[i] = service{name: fmt.Sprintf("s%05d", i), version: 1, rollout: rollout}
		f[i].build = f[i].name
		for want := min(1+random.IntN(3), len(below)); len(f[i].calls) < want; {
			if callee := below[random.IntN(len(below))]; !slices.Contains(f[i].calls, callee) {
				f[i].calls = append(f[i].calls, callee)
			}
		}
		current = append(current, f[i].name)
	}
	return f
}

// uneven returns a copy of the fleet in which about a tenth of the rollouts take 8 s, and the rest take 1 to 3 s.
func (f fleet) uneven() fleet {
	random := rand.New(rand.NewPCG(2, 2))
	f = slices.Clone(f)
	for i := range f {
		f[i].rollout = time.Duration(10+random.IntN(21)) * 100 * time.Millisecond
		if random.IntN(10) == 0 {
			f[i].rollout = 8 * time.Second
		}
	}
	return f
}

// sharingImages returns a copy of the fleet whose services share n images.
func (f fleet) sharingImages(n int) fleet {
	f = slices.Clone(f)
	for i := range f {
		f[i].build = f[i%n].name
	}
	return f
}

// changed returns a copy of the fleet in which the first service has a new image.
func (f fleet) changed() fleet {
	f = slices.Clone(f)
	f[0].version++
	return f
}

// limit returns a lower bound on the time to roll out the fleet. It is the critical path, or the total rollout time
// divided by the parallelism if that is longer.
func (f fleet) limit() time.Duration {
	var longest, sum time.Duration
	ends := map[string]time.Duration{}
	for _, s := range f {
		var start time.Duration
		for _, callee := range s.calls {
			start = max(start, ends[callee])
		}
		ends[s.name] = start + s.rollout
		longest, sum = max(longest, ends[s.name]), sum+s.rollout
	}
	return max(longest, sum/parallelism)
}

func (s service) image() string {
	return fmt.Sprintf("europe-docker.pkg.dev/%s/fleet/%s:%d", project, s.build, s.version)
}
