package emulator_test

import (
	"context"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/emulator"
)

const (
	nightly = parent + "/jobs/nightly"
	// atThree and asCron are fields of a schedule and of its target.
	atThree = `"schedule": "0 3 * * *"`
	asCron  = `"oidcToken": {"serviceAccountEmail": "cron@acme.iam.gserviceaccount.com"}`
)

func scheduleWith(fields string) *schedulerpb.Job {
	return fromJSON(&schedulerpb.Job{}, fmt.Sprintf(`{"name": %q, %s}`, nightly, fields))
}

// calling returns a schedule that calls the URI with a token.
func calling(uri string) *schedulerpb.Job {
	return scheduleWith(fmt.Sprintf(`%s, "httpTarget": {"uri": %q, %s}`, atThree, uri, asCron))
}

func (c *client) createSchedule(s *schedulerpb.Job) (*schedulerpb.Job, error) {
	return c.schedules.CreateJob(c.t.Context(), &schedulerpb.CreateJobRequest{Parent: path.Dir(path.Dir(s.GetName())), Job: s})
}

func (c *client) updateSchedule(s *schedulerpb.Job, mask ...string) (*schedulerpb.Job, error) {
	return c.schedules.UpdateJob(c.t.Context(), &schedulerpb.UpdateJobRequest{Job: s, UpdateMask: &fieldmaskpb.FieldMask{Paths: mask}})
}

func (c *client) listSchedules(location, token string) ([]string, error) {
	return ids(c.schedules.ListJobs(c.t.Context(), &schedulerpb.ListJobsRequest{Parent: location, PageSize: 1, PageToken: token}).All())
}

func TestScheduleDefaults(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		got := must(c.createSchedule(scheduleWith(atThree + `, "retryConfig": {"retryCount": 1}, "httpTarget": {
			"uri": "https://a.example?q", "body": "e30=", "headers": {"Host": "b"}, "oauthToken": {"serviceAccountEmail": "a@b"}}`)))
		equal(t, "schedule", normalized(got), normalized(scheduleWith(atThree+`,
			"timeZone": "UTC", "attemptDeadline": "180s", "state": "ENABLED", "status": {"code": -1},
			"userUpdateTime": "2000-01-01T00:00:00Z", "scheduleTime": "2000-01-01T00:00:00Z",
			"retryConfig": {"retryCount": 1, "maxRetryDuration": "0s", "minBackoffDuration": "5s", "maxBackoffDuration": "3600s", "maxDoublings": 5},
			"httpTarget": {"uri": "https://a.example/?q", "httpMethod": "POST", "body": "e30=",
				"headers": {"User-Agent": "Google-Cloud-Scheduler", "Content-Type": "application/octet-stream"},
				"oauthToken": {"serviceAccountEmail": "a@b", "scope": "https://www.googleapis.com/auth/cloud-platform"}}`)))
	})
}

