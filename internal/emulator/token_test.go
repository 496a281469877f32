package emulator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/emulator"
)

func withToken(job *runpb.Job, token string) *runpb.Job {
	job.CreateExecution = &runpb.Job_StartExecutionToken{StartExecutionToken: token}
	return job
}

// startJob sends a job and returns the name of the operation.
func (c *client) startJob(job *runpb.Job) string {
	return must(c.jobs.UpdateJob(c.t.Context(), &runpb.UpdateJobRequest{Job: job, AllowMissing: true})).Name()
}

// sendJob sends a job, waits for the emulator to become idle, and returns the result of the request or its operation.
func (c *client) sendJob(job *runpb.Job) string {
	started, err := c.jobs.UpdateJob(c.t.Context(), &runpb.UpdateJobRequest{Job: job, AllowMissing: true})
	if err != nil {
		return "refused " + status.Code(err).String()
	}
	c.emulator.FinishRollouts()
	op := must(c.wait(started.Name(), time.Hour))
	if op.GetResult() == nil {
		return "no result"
	}
	return codes.Code(op.GetError().GetCode()).String()
}

func (c *client) jobState() string {
	return strings.TrimPrefix(c.getJob().GetTerminalCondition().GetState().String(), "CONDITION_")
}

// outcome returns the job's state and image, and how many executions it has and has ever started.
func (c *client) outcome() string {
	image := c.getJob().GetTemplate().GetTemplate().GetContainers()[0].GetImage()
	return fmt.Sprint(c.jobState(), " ", image, " ", len(c.emulator.Executions(migrate)), c.emulator.ExecutionsStarted(migrate))
}

func TestTokenRunsOnce(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		equal(t, "token", must(c.putJob(withToken(jobOf("v1"), "a"))).GetStartExecutionToken(), "a")
		must(c.putJob(withToken(jobOf("v1"), "a")))
		must(c.putJob(withToken(jobOf("v2"), "a")))
		equal(t, "under the stored token", c.outcome(), "SUCCEEDED v2 1 1")
		must(c.putJob(withToken(jobOf("v3"), "b")))
		equal(t, "image", must(c.getExecution("migrate-b")).GetTemplate().GetContainers()[0].GetImage()[:3], "v3@")

		must(c.runJob("null"))
		equal(t, "token after a run", c.getJob().GetStartExecutionToken(), "")
		_, err := c.putJob(withToken(jobOf("v3"), "b"))
		wantError(t, err, "ALREADY_EXISTS", "Resource 'migrate-b' already exists.")
	})
}

func TestStartTokenWaitsForTheStart(t *testing.T) {
	simulated(t, slowJobs(0), func(t *testing.T, c *client) {
		began, op := time.Now(), c.startJob(withToken(jobOf("v1"), "a"))
		equal(t, "at first", c.outcome(), "PENDING v1 1 0")
		must(c.wait(op, time.Hour))
		equal(t, "time taken", time.Since(began), 10*time.Second)
		equal(t, "started", c.getJob().GetLatestCreatedExecution().GetCompletionStatus(), runpb.ExecutionReference_EXECUTION_RUNNING)
		time.Sleep(61 * time.Second)
		equal(t, "ended", c.getJob().GetLatestCreatedExecution().GetCompletionStatus(), runpb.ExecutionReference_EXECUTION_SUCCEEDED)
	})
}

func TestRunTokenWaitsForTheEnd(t *testing.T) {
	for image, want := range map[string]string{"v1": "1m10s 0 SUCCEEDED", "crash": "1m10s 10 FAILED"} {
		simulated(t, slowJobs(0), func(t *testing.T, c *client) {
			began, job := time.Now(), jobOf(image)
			job.CreateExecution = &runpb.Job_RunExecutionToken{RunExecutionToken: "a"}
			op := must(c.wait(c.startJob(job), time.Hour))
			equal(t, "time, code and state", fmt.Sprint(time.Since(began), op.GetError().GetCode(), " ", c.jobState()), want)
		})
	}
}

func TestCancelBeforeTheStart(t *testing.T) {
	simulated(t, slowJobs(0), func(t *testing.T, c *client) {
		op := c.startJob(withToken(jobOf("v1"), "a"))
		x := must(c.cancel("migrate-a"))
		equal(t, "completion time", x.GetCompletionTime(), nil)
		equal(t, "reason", completedCondition(x).GetExecutionReason(), runpb.Condition_CANCELLED)
		equal(t, "error", must(c.wait(op, time.Hour)).GetError().GetMessage(), "Cancelled by user.")
		equal(t, "outcome", c.outcome(), "FAILED v1 1 0")
	})
}

func TestEmptyTokenOperation(t *testing.T) {
	onBothTransports(t, emulator.Config{Switches: emulator.EmptyTokenOperation}, func(t *testing.T, c *client) {
		name := c.startJob(withToken(jobOf("v1"), "a"))
		equal(t, "operation", must(c.wait(name, time.Hour)), &longrunningpb.Operation{Name: name, Done: true})
		equal(t, "without a token", c.sendJob(jobOf("v2")), "OK")
	})
}

