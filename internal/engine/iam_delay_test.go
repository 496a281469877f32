package engine_test

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

const iamDelay = 2 * time.Minute

// lastCalls returns a function that says when a call, written "METHOD NAME", last arrived.
func (s *simulation) lastCalls() func(call string) time.Time {
	var times sync.Map
	s.SetHook(func(_ context.Context, call emulator.Call) error {
		times.Store(call.Method+" "+path.Base(call.Resource), time.Now())
		return nil
	})
	return func(call string) time.Time {
		at, found := times.Load(call)
		if !found {
			s.Fatalf("there was no call %s", call)
		}
		return at.(time.Time)
	}
}

func TestApplyWaitsForIAM(t *testing.T) {
	const (
		api     = "services: api: allowCallers: true\n"
		web     = "services: web: template: serviceAccount: \"web-runner\"\n"
		calls   = "services: web: template: containers: app: env: API: services.api.#url\n"
		back    = "services: api: template: containers: app: env: WEB: services.web.#url\n"
		migrate = `jobs: db: {runOn: "change", template: template: containers: app: {image: "db:1", env: API: services.api.#url}}`
		sweep   = `services: api: schedules: sweep: {cron: "0 * * * *", serviceAccount: %q}`
	)
	for _, c := range []struct {
		name, before, after string
		first, second       string // the calls that must be the delay apart; no first means the start, and no second means no wait
	}{
		{
			"a widening waits for a revocation",
			`services: api: {ingress: "INGRESS_TRAFFIC_INTERNAL_ONLY", invokers: ["allUsers"]}`, "services: api: {}",
			"SetIamPolicy api", "UpdateService api",
		},
		{"a caller that serves waits for its grant", api + web, api + web + calls, "SetIamPolicy api", "UpdateService web"},
		{"so does a caller on a cycle", api + web + back, api + web + back + calls, "SetIamPolicy api", "UpdateService web"},
		{"a migration waits for its grant", api, api + migrate, "SetIamPolicy api", "CreateJob db"},
		{
			"a schedule waits for its new account's grant", fmt.Sprintf(sweep, "cron-one"), fmt.Sprintf(sweep, "cron-two"),
			"", "UpdateSchedule api-sweep",
		},
		{"a new caller has no users yet", api, api + web + calls, "", ""},
		{"a migration cannot wait for a service that depends on it", api, api + migrate + "\nservices: api: dependsOn: [\"db\"]", "", ""},
		{"a revocation alone", `services: api: invokers: ["allUsers"]`, "services: api: {}", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{Rollout: time.Second, IAMDelay: iamDelay})
				s.request.IAMDelay = iamDelay
				s.configure("app:1", c.before)
				s.apply()
				s.configure("app:1", c.after)
				timeOf, start := s.lastCalls(), time.Now()
				took := s.apply()
				if c.first != "" {
					start = timeOf(c.first)
				}
				switch {
				case c.second == "" && took >= iamDelay, took >= 2*iamDelay:
					t.Errorf("the apply took %v", took)
				case c.second != "" && timeOf(c.second).Sub(start) < iamDelay:
					t.Errorf("%s came after only %v", c.second, timeOf(c.second).Sub(start))
				}
			})
		})
	}
}

func TestIAMWaitsOverlapAndTakeNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: time.Second})
		s.request.IAMDelay, s.options.Parallelism = iamDelay, 1
		s.configure("app:1", flat("s", 10, `ingress: "INGRESS_TRAFFIC_INTERNAL_ONLY", invokers: ["allUsers"]`))
		s.apply()
		s.configure("app:1", flat("s", 10, ""))
		if took := s.apply(); took < iamDelay || took > iamDelay+time.Minute {
			t.Errorf("the apply took %v", took)
		}
	})
}

func TestAKillDoesNotShortenTheWaitAfterARevocation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, emulator.Config{Rollout: time.Second})
		s.request.IAMDelay = iamDelay
		s.configure("app:1", `services: api: {ingress: "INGRESS_TRAFFIC_INTERNAL_ONLY", invokers: ["allUsers"]}`)
		s.apply()
		s.configure("app:1", "services: api: {}")
		timeOf := s.lastCalls()
		ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Second, errors.New("killed"))
		defer cancel()
		s.plan().Apply(ctx, s.options)
		revoked := timeOf("SetIamPolicy api")

		ctx, cancel = context.WithDeadline(t.Context(), revoked.Add(iamDelay-time.Second))
		defer cancel()
		s.plan().Apply(ctx, s.options)
		if ingress := s.Service(resource("api")).GetIngress(); ingress != runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY {
			t.Errorf("the ingress is already %v", ingress)
		}
		s.apply()
	})
}
