package engine_test

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/emulator"
)

var seeds = flag.Int("seeds", 2, "how many seeds to inject faults with")

func TestAFifthOfAllCallsFail(t *testing.T) {
	for seed := range *seeds {
		switches := []emulator.Switches{0, emulator.AllSwitches}[seed%2]
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{
					Latency: 50 * time.Millisecond, Rollout: 2 * time.Second, PageSize: 30, FaultRate: 0.2, Seed: uint64(seed), Switches: switches,
				})
				for i, image := range []string{"app:1", "app:2", "app:2"} {
					s.configure(image, layered(200, 50, "allowCallers: true"))
					s.request.Force = i == 2 // the spec is then unchanged, so only the generation shows whether a lost write was applied
					s.watchOrder(image)
					s.apply()
					s.wantRevisions(i + 1)
				}
				s.request.Force = false
				if len(s.Names()) != 200 || s.plan().Plan.Writes() {
					t.Errorf("did not converge: %d services", len(s.Names()))
				}
			})
		})
	}
}

func TestTwoAppliesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Latency: 50 * time.Millisecond, Rollout: 2 * time.Second})
		for i, image := range []string{"app:1", "app:2"} {
			s.configure(image, layered(40, 10, "allowCallers: true"))
			s.watchOrder(image)
			var both sync.WaitGroup
			both.Go(func() { s.apply() })
			both.Go(func() { s.apply() })
			both.Wait()
			s.wantRevisions(i + 1)
		}
		if s.plan().Plan.Writes() {
			t.Error("did not converge")
		}
	})
}
