package apply_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/apply"
)

const waveWait = 30 * time.Minute

// inWaves returns two services. first is in the first wave, and second in the one after it.
func inWaves(firstImage, secondImage string) string {
	return `first: template: containers: app: image: "` + firstImage + `"
		second: {region: "us-east1", template: containers: app: image: "` + secondImage + `"}`
}

// withWaves runs the test after both services have been deployed with app:1.
func withWaves(t *testing.T, test func(*cloud)) {
	synctest.Test(t, func(t *testing.T) {
		c := newCloud(t)
		c.topLevel = `waves: [{regions: ["europe-west1"], wait: "` + waveWait.String() + `"}]`
		c.parallelism, c.options.SkipCanary = 1, true
		c.apply(inWaves("app:1", "app:1"), "first done, second done")
		c.options.SkipCanary = false
		test(c)
	})
}

// wantDuration checks how long something took. Each rollout may be noticed a few seconds late.
func (c *cloud) wantDuration(want time.Duration, run func()) {
	c.Helper()
	start := time.Now()
	run()
	if took := time.Since(start); took < want || took > want+10*time.Second {
		c.Errorf("it took %v, want %v", took, want)
	}
}

func TestOnlyAChangedWaveWaits(t *testing.T) {
	for name, test := range map[string]struct {
		first, second, want string
		skipCanary          bool
		took                time.Duration
	}{
		"both change":      {"app:2", "app:2", "first done, second done", false, 2*rolloutTime + waveWait},
		"only the first":   {"app:2", "app:1", "first done, second unchanged", false, rolloutTime},
		"only the second":  {"app:1", "app:2", "first unchanged, second done", false, rolloutTime},
		"--skip-canary":    {"app:2", "app:2", "first done, second done", true, 2 * rolloutTime},
		"the first fails":  {"app:crash", "app:2", "first failed, second skipped", false, rolloutTime},
		"the second fails": {"app:2", "app:crash", "first done, second failed", false, 2*rolloutTime + waveWait},
	} {
		t.Run(name, func(t *testing.T) {
			withWaves(t, func(c *cloud) {
				c.options.SkipCanary = test.skipCanary
				c.wantDuration(test.took, func() { c.apply(inWaves(test.first, test.second), test.want) })
			})
		})
	}
}

func TestAReleaseThatEndedInTheFirstWaveDelaysNoLaterOne(t *testing.T) {
	withWaves(t, func(c *cloud) {
		c.apply(inWaves("app:2", "app:1"), "first done, second unchanged")
		c.wantDuration(rolloutTime, func() { c.apply(inWaves("app:2", "app:3"), "first unchanged, second done") })
	})
}

func TestTheNextApplyWaitsForTheTimeThatIsLeft(t *testing.T) {
	for name, test := range map[string]struct {
		killedAfter, resumedAfter time.Duration
		secondImage               string
		left                      time.Duration
	}{
		"during the wait":     {10 * time.Minute, 5 * time.Minute, "app:2", rolloutTime + waveWait - 15*time.Minute},
		"long after":          {10 * time.Minute, time.Hour, "app:2", 0},
		"during the rollout":  {rolloutTime / 2, 0, "app:2", rolloutTime/2 + waveWait},
		"with a newer commit": {10 * time.Minute, 0, "app:3", rolloutTime + waveWait - 10*time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			withWaves(t, func(c *cloud) {
				ctx, cancel := context.WithTimeoutCause(c.Context(), test.killedAfter, errors.New("interrupted"))
				defer cancel()
				if results := c.run(ctx, inWaves("app:2", "app:2")); results[1].Outcome != apply.Skipped {
					c.Fatalf("the second wave has the outcome %s", results[1].Outcome)
				}
				time.Sleep(test.resumedAfter)
				c.wantDuration(test.left+rolloutTime, func() { c.apply(inWaves("app:2", test.secondImage), "first unchanged, second done") })
			})
		})
	}
}

func TestAWaveThatLosesTheReleaseStopsTheLaterOnes(t *testing.T) {
	name := idOf("first").FullName()
	edit := func(change func(*runpb.Service)) func(*cloud) {
		return func(c *cloud) {
			service := c.Service(name)
			change(service)
			if err := c.Put(service); err != nil {
				c.Error(err)
			}
		}
	}
	for title, test := range map[string]struct {
		interfere func(*cloud)
		want      string
	}{
		"another tool moves the traffic back": {edit(func(s *runpb.Service) {
			s.Traffic = []*runpb.TrafficTarget{
				{Type: runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION, Revision: "first-00001-abc", Percent: 100},
			}
		}), "first in wave 1 was rolled back"},
		"another tool deploys the old image": {
			edit(func(s *runpb.Service) { s.Template.Containers[0].Image = "app:1" }), "first in wave 1 was deployed by another tool",
		},
		"another tool moves most of the traffic back": {edit(func(s *runpb.Service) {
			s.Traffic[0].Percent = 1
			s.Traffic = append(s.Traffic, &runpb.TrafficTarget{
				Type: runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION, Revision: "first-00001-abc", Percent: 99,
			})
		}), "first in wave 1 had traffic taken from the release"},
		"another apply reverts the commit": {
			func(c *cloud) { c.run(c.Context(), inWaves("app:1", "app:1")) }, "first in wave 1 has had another release",
		},
		"another tool adds a label": {edit(func(s *runpb.Service) { s.Labels["team"] = "ops" }), ""},
	} {
		t.Run(title, func(t *testing.T) {
			withWaves(t, func(c *cloud) {
				start := time.Now()
				time.AfterFunc(10*time.Minute, func() { test.interfere(c) })
				second := c.run(c.Context(), inWaves("app:2", "app:2"))[1]
				if !strings.HasPrefix(second.Error, test.want) || second.OK() != (test.want == "") {
					c.Errorf("the second wave ended as %s with %q, want %q", second.Outcome, second.Error, test.want)
				}
				if took := time.Since(start); test.want != "" && took > 12*time.Minute {
					c.Errorf("the apply went on waiting, for %v in all", took)
				}
				time.Sleep(rolloutTime) // the other apply may still be running
			})
		})
	}
}

func TestAResumedApplyWatchesTheWavesThatAreDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCloud(t)
		c.topLevel = `waves: [{regions: ["europe-west1"]}, {regions: ["us-east1"], wait: "` + waveWait.String() + `"}]`
		services := func(image string) string {
			return inWaves(image, image) + `, third: {region: "us-west1", template: containers: app: image: "` + image + `"}`
		}
		c.apply(services("app:1"), "first done, second done, third done")
		ctx, cancel := context.WithTimeout(c.Context(), 10*time.Minute)
		defer cancel()
		c.run(ctx, services("app:2"))

		time.AfterFunc(5*time.Minute, func() {
			service := c.Service(idOf("first").FullName())
			service.Template.Containers[0].Image = "app:1"
			if err := c.Put(service); err != nil {
				c.Error(err)
			}
		})
		c.apply(services("app:2"), "first failed, second unchanged, third skipped")
	})
}
