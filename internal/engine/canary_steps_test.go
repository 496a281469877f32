package engine_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/emulator"
)

const (
	trialRevision = "api-00002-bcd"
	trialHold     = 5 * time.Minute
)

// A trial is a simulation in which a canary of api is configured but not yet applied.
type trial struct {
	*simulation
	image string

	mu sync.Mutex
	// shares lists the traffic percentages that were written for the canary. since is the time of the last write.
	shares []int32
	since  time.Time
}

// sharesByImage lists the traffic percentages that a canary of each image should go through.
var sharesByImage = map[string][]int32{
	"api:2": {0, 10, 50, 100}, "api:flaky": {0, 10, 0}, "api:unhealthy": {0}, "api:crash": {0},
}

// eachTrial runs the test for each image, first with no emulator switches and then with all of them.
func eachTrial(t *testing.T, test func(t *testing.T, switches emulator.Switches, image string)) {
	for name, switches := range map[string]emulator.Switches{"none": 0, "all": emulator.AllSwitches} {
		for image := range sharesByImage {
			t.Run(name+"/"+image, func(t *testing.T) {
				t.Parallel()
				test(t, switches, image)
			})
		}
	}
}

func newTrial(t *testing.T, switches emulator.Switches, image string) *trial {
	const service = `services: api: canary: {steps: [10, 50], hold: "5m", check: path: "/ready", maxErrorPercent: 1}`
	config := emulator.Config{Latency: 50 * time.Millisecond, Rollout: 400 * time.Millisecond, Switches: switches}
	tr := &trial{simulation: simulate(t, config), image: image}
	tr.configure("api:1", "services: api: {}")
	tr.apply()
	tr.configure(image, service)
	tr.intercept(func(emulator.Call) error { return nil })
	return tr
}

// intercept installs a hook. It also records each traffic percentage, and fails the test if the canary advances too early.
func (tr *trial) intercept(hook func(emulator.Call) error) {
	tr.SetHook(func(_ context.Context, call emulator.Call) error {
		if write, ok := call.Request.(*runpb.UpdateServiceRequest); ok {
			tr.noteShare(write.GetService())
		}
		return hook(call)
	})
}

