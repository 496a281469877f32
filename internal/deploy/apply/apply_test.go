package apply_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/deploy/apply"
)

const (
	apiCrashes  = `api: template: containers: app: image: "app:crash"` + "\n"
	webCallsAPI = "web: template: containers: app: env: API: services.api.#url\n"
	apiCallsWeb = "api: template: containers: app: env: WEB: services.web.#url\n"
)

func TestOrderAndFailures(t *testing.T) {
	for name, test := range map[string]struct {
		services, want        string
		parallelism, rollouts int // rollouts is how many come one after another
	}{
		"unrelated services start together": {"api: {}, web: {}", "api done, web done", 2, 1},
		"one slot takes them in turn":       {"api: {}, web: {}", "api done, web done", 1, 2},
		"a caller waits":                    {webCallsAPI + "api: {}", "api done, web done", 2, 2},
		"a cycle starts together":           {webCallsAPI + apiCallsWeb, "api done, web done", 2, 1},
		"a failure skips only dependants":   {apiCrashes + webCallsAPI + "www: {}", "api failed, web skipped, www done", 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, start := newCloud(t), time.Now()
				c.parallelism = test.parallelism
				c.apply(test.services, test.want)
				if took := time.Since(start); int(took/rolloutTime) != test.rollouts {
					t.Errorf("it took %v, want %d rollouts of %v", took, test.rollouts, rolloutTime)
				}
			})
		})
	}
}

func TestAFailedRolloutNarrowsAccessAndWidensNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, name := newCloud(t), idOf("api").FullName()
		c.apply(`api: {ingress: "INGRESS_TRAFFIC_INTERNAL_ONLY", invokers: ["user:old@example.com", "user:kept@example.com"]}`, "api done")
		before := c.Service(name)
		c.apply(apiCrashes+`api: {ingress: "INGRESS_TRAFFIC_ALL", invokers: ["user:new@example.com", "user:kept@example.com"]}`, "api failed")
		if got := iam.Invokers(c.Policy(name)); !slices.Equal(got, []string{"user:kept@example.com"}) {
			t.Errorf("the invokers are %q, want only the one in both configurations", got)
		}
		if widened := iam.Widened(before, c.Service(name)); len(widened) > 0 {
			t.Errorf("it widened %v", widened)
		}
	})
}

func TestNothingIsDeletedAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCloud(t)
		c.apply("api: {}, old: {}", "api done, old done")
		c.options.Prune = true
		c.apply(apiCrashes, "api failed, old skipped")
		if c.Service(idOf("old").FullName()) == nil {
			t.Error("old was deleted")
		}
	})
}

func TestTheOverallResult(t *testing.T) {
	done, unchanged := apply.Result{Outcome: apply.Done}, apply.Result{Outcome: apply.Unchanged}
	failed, skipped := apply.Result{Outcome: apply.Failed, Error: "crash"}, apply.Result{Outcome: apply.Skipped, Error: "api is held"}
	paused, pinned := apply.Result{Outcome: apply.Held}, apply.Result{Outcome: apply.Held, Error: "the traffic is pinned"}
	for name, test := range map[string]struct {
		results              []apply.Result
		succeeded, undecided bool
	}{
		"all as planned":    {[]apply.Result{done, unchanged}, true, false},
		"paused on request": {[]apply.Result{done, paused}, true, false},
		"held behind a pin": {[]apply.Result{pinned, skipped}, false, true},
		"held and failed":   {[]apply.Result{pinned, failed}, false, false},
		"only skipped":      {[]apply.Result{done, skipped}, false, false},
	} {
		if s, u := apply.Succeeded(test.results), apply.Undecided(test.results); s != test.succeeded || u != test.undecided {
			t.Errorf("%s: succeeded is %t, and undecided is %t", name, s, u)
		}
	}
}
