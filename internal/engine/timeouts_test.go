package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/engine"
)

// hanging returns a hook that never answers the matching calls.
func hanging(match func(emulator.Call) bool) emulator.Hook {
	return func(ctx context.Context, call emulator.Call) error {
		if !match(call) {
			return nil
		}
		<-ctx.Done()
		return ctx.Err()
	}
}

func TestDeadEndpoint(t *testing.T) {
	for name, hook := range map[string]emulator.Hook{
		"refusing": func(context.Context, emulator.Call) error { return emulator.FaultUnavailable },
		"hanging":  hanging(func(emulator.Call) bool { return true }),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{})
				s.configure("app:1", flat("a", 200, "")+flat("b", 50, `region: "us-east1"`)+flat("c", 50, `region: "asia-east1"`))
				planned := s.plan()
				s.SetHook(hook)

				start := time.Now()
				_, diags := engine.Plan(t.Context(), s.request)
				if took := time.Since(start); took > 30*time.Second || !strings.Contains(fmt.Sprint(diags), "no answer from 127.0.0.1:1") {
					t.Errorf("plan took %v and said %v", took, diags)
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
	for name, fail := range map[string]func(*simulation){
		"refusing": func(s *simulation) { s.Break(emulator.RegionOutage, "us-east1") },
		"hanging": func(s *simulation) {
			s.SetHook(hanging(func(call emulator.Call) bool { return strings.Contains(call.Resource, "us-east1") }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{Rollout: 2 * time.Second})
				s.configure("app:1", flat("down", 100, `region: "us-east1"`)+flat("up", 20, "")) // "down" takes every slot
				proposal := s.plan()
				fail(s)
				start := time.Now()
				for _, r := range proposal.Apply(t.Context(), s.options) {
					if r.OK() != (r.Step.ID.Region == "europe-west1") {
						t.Errorf("%s: %s: %s", r.Step.Key, r.Outcome, r.Error)
					}
				}
				if took := time.Since(start); took > 30*time.Second {
					t.Errorf("took %v", took)
				}
			})
		})
	}
}

func TestOneKindOfCallHangs(t *testing.T) {
	for name, match := range map[string]func(emulator.Call) bool{
		"waiting":     func(call emulator.Call) bool { return call.Method == "WaitOperation" },
		"all regions": func(call emulator.Call) bool { return strings.HasSuffix(call.Resource, "/-") },
		"large pages": func(call emulator.Call) bool {
			list, _ := call.Request.(*runpb.ListServicesRequest)
			return list.GetPageSize() > 100
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{Rollout: time.Minute})
				s.configure("app:1", flat("s", 5, ""))
				s.SetHook(hanging(match))
				took := s.apply()
				if took > 65*time.Second {
					t.Errorf("took %v, where the rollouts take a minute", took)
				}
			})
		})
	}
}