// A switchCase exercises a behaviour that one switch changes, and describes the result.
type switchCase struct {
	switches emulator.Switches
	observe  func(*client) string
	off, on  string
}

func (s switchCase) check(t *testing.T) {
	t.Run(s.switches.String(), func(t *testing.T) {
		simulated(t, slowJobs(0), func(t *testing.T, c *client) { equal(t, "off", s.observe(c), s.off) })
		simulated(t, slowJobs(s.switches), func(t *testing.T, c *client) { equal(t, "on", s.observe(c), s.on) })
	})
}

func TestTokenSwitches(t *testing.T) {
	for _, s := range []switchCase{
		{emulator.ReusedTokenStored, func(c *client) string {
			c.sendJob(withToken(jobOf("v1"), "a"))
			c.sendJob(jobOf("v1"))
			return c.sendJob(withToken(jobOf("v2"), "a")) + ", " + c.outcome()
		}, "refused AlreadyExists, SUCCEEDED v1 1 1", "AlreadyExists, FAILED v2 1 1"},
		{emulator.DroppedTokenMovesEtag, func(c *client) string {
			before := must(c.putJob(withToken(jobOf("v1"), "a")))
			must(c.runJob("null"))
			return fmt.Sprint(c.getJob().GetEtag() != before.GetEtag(), c.getJob().GetGeneration())
		}, "false 1", "true 1"},
		{emulator.FailedTokenFailsReady, func(c *client) string {
			return c.sendJob(withToken(jobOf("crash"), "a")) + ", " + c.outcome()
		}, "OK, SUCCEEDED crash 1 1", "OK, FAILED crash 1 1"},
		{emulator.BadImageExecutes, func(c *client) string {
			return c.sendJob(withToken(jobOf("missing"), "a")) + ", " + c.outcome()
		}, "NotFound, FAILED missing 0 0", "NotFound, FAILED missing 1 0"},
		{emulator.FailedJobSticks, func(c *client) string {
			c.emulator.Break(emulator.MissingImage, "v1")
			c.sendJob(withToken(jobOf("v1"), "a"))
			c.emulator.Heal(emulator.MissingImage, "v1")
			touched := withToken(jobOf("v1"), "c")
			touched.Template.ClientVersion = "2"
			results := []string{c.sendJob(withToken(jobOf("v1"), "a")), c.sendJob(withToken(jobOf("v1"), "b")), c.sendJob(touched)}
			return fmt.Sprint(results, " ", c.outcome())
		}, "[NotFound OK OK] SUCCEEDED v1 2 2", "[NotFound NotFound OK] SUCCEEDED v1 1 1"},
		{emulator.DeletedNameTaken, func(c *client) string {
			c.sendJob(withToken(jobOf("v1"), "a"))
			c.sendJob(jobOf("v1"))
			equal(t, "error", c.emulator.DeleteExecutions(migrate), nil)
			again := c.sendJob(withToken(jobOf("v1"), "a"))
			equal(t, "error", c.emulator.Delete(migrate), nil)
			return again + ", " + c.sendJob(withToken(jobOf("v1"), "a"))
		}, "OK, OK", "refused AlreadyExists, refused AlreadyExists"},
		{emulator.UnstartedExecutionDropped, func(c *client) string {
			c.startJob(withToken(jobOf("v1"), "a"))
			return c.sendJob(jobOf("v2")) + ", " + c.outcome()
		}, "OK, SUCCEEDED v2 1 1", "OK, SUCCEEDED v2 0 0"},
		{emulator.HiddenToken, func(c *client) string {
			c.sendJob(withToken(jobOf("v1"), "a"))
			return c.sendJob(withToken(jobOf("v2"), "a")) + c.getJob().GetStartExecutionToken()
		}, "OKa", "OK"},
		{emulator.LateExecution, func(c *client) string {
			op := c.startJob(withToken(jobOf("v1"), "a"))
			_, before := c.getExecution("migrate-a")
			must(c.wait(op, time.Hour))
			_, after := c.getExecution("migrate-a")
			return fmt.Sprint(status.Code(before), status.Code(after))
		}, "OK OK", "NotFound OK"},
		{emulator.TokenNeedsRun, func(c *client) string {
			c.emulator.Break(emulator.DeniedPermission, "run.jobs.run")
			return c.sendJob(withToken(jobOf("v1"), "a"))
		}, "OK", "refused PermissionDenied"},
		{emulator.UnmaskedEtagIgnored, func(c *client) string {
			stale := must(c.putJob(jobOf("v1")))
			c.sendJob(jobOf("v2"))
			return c.sendJob(stale)
		}, "refused Aborted", "OK"},
	} {
		s.check(t)
	}
}
