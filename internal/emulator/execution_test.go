package emulator_test

import (
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

// slowJobs has rollouts of ten seconds, and executions of a minute.
func slowJobs(switches emulator.Switches) emulator.Config {
	return emulator.Config{Switches: switches, Rollout: 10 * time.Second, ExecutionFor: func(string) time.Duration { return time.Minute }}
}

func (c *client) getExecution(id string) (*runpb.Execution, error) {
	return c.executions.GetExecution(c.t.Context(), &runpb.GetExecutionRequest{Name: migrate + "/executions/" + id})
}

func (c *client) cancel(id string) (*runpb.Execution, error) {
	op, err := c.executions.CancelExecution(c.t.Context(), &runpb.CancelExecutionRequest{Name: migrate + "/executions/" + id})
	if err != nil {
		return nil, err
	}
	return op.Wait(c.t.Context())
}

func completedCondition(x *runpb.Execution) *runpb.Condition {
	for _, condition := range x.GetConditions() {
		if condition.GetType() == "Completed" {
			return condition
		}
	}
	return nil
}

func TestRunJob(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		job := jobOf("migrate:1")
		job.Labels, job.Template.Labels = map[string]string{"on": "job"}, map[string]string{"on": "template"}
		before := must(c.putJob(job))
		op := must(c.jobs.RunJob(t.Context(), &runpb.RunJobRequest{Name: migrate, Etag: "stale"}))
		accepted := must(op.Metadata())
		equal(t, "first state", completedCondition(accepted).GetState(), runpb.Condition_CONDITION_PENDING)
		equal(t, "first image", accepted.GetTemplate().GetContainers()[0].GetImage(), "migrate:1")

		x := must(op.Wait(t.Context()))
		equal(t, "name", x.GetName(), migrate+"/executions/migrate-00001")
		equal(t, "labels", x.GetLabels(), job.GetTemplate().GetLabels())
		equal(t, "counts", []int32{x.GetParallelism(), x.GetSucceededCount()}, []int32{1, 1})
		equal(t, "has a digest", strings.HasPrefix(x.GetTemplate().GetContainers()[0].GetImage(), "migrate@sha256:"), true)
		equal(t, "log names it", strings.Contains(x.GetLogUri(), "migrate-00001"), true)

		before.ExecutionCount, before.TerminalCondition.LastTransitionTime = 1, nil
		before.LatestCreatedExecution = &runpb.ExecutionReference{
			Name: "migrate-00001", CreateTime: x.GetCreateTime(), CompletionTime: x.GetCompletionTime(),
			CompletionStatus: runpb.ExecutionReference_EXECUTION_SUCCEEDED,
		}
		equal(t, "job", c.getJob(), before)
	})
}

func TestOverrides(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		before := must(c.putJob(jobWith(`"containers": [{"image": "a", "args": ["up"], "env": [{"name": "A"}, {"name": "B", "value": "1"}]}]`)))
		x := must(c.runJob(`{"taskCount": 3, "timeout": "5s",
			"containerOverrides": [{"args": ["down"], "env": [{"name": "B", "value": "2"}, {"name": "C", "value": "3"}]}]}`))
		got := x.GetTemplate().GetContainers()[0]
		equal(t, "args and env", &runpb.Container{Args: got.GetArgs(), Env: got.GetEnv()}, fromJSON(&runpb.Container{},
			`{"args": ["down"], "env": [{"name": "A", "value": ""}, {"name": "B", "value": "2"}, {"name": "C", "value": "3"}]}`))
		equal(t, "tasks", x.GetSucceededCount(), 3)
		equal(t, "timeout", x.GetTemplate().GetTimeout().AsDuration(), 5*time.Second)
		equal(t, "job's template", c.getJob().GetTemplate(), before.GetTemplate())

		_, err := c.runJob(`{"containerOverrides": [{"name": "other"}]}`)
		wantError(t, err, "INVALID_ARGUMENT", "no container named 'other'")
		c.emulator.Break(emulator.DeniedPermission, "run.jobs.runWithOverrides")
		_, err = c.runJob(`{"taskCount": 2}`)
		wantError(t, err, "PERMISSION_DENIED", "run.jobs.runWithOverrides")
		must(c.runJob("null"))
	})
}

func TestFailedTask(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.putJob(jobOf("migrate:crash")))
		_, err := c.runJob("null")
		wantError(t, err, "ABORTED", "Task migrate-00001-task0 failed with exit code: 1 and message: The container exited with an error.")
		equal(t, "reason", completedCondition(must(c.getExecution("migrate-00001"))).GetExecutionReason(), runpb.Condition_NON_ZERO_EXIT_CODE)
		equal(t, "job", c.jobState(), "SUCCEEDED")
	})
}

func TestCancelAndDeleteExecutions(t *testing.T) {
	onBothTransports(t, emulator.Config{ExecutionFor: func(string) time.Duration { return time.Hour }}, func(t *testing.T, c *client) {
		must(c.putJob(jobOf("migrate:1")))
		run := must(c.jobs.RunJob(t.Context(), &runpb.RunJobRequest{Name: migrate}))
		equal(t, "error", c.emulator.Execute(migrate), nil)
		listed := func(job string) []string {
			return must(ids(c.executions.ListExecutions(t.Context(), &runpb.ListExecutionsRequest{Parent: parent + "/jobs/" + job}).All()))
		}
		equal(t, "of all jobs", listed("-"), []string{"migrate-00002", "migrate-00001"})
		equal(t, "of a missing job", listed("other"), nil)

		x := must(c.cancel("migrate-00001"))
		equal(t, "message", completedCondition(x).GetMessage(), "Cancelled by user.")
		equal(t, "has a completion time", x.GetCompletionTime() != nil, true)
		equal(t, "response of the run", must(run.Wait(t.Context())), x)
		_, err := c.cancel("migrate-00001")
		wantError(t, err, "FAILED_PRECONDITION", "Execution 'migrate-00001' cannot be cancelled because it is not running.")

		must(must(c.executions.DeleteExecution(t.Context(), &runpb.DeleteExecutionRequest{Name: x.GetName()})).Wait(t.Context()))
		equal(t, "left", listed("migrate"), []string{"migrate-00002"})
		equal(t, "error", c.emulator.Delete(migrate), nil)
		_, err = c.getExecution("migrate-00002")
		wantError(t, err, "NOT_FOUND", "of kind 'EXECUTION'")
		equal(t, "ever started", c.emulator.ExecutionsStarted(migrate), 2)
	})
}

func TestExecutionTakesRolloutTime(t *testing.T) {
	simulated(t, emulator.Config{Rollout: 10 * time.Second}, func(t *testing.T, c *client) {
		must(c.putJob(jobOf("migrate:1")))
		began := time.Now()
		must(c.wait(must(c.jobs.RunJob(t.Context(), &runpb.RunJobRequest{Name: migrate})).Name(), time.Hour))
		equal(t, "time taken", time.Since(began), 10*time.Second)
	})
}