func TestScheduleLifecycle(t *testing.T) {
	onBothTransports(t, emulator.Config{WriteQuota: 1, ReadQuota: 1}, func(t *testing.T, c *client) {
		must(c.createSchedule(calling("https://a.example/old")))
		_, err := c.createSchedule(calling("https://a.example/old"))
		wantError(t, err, "ALREADY_EXISTS", "Job "+nightly+" already exists.")
		audience := func(mask ...string) string {
			return must(c.updateSchedule(calling("https://a.example/new"), mask...)).GetHttpTarget().GetOidcToken().GetAudience()
		}
		equal(t, "audience after a nested mask", audience("http_target.uri"), "https://a.example/old")
		equal(t, "audience after a top-level mask", audience("http_target"), "https://a.example/new")

		for range 2 {
			paused := must(c.schedules.PauseJob(t.Context(), &schedulerpb.PauseJobRequest{Name: nightly}))
			equal(t, "time while paused", paused.GetScheduleTime(), nil)
		}
		equal(t, "state after an update", must(c.updateSchedule(calling("https://a.example"))).GetState(), schedulerpb.Job_PAUSED)
		resumed := must(c.schedules.ResumeJob(t.Context(), &schedulerpb.ResumeJobRequest{Name: nightly}))
		equal(t, "hour", resumed.GetScheduleTime().AsTime().Hour(), 3)

		resumed.Name = parent + "/jobs/Another_1"
		equal(t, "error", c.emulator.PutSchedule(resumed), nil)
		equal(t, "list", must(c.listSchedules(parent, "")), []string{"Another_1", "nightly"})
		_, err = c.listSchedules(parent, "junk")
		wantError(t, err, "INVALID_ARGUMENT", "Invalid page_token")
		equal(t, "Cloud Run's jobs", c.emulator.JobNames(), nil)

		equal(t, "error", c.schedules.DeleteJob(t.Context(), &schedulerpb.DeleteJobRequest{Name: nightly}), nil)
		_, err = c.schedules.GetJob(t.Context(), &schedulerpb.GetJobRequest{Name: nightly})
		wantError(t, err, "NOT_FOUND", "Job not found.")
		_, err = c.updateSchedule(calling("https://a.example"))
		wantError(t, err, "NOT_FOUND", "Job not found.")
		equal(t, "error", c.emulator.DeleteSchedule(resumed.GetName()), nil)
		equal(t, "left", c.emulator.ScheduleNames(), nil)
	})
}

// The simulated clock starts at midnight UTC on Saturday, 1 January 2000.
func TestScheduleTime(t *testing.T) {
	const invalid = "Schedule or time zone is invalid."
	for _, test := range []struct{ schedule, zone, want string }{
		{"0 3 * * *", "Europe/Berlin", "Jan  1 02:00:00"},
		{"0 0 * * 7", "Etc/UTC", "Jan  2 00:00:00"},
		{"0 0 * * 5-7", "", "Jan  2 00:00:00"},
		{"0 0 * * 2-7/2", "", "Jan  4 00:00:00"},
		{"0 0 20 FEB mon", "", "Feb  7 00:00:00"},
		{"every 10 mins", "", "Jan  1 00:10:00"},
		{"1st monday of month 09:00", "", "Jan  1 00:00:00"}, // no time, which reads as the epoch
		{"", "", invalid},
		{"0 0 3 * * *", "", invalid},
		{"0 0 L * *", "", invalid},
		{"0 0 31 2 *", "", invalid},
		{"TZ=UTC 0 3 * *", "", invalid},
		{"0 3 * * *", "Mars/Olympus", invalid},
		{"0 3 * * *", "Local", invalid},
	} {
		simulated(t, emulator.Config{}, func(t *testing.T, c *client) {
			sent := calling("https://a.example")
			sent.Schedule, sent.TimeZone = test.schedule, test.zone
			created, err := c.createSchedule(sent)
			got := created.GetScheduleTime().AsTime().Format(time.Stamp)
			if err != nil {
				got = status.Convert(err).Message()
			}
			equal(t, test.schedule+" in "+test.zone, got, test.want)
		})
	}
}

func TestScheduleValidation(t *testing.T) {
	const uri = `"uri": "https://a.example"`
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		for want, fields := range map[string]string{
			"target: must be set": `"description": "none"`,
			"http_target.uri":     `"httpTarget": {"uri": "a.example"}`,
			"http_target.body":    `"httpTarget": {` + uri + `, "httpMethod": "GET", "body": "e30="}`,
			"the same project":    `"httpTarget": {` + uri + `, "oidcToken": {"serviceAccountEmail": "a@other.iam.gserviceaccount.com"}}`,
			"must be the address": `"httpTarget": {` + uri + `, "oauthToken": {}}`,
			"attempt_deadline":    `"httpTarget": {` + uri + `}, "attemptDeadline": "14s"`,
			"retry_count":         `"httpTarget": {` + uri + `}, "retryConfig": {"retryCount": 6}`,
		} {
			_, err := c.createSchedule(scheduleWith(atThree + ", " + fields))
			wantError(t, err, "INVALID_ARGUMENT", want)
		}
		_, err := c.listSchedules("projects/acme/locations/europe-west9", "")
		wantError(t, err, "INVALID_ARGUMENT", "Location 'europe-west9' is not a valid location.")
	})
}

