package emulator_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/metadata"

	"github.com/runcue/runcue/internal/emulator"
)

const migrate = parent + "/jobs/migrate"

// jobWith returns the job migrate, whose task template has the fields.
func jobWith(fields string) *runpb.Job {
	return fromJSON(&runpb.Job{}, fmt.Sprintf(`{"name": %q, "template": {"template": {%s}}}`, migrate, fields))
}

func jobOf(image string) *runpb.Job {
	return jobWith(fmt.Sprintf(`"containers": [{"image": %q}]`, image))
}

// putJob creates or updates a job, and waits for that.
func (c *client) putJob(job *runpb.Job) (*runpb.Job, error) {
	op, err := c.jobs.UpdateJob(c.t.Context(), &runpb.UpdateJobRequest{Job: job, AllowMissing: true})
	if err != nil {
		return nil, err
	}
	return op.Wait(c.t.Context())
}

func (c *client) getJob() *runpb.Job {
	return must(c.jobs.GetJob(c.t.Context(), &runpb.GetJobRequest{Name: migrate}))
}

func (c *client) runJob(overrides string) (*runpb.Execution, error) {
	op, err := c.jobs.RunJob(c.t.Context(), fromJSON(&runpb.RunJobRequest{}, fmt.Sprintf(`{"name": %q, "overrides": %s}`, migrate, overrides)))
	if err != nil {
		return nil, err
	}
	return op.Wait(c.t.Context())
}

// ids returns the last part of the name of each item in a list.
func ids[T interface{ GetName() string }](list func(func(T, error) bool)) ([]string, error) {
	var found []string
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		found = append(found, path.Base(item.GetName()))
	}
	return found, nil
}

func TestJobLifecycle(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		first := must(c.putJob(jobWith(`"maxRetries": 0, "containers": [{"image": "migrate:1"}]`)))
		equal(t, "retries", first.GetTemplate().GetTemplate().GetMaxRetries(), 0)
		equal(t, "generation after the same write", must(c.putJob(first)).GetGeneration(), 1)
		must(c.putJob(jobOf("migrate:2")))
		_, err := c.putJob(first)
		wantError(t, err, "ABORTED", "Conflict for resource 'migrate'")

		first.Name = ""
		_, err = c.jobs.CreateJob(t.Context(), &runpb.CreateJobRequest{Parent: parent, JobId: "migrate", Job: first})
		wantError(t, err, "ALREADY_EXISTS", "Resource 'migrate' already exists.")
		_, err = c.jobs.CreateJob(t.Context(), &runpb.CreateJobRequest{Parent: parent, JobId: strings.Repeat("a", 64), Job: first})
		wantError(t, err, "INVALID_ARGUMENT", "Violation in CreateJobRequest.job_id: only lowercase")
		unnamed := must(must(c.jobs.CreateJob(t.Context(), &runpb.CreateJobRequest{Parent: parent, Job: first})).Wait(t.Context()))
		listed := must(ids(c.jobs.ListJobs(t.Context(), &runpb.ListJobsRequest{Parent: parent, PageSize: 1}).All()))
		equal(t, "newest first", listed, []string{path.Base(unnamed.GetName()), "migrate"})

		must(c.jobs.DeleteJob(t.Context(), &runpb.DeleteJobRequest{Name: migrate, Etag: first.GetEtag()}))
		_, err = c.jobs.GetJob(t.Context(), &runpb.GetJobRequest{Name: migrate})
		wantError(t, err, "NOT_FOUND", "Resource 'migrate' of kind 'JOB'")
	})
}

func TestJobsAndPoolsAreRegional(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		for region, want := range map[string][2]string{
			"-":    {"INVALID_ARGUMENT", "The request has errors"},
			"mars": {"PERMISSION_DENIED", "Permission denied on 'locations/mars'"},
		} {
			location := "projects/acme/locations/" + region
			_, err := ids(c.jobs.ListJobs(t.Context(), &runpb.ListJobsRequest{Parent: location}).All())
			wantError(t, err, want[0], want[1])
			_, err = ids(c.pools.ListWorkerPools(t.Context(), &runpb.ListWorkerPoolsRequest{Parent: location}).All())
			wantError(t, err, want[0], want[1])
			_, err = c.jobs.GetJob(t.Context(), &runpb.GetJobRequest{Name: location + "/jobs/migrate"})
			wantError(t, err, want[0], want[1])
		}
	})
}

