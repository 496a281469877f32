package engine_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/emulator"
)

func TestCanaryAPICost(t *testing.T) {
	const steps = 2
	for name, test := range map[string]struct {
		switches emulator.Switches
		writes   int
	}{
		"the tag moves by itself": {0, steps + 2},
		"the tag stays":           {emulator.IdleTagStays, steps + 3},
	} {
		t.Run(name, func(t *testing.T) {
			few, many := releaseCanaries(t, 8, test.switches), releaseCanaries(t, 100, test.switches)
			if len(many.writes) != 100 {
				t.Errorf("%d services were written, want 100", len(many.writes))
			}
			for service, writes := range many.writes {
				if writes != test.writes {
					t.Errorf("%s had %d writes, want %d", service, writes, test.writes)
				}
			}
			if few.queries == 0 || many.queries > few.queries {
				t.Errorf("100 canaries took %d metric queries, and 8 took %d", many.queries, few.queries)
			}
		})
	}
}

type canaryCost struct {
	writes  map[string]int // by service
	queries int
}

// releaseCanaries deploys a new image to n services in four layers of dependencies.
func releaseCanaries(t *testing.T, n int, switches emulator.Switches) canaryCost {
	const canary = `canary: {steps: [10, 50], check: path: "/ready", maxErrorPercent: 1, maxLatency: "800ms"}`
	cost := canaryCost{writes: map[string]int{}}
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Latency: 50 * time.Millisecond, Rollout: 2 * time.Second, Switches: switches})
		s.configure("app:1", layered(n, n/4, canary))
		s.apply()
		s.ResetCalls()
		s.configure("app:2", layered(n, n/4, canary))
		s.apply()
		for _, call := range s.Calls() {
			switch call.Method {
			case "UpdateService":
				cost.writes[call.Resource]++
			case "ListTimeSeries":
				cost.queries++
			}
		}
	})
	return cost
}

// The first two writes of a hundred canaries use up a minute's quota.
func TestAFailedCanaryRollsBackBeforeOtherWrites(t *testing.T) {
	const canary = `canary: {steps: [10, 50], hold: "20s"}`
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Latency: 50 * time.Millisecond, Rollout: 2 * time.Second})
		s.configure("app:1", flat("s", 100, canary))
		s.apply()
		time.Sleep(time.Minute)
		s.ResetCalls()
		s.configure("app:2", flat("s", 100, canary)+`services: s0: template: containers: app: image: "app:flaky"`)
		if result := s.plan().Apply(t.Context(), s.options)[0]; !strings.Contains(result.Error, "its canary has failed") {
			t.Fatalf("s0 is %s: %s", result.Outcome, result.Error)
		}
		writes := slices.DeleteFunc(s.Calls(), func(call emulator.Call) bool {
			return call.Method != "UpdateService" || call.Resource != resource("s0")
		})
		if len(writes) != 3 {
			t.Fatalf("s0 had %d writes, want the deploy, one step and the way back", len(writes))
		}
		if served := writes[2].Time.Sub(writes[1].Time); served > 20*time.Second {
			t.Errorf("the failed canary kept its traffic for %v", served)
		}
	})
}
