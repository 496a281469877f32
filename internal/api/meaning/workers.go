package meaning

import (
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// This file handles the defaults of jobs and worker pools, which receive no requests.

// A job's fixed defaults.
const (
	defaultRetries     = 3
	defaultTaskTimeout = 10 * time.Minute
)

func (p pass) job(r kind.Root) {
	job := kind.AsJob(r)
	visit(p, &job.LaunchStage, api.LaunchStage_GA)
	task := job.GetTemplate().GetTemplate()
	if task == nil {
		return
	}
	visit(p, &job.Template.TaskCount, 1)
	visit(p, &task.ExecutionEnvironment, runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN2)
	visitMessage(p, &task.Timeout, durationpb.New(defaultTaskTimeout))
	switch {
	case p == fill && task.Retries == nil:
		task.Retries = &runpb.TaskTemplate_MaxRetries{MaxRetries: defaultRetries}
	case p == drop && task.GetMaxRetries() == defaultRetries:
		task.Retries = nil
	}
	p.workerPorts(task)
}

// pool does not visit the instance count. That default applies only to a new pool, because an autoscaler owns the count afterwards.
func (p pass) pool(r kind.Root) {
	pool := kind.AsPool(r)
	visit(p, &pool.LaunchStage, api.LaunchStage_GA)
	p.split(pool)
	p.workerPorts(pool.GetTemplate())
}

// workerPorts fills in the defaults that depend on a port, but does not drop them if the container has a port.
// Earlier versions of runcue included those values in a job's Fingerprint, so dropping them now would run the job again.
func (p pass) workerPorts(w kind.Workload) {
	for _, c := range w.GetContainers() {
		if p == fill || len(c.GetPorts()) == 0 {
			p.ports(c)
		}
	}
}
