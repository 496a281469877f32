package emulator

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	apipb "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"
)

var (
	tokenForm = regexp.MustCompile(`^([a-z0-9-]*[a-z0-9])?$`)
	taskEnv   = []string{"CLOUD_RUN_JOB", "CLOUD_RUN_EXECUTION", "CLOUD_RUN_TASK_INDEX", "CLOUD_RUN_TASK_ATTEMPT", "CLOUD_RUN_TASK_COUNT"}
)

func (d defaults) job(j *runpb.Job) {
	j.LaunchStage = apipb.LaunchStage_GA
	fill(&j.Template.TaskCount, 1)
	task := j.Template.Template
	if task.Retries == nil {
		task.Retries = &runpb.TaskTemplate_MaxRetries{MaxRetries: 3}
	}
	fill(&task.Timeout, durationpb.New(10*time.Minute))
	fill(&task.ExecutionEnvironment, runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN2)
	task.ServiceAccount = d.serviceAccount(task.ServiceAccount)
	d.workload(task)
}

// job validates a job after its defaults are filled in. The launch stage is passed separately, as the client sent it.
func (v *violations) job(id string, stage apipb.LaunchStage, j *runpb.Job) {
	v.launchStage(stage)
	v.labelled("", j)
	token, field := tokenOf(j), "start_execution_token"
	if j.GetRunExecutionToken() != "" {
		field = "run_execution_token"
	}
	v.refuse(!tokenForm.MatchString(token), field, "only lowercase, digits, and hyphens; cannot end with hyphen.")
	v.refuse(token != "" && len(id)+len(token) > 62, field, "The sum of job name and token length must be fewer than 63 characters.")
	v.executionTemplate(j.GetTemplate())
}

func (v *violations) executionTemplate(t *runpb.ExecutionTemplate) {
	const field = "template.template"
	v.labelled("template.", t)
	v.refuse(t.GetTaskCount() < 0 || t.GetTaskCount() > 10_000, "template.task_count", "must be a number between 0 and 10000.")
	v.refuse(t.GetParallelism() < 0, "template.parallelism", "must not be negative.")

	task := t.GetTemplate()
	timeout, hasGPU := task.GetTimeout().AsDuration(), total(task, gpuLimit) > 0
	v.refuse(task.GetMaxRetries() < 0 || task.GetMaxRetries() > 10, field+".max_retries", "must be a number between 0 and 10.")
	v.refuse(timeout < 0 || timeout > 168*time.Hour, field+".timeout", "must be between 0 and 168 hours.")
	v.refuse(hasGPU && timeout > 12*time.Hour, field+".timeout", "must be at most 12 hours when using GPU.")
	v.refuse(hasGPU && !task.GetGpuZonalRedundancyDisabled(), field+".gpu_zonal_redundancy_disabled",
		"Currently Cloud Run jobs are unable to offer GPU enabled instances with zonal redundancy.")
	v.refuse(task.GetExecutionEnvironment() == runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN1, field+".execution_environment",
		"gen1 is not supported on resources of kind Execution.")
	v.workload(field, task)
	v.alwaysAllocated(field+".containers", task.GetContainers())
	for i, c := range task.GetContainers() {
		v.taskContainer(fmt.Sprintf("%s.containers[%d]", field, i), c)
	}
	v.instance(instance{workload: task, field: field, environment: task.GetExecutionEnvironment()})
}

func (v *violations) taskContainer(field string, c *runpb.Container) {
	v.refuse(c.GetLivenessProbe() != nil, field+".liveness_probe", "A job does not support liveness probe.")
	for _, env := range c.GetEnv() {
		v.refuse(slices.Contains(taskEnv, env.GetName()), field+".env", reservedEnv, env.GetName())
	}
}
