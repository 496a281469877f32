package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/engine"
)

func TestAFifthOfAllCallsFail(t *testing.T) {
	for seed, switches := range []emulator.Switches{0, emulator.AllSwitches} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{
					Latency: 50 * time.Millisecond, Rollout: 2 * time.Second, PageSize: 30, FaultRate: 0.2, Seed: uint64(seed), Switches: switches,
				})
				for i, image := range []string{"app:1", "app:2", "app:2"} {
					s.configure(image, layered(200, 50, "allowCallers: true"))
					s.request.Force = i == 2 // where only counting can tell whether a lost write was applied
					s.watchOrder(image)
					s.apply()
					s.wantRevisions(i + 1)
				}
				if s.request.Force = false; len(s.Names()) != 200 || s.plan().Plan.Writes() {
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

func TestDeadEndpoint(t *testing.T) {
	for name, hook := range map[string]emulator.Hook{
		"refusing": func(context.Context, emulator.Call) error { return emulator.FaultUnavailable },
		"hanging":  func(ctx context.Context, _ emulator.Call) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{})
				s.configure("app:1", flat("s", 500, ""))
				s.request.Target.WriteRate = 0
				planned := s.plan()
				s.SetHook(hook)

				start := time.Now()
				session := engine.Plan(t.Context(), s.request)
				defer session.Close()
				if took := time.Since(start); took > 30*time.Second || !strings.Contains(fmt.Sprint(session.Diagnostics), "no answer from 127.0.0.1:1") {
					t.Errorf("plan took %v and said %v", took, session.Diagnostics)
				}

				start = time.Now()
				for _, r := range planned.Apply(t.Context(), s.options) {
					if !strings.Contains(r.Error, "no answer from 127.0.0.1:1") {
						t.Fatalf("%s: %s: %s", r.Step.Key, r.Outcome, r.Error)
					}
				}
				if took := time.Since(start); took > 30*time.Second {
					t.Errorf("apply took %v", took)
				}
			})
		})
	}
}

func TestOneRegionIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: 2 * time.Second})
		s.configure("app:1", flat("down", 100, `region: "us-east1"`)+layered(20, 1, ""))
		session := s.plan()
		s.Break(emulator.RegionOutage, "us-east1")
		for _, r := range session.Apply(t.Context(), s.options) {
			if r.OK() != (r.Step.ID.Region == "europe-west1") {
				t.Errorf("%s: %s: %s", r.Step.Key, r.Outcome, r.Error)
			}
		}
	})
}
