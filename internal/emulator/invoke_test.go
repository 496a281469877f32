package emulator_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/emulator"
)

const (
	webURL  = "https://web-123456789012.europe-west1.run.app"
	invoker = "roles/run.invoker"
	cron    = "serviceAccount:cron@acme.iam.gserviceaccount.com"
	runV2   = "https://run.googleapis.com/v2/" + migrate + ":run"
	runV1   = "https://europe-west1-run.googleapis.com/apis/run.googleapis.com/v1/namespaces/123456789012/jobs/migrate:run"
)

// pushTo returns a subscription's push configuration, with a token for the audience.
func pushTo(endpoint, audience string) string {
	return fmt.Sprintf(`"pushConfig": {"pushEndpoint": %q, "oidcToken": {"serviceAccountEmail": %q, "audience": %q}}`,
		endpoint, pusher, audience)
}

func TestDeliver(t *testing.T) {
	const member, anonymous = "serviceAccount:" + pusher, `"pushConfig": {"pushEndpoint": "` + webURL + `"}`
	allowed, conditional := granting(invoker, member), granting(invoker, member)
	conditional.Version, conditional.Bindings[0].Condition = 3, &expr.Expr{Expression: "false"}
	withToken := pushTo(webURL+"/in", webURL)
	for _, test := range []struct {
		name, service, subscription string
		policy                      *iampb.Policy
		want                        int
	}{
		{"an invoker", "", withToken, allowed, 200},
		{"internal ingress", `"ingress": "INGRESS_TRAFFIC_INTERNAL_ONLY",`, withToken, allowed, 200},
		{"a custom audience", `"customAudiences": ["web"],`, pushTo(webURL, "web"), allowed, 200},
		{"a public service", "", anonymous, granting(invoker, "allUsers"), 200},
		{"no invoker check", `"invokerIamDisabled": true,`, anonymous, nil, 200},
		{"the default audience with a path", "", pushTo(webURL+"/in", ""), allowed, 401},
		{"no token", "", anonymous, allowed, 403},
		{"no grant", "", withToken, nil, 403},
		{"another role", "", withToken, granting("roles/run.viewer", member), 403},
		{"another account", "", withToken, granting(invoker, cron), 403},
		{"a conditional grant", "", withToken, conditional, 403},
		{"another host", "", pushTo("https://api-123456789012.europe-west1.run.app", webURL), allowed, 404},
		{"an unknown tag", "", pushTo("https://next---web-123456789012.europe-west1.run.app", webURL), allowed, 404},
		{"a reserved path", "", pushTo(webURL+"/healthz", webURL), allowed, 404},
		{"a pull subscription", "", "", allowed, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := connect(t, emulator.Config{})
			must(c.create("web", "{"+test.service+minimal[1:]))
			must(c.subscribe(test.subscription))
			equal(t, "error", c.emulator.PutPolicy(web, cmp.Or(test.policy, &iampb.Policy{})), nil)
			equal(t, "error", c.emulator.Publish(eventsTopic, 3), nil)
			equal(t, "status of a check", emulator.HTTPStatus(c.emulator.CheckPush(orders)), test.want)
			equal(t, "backlog after a check", c.emulator.Backlog(orders), 3)
			equal(t, "status", emulator.HTTPStatus(c.emulator.Deliver(orders)), test.want)
			equal(t, "backlog is empty", c.emulator.Backlog(orders) == 0, test.want == 200)
		})
	}
}

func TestAPushWaitsForTheRolloutAndTheGrant(t *testing.T) {
	simulated(t, emulator.Config{Rollout: time.Minute, IAMDelay: 3 * time.Minute}, func(t *testing.T, c *client) {
		must(c.startCreate("web", minimal))
		must(c.subscribe(pushTo(webURL, webURL)))
		equal(t, "error", c.emulator.PutPolicy(web, granting(invoker, "serviceAccount:"+pusher)), nil)
		for _, want := range []int{404, 403, 200} {
			equal(t, "status", emulator.HTTPStatus(c.emulator.CheckPush(orders)), want)
			time.Sleep(2 * time.Minute)
		}
	})
}

