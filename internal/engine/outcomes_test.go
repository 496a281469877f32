package engine_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/emulator"
)

// once runs act at the first call of the method.
func (s *simulation) once(method string, act func() error) {
	var done atomic.Bool
	s.SetHook(func(_ context.Context, call emulator.Call) error {
		if call.Method != method {
			return nil
		}
		if already := done.Swap(true); already {
			return nil
		}
		return act()
	})
}

func TestSupersededIsNeverDone(t *testing.T) {
	for _, switches := range []emulator.Switches{0, emulator.BareOperations, emulator.BareOperations | emulator.SupersededAborts} {
		t.Run(switches.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{Rollout: 2 * time.Second, Switches: switches})
				s.configure("app:1", flat("s", 1, ""))
				s.apply()
				old := s.Service(resource("s0"))
				old.Etag = ""
				s.once("WaitOperation", func() error { return s.Put(old) })
				s.configure("app:2", flat("s", 1, ""))
				r := s.plan().Apply(t.Context(), s.options)[0]
				if !strings.HasPrefix(r.Error, "superseded") || r.URL != "" {
					t.Errorf("%s: %s %s", r.Outcome, r.Error, r.URL)
				}
			})
		})
	}
}

func TestALateWriteMakesOneRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: 2 * time.Second})
		s.configure("app:1", flat("s", 1, ""))
		s.apply()
		// The first write arrives after runcue has given up on it and read again, just before the second.
		delays := map[int32]time.Duration{1: 16 * time.Second, 2: 2 * time.Second}
		var writes atomic.Int32
		s.SetHook(func(_ context.Context, call emulator.Call) error {
			if call.Method == "UpdateService" {
				nth := writes.Add(1)
				time.Sleep(delays[nth])
			}
			return nil
		})
		s.request.Force = true
		s.apply()
		s.wantRevisions(2)
	})
}

func TestACycleIsGrantedEarlyAfterALostResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: time.Minute})
		s.configure("app:1", layered(2, 1, "allowCallers: true")+"services: s0: template: containers: app: env: NEXT: services.s1.#url")
		s.once("CreateService", func() error { return emulator.FaultLostAnswer })
		var applying sync.WaitGroup
		applying.Go(func() { s.apply() })
		time.Sleep(10 * time.Second)
		names := s.Names()
		if len(names) != 2 {
			t.Errorf("want both services to be rolling out, got %v", names)
		}
		for _, name := range names {
			if len(s.Policy(name).GetBindings()) == 0 {
				t.Errorf("%s has no grant while it rolls out", name)
			}
		}
		applying.Wait()
	})
}

func TestAKeptServiceKeepsItsCallees(t *testing.T) {
	for _, wanted := range []string{"s0", "s1"} {
		t.Run(wanted, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{})
				s.configure("app:1", flat("keep", 3, "")+layered(2, 1, "")+"services: s0: template: containers: app: env: NEXT: services.s1.#url")
				s.apply()
				s.configure("app:1", flat("keep", 3, ""))
				s.request.Prune = true
				proposal := s.plan()

				// After the plan, someone starts to call one of the pair.
				caller := s.Service(resource(map[string]string{"s0": "s1", "s1": "s0"}[wanted]))
				caller.Name, caller.Etag, caller.Labels = resource("newcomer"), "", nil
				if err := s.Put(caller); err != nil {
					t.Fatal(err)
				}
				results := proposal.Apply(t.Context(), s.options)
				if apply.Succeeded(results) || len(s.Names()) != 6 {
					t.Errorf("these remain: %v", s.Names())
				}
			})
		})
	}
}

func TestInterruptedAtEachCall(t *testing.T) {
	const unrevoked = "failed: a revocation is not finished, and stays in the next plan: " +
		"cannot list the services of acme-prod in europe-west1: interrupted"
	for method, want := range map[string]string{
		"GetService":    "skipped: interrupted before it started",
		"UpdateService": "failed: interrupted while still rolling out: it may still finish",
		"WaitOperation": "failed: interrupted while still rolling out: it may still finish",
		"SetIamPolicy":  "failed: interrupted before its grants were made",
		"ListServices":  unrevoked,
		"DeleteService": unrevoked, // the caller needs its grant until it is gone
	} {
		t.Run(method, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{Latency: 50 * time.Millisecond, Rollout: 2 * time.Second})
				s.configure("app:1", layered(2, 1, "allowCallers: true"))
				s.apply()
				s.configure("app:2", flat("s", 1, `invokers: ["allUsers"]`))
				s.request.Prune = true
				proposal := s.plan()

				ctx, interrupt := context.WithCancelCause(t.Context())
				defer interrupt(nil)
				s.once(method, func() error {
					interrupt(errors.New("interrupted"))
					return nil
				})
				results := proposal.Apply(ctx, s.options)
				if got := string(results[0].Outcome) + ": " + results[0].Error; got != want || results[1].OK() {
					t.Errorf("got %q, and the deletion is %s", got, results[1].Outcome)
				}
				s.apply()
				if s.plan().Plan.Writes() {
					t.Error("applying again did not complete the work")
				}
			})
		})
	}
}