func TestAScheduleIDHasAtMost500Characters(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		s := calling("https://a.example")
		s.Name = path.Join(path.Dir(nightly), strings.Repeat("x", 500))
		equal(t, "name", must(c.createSchedule(s)).GetName(), s.Name)
		s.Name += "x"
		_, err := c.createSchedule(s)
		wantError(t, err, "INVALID_ARGUMENT", "at most 500")
	})
}

func TestSchedulerProblems(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		for _, test := range []struct {
			problem      emulator.Problem
			target, want string
		}{
			{emulator.DisabledAPI, "cloudscheduler.googleapis.com", "Cloud Scheduler API has not been used in project acme"},
			{emulator.DeniedPermission, "cloudscheduler.jobs.create@nightly", `lacks IAM permission "cloudscheduler.jobs.create"`},
			{emulator.DeniedPermission, "iam.serviceAccounts.actAs", `for the resource "cron@acme.iam.gserviceaccount.com"`},
		} {
			c.emulator.Break(test.problem, test.target)
			_, err := c.createSchedule(calling("https://a.example"))
			wantError(t, err, "PERMISSION_DENIED", test.want)
			c.emulator.Heal(test.problem, test.target)
		}

		c.emulator.SetHook(func(context.Context, emulator.Call) error { return emulator.FaultSyncMutate })
		_, err := c.createSchedule(calling("https://a.example"))
		wantError(t, err, "ABORTED", "sync mutate calls cannot be queued")
		call := c.emulator.Calls()[3]
		equal(t, "call", call.Method+" "+call.Resource, "CreateSchedule "+nightly)
		equal(t, "list", must(c.listSchedules(parent, "")), nil)
		must(c.create("web", minimal))
	})
}

func TestSchedulerSwitches(t *testing.T) {
	created := func(c *client) *schedulerpb.Job {
		sent := calling("https://a.example/old")
		sent.Description, sent.GetHttpTarget().Headers = "first", map[string]string{"User-Agent": "mine"}
		return must(c.createSchedule(sent))
	}
	headers := func(c *client) string { return fmt.Sprint(created(c).GetHttpTarget().GetHeaders()) }
	for _, s := range []switchCase{
		{emulator.FillRetryConfig, func(c *client) string { return fmt.Sprint(created(c).GetRetryConfig().GetMaxDoublings()) }, "0", "5"},
		{emulator.FillAuthorization, headers, "map[User-Agent:mine]", "map[Authorization:Bearer placeholder User-Agent:mine]"},
		{emulator.UserAgentReplaced, headers, "map[User-Agent:mine]", "map[User-Agent:Google-Cloud-Scheduler]"},
		{emulator.OmittedScheduleFieldsKept, func(c *client) string {
			created(c)
			updated := must(c.updateSchedule(calling("https://a.example/new")))
			return updated.GetDescription() + " " + updated.GetHttpTarget().GetOidcToken().GetAudience()
		}, " https://a.example/new", "first https://a.example/old"},
		{emulator.SchedulerRegionDenied, func(c *client) string {
			_, err := c.createSchedule(&schedulerpb.Job{Name: "projects/acme/locations/europe-west9/jobs/nightly"})
			return status.Code(err).String()
		}, "InvalidArgument", "PermissionDenied"},
	} {
		s.check(t)
	}
}

func TestAMaskSetsAndClearsTheDescription(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.createSchedule(calling("https://a.example/old")))
		for _, description := range []string{"Nightly report", ""} {
			got := must(c.updateSchedule(&schedulerpb.Job{Name: nightly, Description: description}, "description"))
			equal(t, "description", got.GetDescription(), description)
			equal(t, "URI", got.GetHttpTarget().GetUri(), "https://a.example/old")
		}
	})
}
