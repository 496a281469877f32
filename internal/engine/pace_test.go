package engine_test

import (
	"context"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/emulator"
)

// The times in these tests are simulated, so they are the same on any machine.

func TestQuotaIsUsedButNotExceeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{
			Latency: 50 * time.Millisecond, Rollout: 2 * time.Second, WriteQuota: 180, ReadQuota: 3000, Switches: emulator.PollsUseQuota,
		})
		s.configure("app:1", flat("s", 400, ""))
		// The quota delays the 361st write until two minutes have passed. The last 40 writes then take two rounds at a parallelism of 32.
		took := s.apply()
		if took < 2*time.Minute || took > 2*time.Minute+5*time.Second {
			t.Errorf("took %v", took)
		}
		if n := s.answered(codes.ResourceExhausted); n > 0 {
			t.Errorf("%d calls were over the quota", n)
		}
		if n := len(s.Calls()); n > 3+2*400 {
			t.Errorf("made %d calls, where a list of each kind, 400 creates and 400 waits will do", n)
		}
	})
}

func TestOthersUseUpTheQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Latency: 50 * time.Millisecond, Rollout: 2 * time.Second, WriteQuota: 180})
		s.configure("app:1", flat("s", 100, "")+flat("other", 64, `region: "us-east1"`))
		s.SpendWrites("acme-prod", "europe-west1", 180)
		start := time.Now()
		took := s.apply()
		if took > 90*time.Second {
			t.Errorf("took %v, although the quota was free after a minute", took)
		}
		if n := s.answered(codes.ResourceExhausted); n == 0 || n > 60 {
			t.Errorf("%d calls were refused; want it to slow down after the first round", n)
		}
		for _, call := range s.Calls() {
			if strings.Contains(call.Resource, "us-east1") && call.Time.Sub(start) > 5*time.Second {
				t.Fatalf("%s waited %v for another region", call.Resource, call.Time.Sub(start))
			}
		}
	})
}

func TestApplyEndsIfQuotaStaysExhausted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{})
		s.configure("app:1", flat("s", 100, ""))
		proposal := s.plan()
		s.SetHook(func(context.Context, emulator.Call) error { return emulator.FaultQuota })
		start := time.Now()
		for _, r := range proposal.Apply(t.Context(), s.options) {
			if r.OK() || !strings.Contains(r.Error, "Quota exceeded") {
				t.Fatalf("%s: %s: %s", r.Step.Key, r.Outcome, r.Error)
			}
		}
		if took := time.Since(start); took > 6*time.Minute {
			t.Errorf("took %v to give up", took)
		}
	})
}

func TestLongestPathGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: 10 * time.Second})
		s.configure("app:1", flat("a", 10, "")+layered(10, 1, ""))
		s.options.Parallelism = 2
		// One slot follows the chain while the other takes the rest.
		took := s.apply()
		if took > 101*time.Second {
			t.Errorf("took %v, where the chain takes 100s", took)
		}
	})
}

func TestThereAreNoWaves(t *testing.T) {
	servers := map[string]emulator.Switches{"waiting": 0, "polling": emulator.NoWaitOperation, "short waits": emulator.WaitReturnsAtOnce}
	for name, switches := range servers {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				// There are two chains of two services. The first service is slow in one chain, and the second service in the other.
				seconds := map[string]time.Duration{"s0": 20, "s2": 1, "s1": 1, "s3": 20}
				rollout := func(name string) time.Duration { return seconds[path.Base(name)] * time.Second }
				s := simulate(t, emulator.Config{Switches: switches, RolloutFor: rollout})
				s.configure("app:1", layered(4, 2, ""))
				took := s.apply()
				if took > 21*time.Second*115/100 {
					t.Errorf("took %v, where the critical path takes 21s", took)
				}
			})
		})
	}
}

func TestParallelismCountsRollouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: 10 * time.Second})
		s.configure("app:1", flat("s", 12, ""))
		s.options.Parallelism = 4
		took := s.apply()
		if took < 30*time.Second || took > 31*time.Second {
			t.Errorf("took %v, want three rounds of 10s", took)
		}
	})
}

func TestThrottledReadsDoNotDelayOtherRegions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Latency: 50 * time.Millisecond, Rollout: 2 * time.Second})
		services := flat("a", 64, "") + flat("other", 64, `region: "us-east1"`)
		s.configure("app:1", services)
		s.apply()
		s.configure("app:2", services)
		start := time.Now()
		s.SetHook(func(_ context.Context, call emulator.Call) error {
			elsewhere := strings.Contains(call.Resource, "us-east1")
			// The check for rollbacks reads every region at the end of the apply.
			isRead := call.Method == "GetService" || call.Method == "ListServices"
			if waited := time.Since(start); elsewhere && !isRead && waited > 10*time.Second {
				t.Errorf("%s waited %v for another region", call.Resource, waited)
			} else if !elsewhere && call.Method == "GetService" && waited < time.Minute {
				return emulator.FaultQuota
			}
			return nil
		})
		s.apply()
	})
}

func TestThrottledRevocationsDoNotDelayOtherRegions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{})
		const public = `invokers: ["allUsers"], `
		s.options.Parallelism = 2
		s.configure("app:1", flat("a", 4, public)+flat("other", 4, public+`region: "us-east1"`))
		s.apply()
		s.configure("app:1", flat("a", 4, "")+flat("other", 4, `region: "us-east1"`))
		start := time.Now()
		s.SetHook(func(_ context.Context, call emulator.Call) error {
			elsewhere := strings.Contains(call.Resource, "us-east1")
			if waited := time.Since(start); elsewhere && waited > time.Second {
				t.Errorf("%s waited %v for another region", call.Resource, waited)
			} else if !elsewhere && call.Method == "SetIamPolicy" && waited < time.Minute {
				return emulator.FaultQuota
			}
			return nil
		})
		s.apply()
	})
}