func TestAServiceThatIsBeingDeletedIsNeverDone(t *testing.T) {
	for method, want := range map[string]string{"GetService": "it was deleted", "WaitOperation": "it was deleted while it rolled out"} {
		t.Run(method, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{Rollout: time.Minute, Switches: emulator.SlowDelete})
				s.configure("app:1", flat("s", 1, ""))
				s.apply()
				s.once(method, func() error { return s.Delete(resource("s0")) })
				s.configure("app:2", flat("s", 1, ""))
				start := time.Now()
				r := s.plan().Apply(t.Context(), s.options)[0]
				if took := time.Since(start); !strings.Contains(r.Error, want) || took > time.Second {
					t.Errorf("after %v, %s: %s", took, r.Outcome, r.Error)
				}
			})
		})
	}
}

func TestCallersAreDeletedBeforeCallees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: 10 * time.Second, Switches: emulator.SlowDelete})
		s.configure("app:1", flat("keep", 1, "")+layered(3, 1, ""))
		s.apply()
		s.configure("app:1", flat("keep", 1, ""))
		s.request.Prune = true
		s.once("DeleteService", func() error { return emulator.FaultLostAnswer })
		took := s.apply()
		if took < 30*time.Second || len(s.Names()) != 1 {
			t.Errorf("after %v, these remain: %v", took, s.Names())
		}
	})
}

func TestAnInterruptedWaitIsStillRollingOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: time.Hour})
		s.configure("app:1", flat("s", 1, ""))
		s.plan().Apply(t.Context(), s.options) // it gives up at the timeout
		proposal := s.plan()
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		r := proposal.Apply(ctx, s.options)[0]
		if !r.RollingOut {
			t.Errorf("%s: %s", r.Outcome, r.Error)
		}
	})
}

func TestAServiceThatIsBeingDeletedIsCreatedOnceItIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: time.Minute, Switches: emulator.SlowDelete})
		s.configure("app:1", flat("s", 1, ""))
		s.apply()
		old := s.Service(resource("s0"))
		if err := s.Delete(old.GetName()); err != nil {
			t.Fatal(err)
		}
		s.apply()
		if now := s.Service(old.GetName()); now.GetUid() == old.GetUid() || now.GetUri() == "" {
			t.Errorf("the service is now %v", now)
		}
	})
}

func TestAWriteThatAlwaysFailsIsNotRollingOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{})
		s.SetHook(func(_ context.Context, call emulator.Call) error {
			if call.Method == "CreateService" {
				return status.Error(codes.Internal, "Internal error encountered.")
			}
			return nil
		})
		s.configure("app:1", flat("s", 1, ""))
		r := s.plan().Apply(t.Context(), s.options)[0]
		if r.Outcome != apply.Failed || r.RollingOut || r.Error != "Internal error encountered." {
			t.Errorf("%s, rolling out %v: %s", r.Outcome, r.RollingOut, r.Error)
		}
	})
}

func TestALostWriteThatWasUndoneIsNotSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: time.Second})
		s.configure("app:1", flat("s", 1, ""))
		s.apply()
		original := s.Service(resource("s0"))
		original.Etag = ""
		s.configure("app:2", flat("s", 1, ""))
		var lost, undone atomic.Bool
		s.SetHook(func(_ context.Context, call emulator.Call) error {
			switch {
			case call.Method == "UpdateService" && !lost.Swap(true):
				return emulator.FaultLostAnswer
			case call.Method == "GetService" && lost.Load() && !undone.Swap(true):
				s.FinishRollouts()
				return s.Put(original)
			}
			return nil
		})
		result := s.plan().Apply(s.Context(), s.options)[0]
		if result.OK() || !strings.Contains(result.Error, "superseded") {
			t.Errorf("got %s: %s", result.Outcome, result.Error)
		}
		s.wantRevisions(3)
	})
}

func TestAnEarlyGrantDoesNotWaitForItsOwnPermit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: 3 * time.Minute})
		s.request.Target.WriteRate = 1
		s.configure("app:1", layered(2, 1, "allowCallers: true")+"services: s0: template: containers: app: env: NEXT: services.s1.#url")
		s.once("CreateService", func() error { return emulator.FaultLostAnswer })
		ctx, cancel := context.WithTimeout(s.Context(), time.Hour)
		defer cancel()
		if results := s.plan().Apply(ctx, s.options); !apply.Succeeded(results) {
			t.Errorf("got %+v", results)
		}
	})
}