func TestJobAndPoolPolicies(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.putJob(jobOf("migrate:1")))
		must(c.putPool(poolOf("worker:1")))
		ctx := metadata.AppendToOutgoingContext(t.Context(), "x-goog-request-params", "location=europe-west1")
		policy := &iampb.Policy{Bindings: []*iampb.Binding{{Role: "roles/run.developer", Members: []string{"user:a@example.com"}}}}
		must(c.jobs.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: migrate, Policy: policy}))
		equal(t, "job's", must(c.jobs.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: migrate})).GetBindings(), policy.GetBindings())
		equal(t, "error", c.emulator.PutPolicy(worker, policy), nil)
		equal(t, "pool's", must(c.pools.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: worker})).GetBindings(), policy.GetBindings())
	})
}

func TestJobValidation(t *testing.T) {
	const (
		plain = `"containers": [{"image": "a"}]`
		gpu   = `"containers": [{"image": "a", "resources": {"limits": {"cpu": "4", "memory": "16Gi", "nvidia.com/gpu": "1"}}}]`
	)
	container := func(fields string) *runpb.Job { return jobWith(`"containers": [{"image": "a", ` + fields + `}]`) }
	template := func(text string) *runpb.Job {
		return fromJSON(&runpb.Job{}, `{"name": "`+migrate+`", "template": `+text+`}`)
	}
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		for want, job := range map[string]*runpb.Job{
			"has no task template":                        template(`{}`),
			"task_count: must be a number between 0 and":  template(`{"taskCount": 10001, "template": {` + plain + `}}`),
			"parallelism: must not be negative":           template(`{"parallelism": -1, "template": {` + plain + `}}`),
			"max_retries: must be a number between 0 and": jobWith(`"maxRetries": 11, ` + plain),
			"168 hours":                             jobWith(`"timeout": "604801s", ` + plain),
			"on resources of kind Execution":        jobWith(`"executionEnvironment": "EXECUTION_ENVIRONMENT_GEN1", ` + plain),
			"with zonal redundancy":                 jobWith(gpu),
			"when using GPU":                        jobWith(`"timeout": "43201s", "gpuZonalRedundancyDisabled": true, ` + gpu),
			"does not support liveness probe":       container(`"livenessProbe": {"httpGet": {}}`),
			"CPU idle must be set to false":         container(`"resources": {"cpuIdle": true}`),
			"were provided: CLOUD_RUN_JOB.":         container(`"env": [{"name": "CLOUD_RUN_JOB"}]`),
			"Total cpu < 1":                         container(`"resources": {"limits": {"cpu": "500m"}}`),
			"template.template.containers.resource": container(`"resources": {"limits": {"memory": "8Gi"}}`),
			"secret_key_ref.version":                container(`"env": [{"name": "A", "valueSource": {"secretKeyRef": {"secret": "a"}}}]`),
			"start_execution_token: only lowercase": withToken(jobOf("a"), "ABC"),
			"fewer than 63 characters":              withToken(jobOf("a"), strings.Repeat("a", 56)),
		} {
			_, err := c.putJob(job)
			wantError(t, err, "INVALID_ARGUMENT", want)
		}
		must(c.putJob(withToken(jobOf("a"), strings.Repeat("a", 55))))
	})
}

func TestJobIsCheckedAtWrite(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		_, err := c.putJob(jobOf("missing:1"))
		wantError(t, err, "NOT_FOUND", "Image 'missing:1' not found.")
		equal(t, "reason", c.getJob().GetTerminalCondition().GetReason(), runpb.Condition_CONTAINER_MISSING)
		_, err = c.runJob("null")
		wantError(t, err, "FAILED_PRECONDITION", "Job 'migrate' cannot be run because is in an error state.")

		c.emulator.Break(emulator.MissingSecret, "db")
		_, err = c.putJob(jobWith(`"containers": [{"image": "a"}], "volumes": [{"name": "v", "secret": {"secret": "db"}}]`))
		wantError(t, err, "FAILED_PRECONDITION", "Secret projects/123456789012/secrets/db/versions/latest was not found")
	})
}