// running returns a schedule that posts the body to the URI, with an OAuth token.
func running(uri, body string) *schedulerpb.Job {
	s := scheduleWith(atThree + `, "httpTarget": {"oauthToken": {"serviceAccountEmail": "cron@acme.iam.gserviceaccount.com"}}`)
	s.GetHttpTarget().Uri, s.GetHttpTarget().Body = uri, []byte(body)
	return s
}

func TestFireSchedule(t *testing.T) {
	const (
		overrider = "roles/run.jobsExecutorWithOverrides"
		overrides = `{"overrides": {"containerOverrides": [{"args": ["--all"], "env": [{"name": "A", "value": "1"}]}]}}`
	)
	for _, test := range []struct {
		name     string
		schedule *schedulerpb.Job
		role     string
		want     int
		args     [][]string // of each execution
	}{
		{"no body", running(runV2, ""), invoker, 200, [][]string{nil}},
		{"an empty body", running(runV1, "{}"), "roles/run.jobsExecutor", 200, [][]string{nil}},
		{"overrides", running(runV2, overrides), overrider, 200, [][]string{{"--all"}}},
		{"overrides in v1", running(runV1, overrides), overrider, 200, [][]string{{"--all"}}},
		{"overrides as an invoker", running(runV2, overrides), invoker, 403, nil},
		{"overrides as an executor", running(runV1, overrides), "roles/run.jobsExecutor", 403, nil},
		{"a viewer", running(runV2, ""), "roles/run.viewer", 403, nil},
		{"an ID token", calling(runV2), invoker, 401, nil},
		{"a field of v1 in v2", running(runV2, `{"overrides": {"timeoutSeconds": 5}}`), overrider, 400, nil},
		{"a field of v2 in v1", running(runV1, `{"overrides": {"timeout": "5s"}}`), overrider, 400, nil},
		{"text after the body", running(runV1, `{} x`), overrider, 400, nil},
		{"an unknown container", running(runV2, `{"overrides": {"containerOverrides": [{"name": "x"}]}}`), overrider, 400, nil},
		{"a missing job", running("https://run.googleapis.com/v2/"+parent+"/jobs/gone:run", ""), invoker, 404, nil},
		{"a service", calling(webURL), invoker, 200, nil},
		{"a service, as a viewer", calling(webURL), "roles/run.viewer", 403, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := connect(t, emulator.Config{})
			must(c.putJob(jobOf("migrate:1")))
			must(c.create("web", minimal))
			must(c.createSchedule(test.schedule))
			for _, name := range []string{migrate, web} {
				equal(t, "error", c.emulator.PutPolicy(name, granting(test.role, cron)), nil)
			}
			equal(t, "status", emulator.HTTPStatus(c.emulator.FireSchedule(nightly)), test.want)
			equal(t, "attempt succeeded", c.emulator.Schedule(nightly).GetStatus().GetCode() == 0, test.want == 200)
			var args [][]string
			for _, x := range c.emulator.Executions(migrate) {
				args = append(args, x.GetTemplate().GetContainers()[0].GetArgs())
			}
			equal(t, "arguments", args, test.args)
		})
	}
}

func TestAForcedRunSucceedsWhateverTheTargetAnswers(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.putJob(jobOf("migrate:1")))
		must(c.createSchedule(running(runV2, "")))
		force := &schedulerpb.RunJobRequest{Name: nightly}
		must(c.schedules.RunJob(t.Context(), force))
		equal(t, "status", codes.Code(c.emulator.Schedule(nightly).GetStatus().GetCode()), codes.PermissionDenied)
		equal(t, "error", c.emulator.PutPolicy(migrate, granting(invoker, cron)), nil)
		must(c.schedules.RunJob(t.Context(), force))
		equal(t, "executions", must(c.jobs.GetJob(t.Context(), &runpb.GetJobRequest{Name: migrate})).GetExecutionCount(), 1)

		must(c.schedules.PauseJob(t.Context(), &schedulerpb.PauseJobRequest{Name: nightly}))
		_, err := c.schedules.RunJob(t.Context(), force)
		wantError(t, err, "FAILED_PRECONDITION", "is paused")
	})
}