func (tr *trial) noteShare(written *runpb.Service) {
	var share int32
	for _, target := range written.GetTraffic() {
		if target.GetRevision() == trialRevision || target.GetRevision() == "" {
			share += target.GetPercent()
		}
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n := len(tr.shares); n > 0 {
		isItsCheck := func(call emulator.Call) bool { return call.Method == "Check" && call.Revision == trialRevision }
		switch last := tr.shares[n-1]; {
		case share == last:
			return
		case share > last && last == 0 && !slices.ContainsFunc(tr.Calls(), isItsCheck):
			tr.Errorf("%d%% before the check", share)
		case share > last && last > 0 && time.Since(tr.since) < trialHold:
			tr.Errorf("%d%% after only %v at %d%%", share, time.Since(tr.since), last)
		}
	}
	tr.shares, tr.since = append(tr.shares, share), time.Now()
}

// finish applies, and checks the canary's traffic percentages and outcome against those expected for its image.
func (tr *trial) finish() {
	tr.Helper()
	result, good := tr.plan().Apply(tr.Context(), tr.options)[0], tr.image == "api:2"
	if result.OK() != good || !good && !strings.Contains(result.Error, "canary") {
		tr.Errorf("it is %s: %s", result.Outcome, result.Error)
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if want := sharesByImage[tr.image]; !slices.Equal(tr.shares, want) {
		tr.Errorf("it was sent the shares %v, want %v", tr.shares, want)
	}
	targets := tr.Service(resource("api")).GetTraffic()
	if len(targets) != 1 || targets[0].GetTag() != "" || (targets[0].GetRevision() == "") != good {
		tr.Errorf("the traffic is %v", targets)
	}
	tr.wantRevisions(2)
	if step := tr.plan().Plan.Steps[0]; step.Spec.Write != nil || step.Rollout.Moves() {
		tr.Errorf("the next plan has it as %s", step.Action)
	}
}

func TestACanarySurvivesALostResponse(t *testing.T) {
	eachTrial(t, func(t *testing.T, switches emulator.Switches, image string) {
		untilPassed(t, func(t *testing.T, n int32) bool {
			tr := newTrial(t, switches, image)
			var writes atomic.Int32
			tr.intercept(func(call emulator.Call) error {
				if call.Method == "UpdateService" && writes.Add(1) == n {
					return emulator.FaultLostAnswer
				}
				return nil
			})
			tr.finish()
			return writes.Load() >= n
		})
	})
}

// applyAround applies, and calls act when the nth API call arrives, if there are that many.
// Only the first few polls of each canary step are counted.
func (tr *trial) applyAround(ctx context.Context, n int32, act func()) (_ apply.Result, reached bool) {
	proposal := tr.plan()
	var calls, sinceWrite atomic.Int32
	tr.intercept(func(call emulator.Call) error {
		if call.Method == "UpdateService" {
			sinceWrite.Store(0)
		}
		inHold := sinceWrite.Add(1) > 4 && (call.Method == "GetService" || call.Method == "ListTimeSeries")
		if !inHold && calls.Add(1) == n {
			act()
		}
		return nil
	})
	result := proposal.Apply(ctx, tr.options)[0]
	synctest.Wait()
	tr.intercept(func(emulator.Call) error { return nil })
	return result, calls.Load() >= n
}

func TestAKilledCanaryResumesAtItsStep(t *testing.T) {
	eachTrial(t, func(t *testing.T, switches emulator.Switches, image string) {
		untilPassed(t, func(t *testing.T, n int32) bool {
			tr := newTrial(t, switches, image)
			ctx, kill := context.WithCancel(t.Context())
			defer kill()
			result, reached := tr.applyAround(ctx, n, func() { time.AfterFunc(60*time.Millisecond, kill) }) // once the call has had its effect
			tellsOfTraffic := strings.Contains(result.Error, `"runcue rollback api" goes back`) ||
				strings.Contains(result.Error, "all traffic is on")
			if result.Outcome == apply.Failed && !tellsOfTraffic {
				t.Errorf("it does not say where the traffic stands: %s", result.Error)
			}
			tr.finish()
			return reached
		})
	})
}

func TestAKilledPausedCanaryIsStillChecked(t *testing.T) {
	eachTrial(t, func(t *testing.T, switches emulator.Switches, image string) {
		untilPassed(t, func(t *testing.T, n int32) bool {
			tr := newTrial(t, switches, image)
			tr.request.NoTraffic = true
			ctx, kill := context.WithCancel(t.Context())
			defer kill()
			result, reached := tr.applyAround(ctx, n, func() { time.AfterFunc(60*time.Millisecond, kill) })
			if strings.Contains(result.Error, "runcue promote") {
				t.Errorf("it advises a promotion: %s", result.Error)
			}
			result = tr.plan().Apply(t.Context(), tr.options)[0]
			if passes := image == "api:2" || image == "api:flaky"; result.OK() != passes {
				t.Errorf("it is %s: %s", result.Outcome, result.Error)
			}
			if step := tr.plan().Plan.Steps[0]; step.Spec.Write != nil || step.Rollout.Moves() {
				t.Errorf("the next plan has it as %s", step.Action)
			}
			return reached
		})
	})
}

// interferences are changes that someone else may make to a service during a canary.
var interferences = map[string]func(*runpb.Service){
	"deploy": func(s *runpb.Service) { s.Template.Containers[0].Image = "api:hotfix" },
	"split": func(s *runpb.Service) {
		const byName = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
		s.Traffic = []*runpb.TrafficTarget{
			{Type: byName, Revision: "api-00001-abc", Percent: 70}, {Type: byName, Revision: trialRevision, Percent: 30},
		}
	},
}

// interfere makes the change as another tool would, if the canary has started. It returns the changed service.
func (tr *trial) interfere(change func(*runpb.Service)) *runpb.Service {
	if len(tr.Revisions(resource("api"))) < 2 {
		return nil
	}
	service := tr.Service(resource("api"))
	change(service)
	if err := tr.Put(service); err != nil {
		tr.Error(err)
	}
	return tr.Service(resource("api"))
}

// A server that ignores the etag leaves a gap between each read and its write, which no client can close.
func TestACanaryKeepsConcurrentChanges(t *testing.T) {
	for name, change := range interferences {
		for _, switches := range []emulator.Switches{0, emulator.AllSwitches &^ etagSwitches} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				untilPassed(t, func(t *testing.T, n int32) bool {
					tr := newTrial(t, switches, "api:2")
					var left *runpb.Service
					result, reached := tr.applyAround(t.Context(), n, func() { left = tr.interfere(change) })
					if now := tr.Service(resource("api")); left != nil && !proto.Equal(specOf(left), specOf(now)) {
						t.Errorf("%v became %v, and it is %s: %s", specOf(left), specOf(now), result.Outcome, result.Error)
					}
					return reached
				})
			})
		}
	}
}

func specOf(s *runpb.Service) *runpb.Service {
	return &runpb.Service{Template: s.GetTemplate(), Traffic: s.GetTraffic(), Annotations: s.GetAnnotations()}
}

func TestLateMetricsDoNotPassACanary(t *testing.T) {
	for _, lag := range []time.Duration{3 * time.Minute, trialHold - 2*time.Second, 7 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			tr := newTrial(t, 0, "api:flaky")
			time.Sleep(10 * time.Minute) // for the service to be known as busy
			tr.SetLag(lag)
			tr.finish()
		})
	}
}

func TestAnOutageAsAStepBeginsAbortsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(t, 0, "api:2")
		time.Sleep(10 * time.Minute)
		tr.SetErrors("", 30)
		tr.finish()
	})
}
