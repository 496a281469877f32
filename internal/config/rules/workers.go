package rules

import (
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/genproto/googleapis/api"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// This file contains the rules for jobs and worker pools, which receive no requests.

func workerCPU(s *subject) {
	if s.totalBelow(meaning.OneCPU, func(c container) quantity { return c.cpu }) {
		s.reportf(s.containers[0].limit("cpu"), "a %s needs at least 1 CPU in all", s.Kind.Noun)
	}
	for _, c := range s.containers {
		if c.GetResources().GetCpuIdle() {
			s.reportf(c.at("resources.cpuIdle"), "a %s has its CPU all the time; remove cpuIdle", s.Kind.Noun)
		}
	}
}

func workerMemory(s *subject) {
	if s.hasSmallMemory() {
		s.reportf(s.containers[0].limit("memory"), "a %s runs on the second generation, which needs at least 512Mi in all", s.Kind.Noun)
	}
}

func workerField(s *subject) {
	for _, c := range s.containers {
		for field, set := range map[string]bool{
			"readinessProbe": c.ReadinessProbe != nil, "baseImageUri": c.BaseImageUri != "", "sourceCode": c.SourceCode != nil,
		} {
			if set {
				s.reportf(c.at("%s", field), "%s is for services, and Cloud Run may refuse or ignore it in a %s; remove it", field, s.Kind.Noun)
			}
		}
	}
}

func poolInstances(s *subject) {
	if n := kind.AsPool(s.root).GetScaling().GetManualInstanceCount(); n < 0 {
		s.reportf(at("scaling.manualInstanceCount"), "manualInstanceCount must be 0 or more, not %d", n)
	}
}

func jobTasks(s *subject, job *runpb.Job) {
	if n := job.GetTemplate().GetTaskCount(); n < 0 || n > 10_000 {
		s.reportf(at("template.taskCount"), "taskCount must be 0 to 10000, not %d", n)
	}
	if n := job.GetTemplate().GetParallelism(); n < 0 {
		s.reportf(at("template.parallelism"), "parallelism must be 0 or more, not %d", n)
	}
	if n := job.GetTemplate().GetTemplate().GetMaxRetries(); n < 0 || n > 10 {
		s.reportf(s.inWorkload("maxRetries"), "maxRetries must be 0 to 10, not %d", n)
	}
}

func jobParallelism(s *subject, job *runpb.Job) {
	if n, tasks := job.GetTemplate().GetParallelism(), max(job.GetTemplate().GetTaskCount(), 1); n > tasks {
		s.reportf(s.blame(at("template.parallelism"), at("template.taskCount")), "parallelism should be at most taskCount (%d), not %d", tasks, n)
	}
}

func jobTimeout(s *subject, job *runpb.Job) {
	switch d := job.GetTemplate().GetTemplate().GetTimeout().AsDuration(); {
	case d < 0 || d > 168*time.Hour:
		s.reportf(s.inWorkload("timeout"), "timeout must be 0s to 168h, not %v", d)
	case !s.hasGPU():
	case d > 12*time.Hour:
		s.reportf(s.inWorkload("timeout"), "with a GPU, timeout must be at most 12h, not %v", d)
	case d > time.Hour && job.GetLaunchStage() != api.LaunchStage_BETA && job.GetLaunchStage() != api.LaunchStage_ALPHA:
		s.reportAs(levelWarning, s.inWorkload("timeout"), `with a GPU, a timeout above 1h is in preview; set launchStage: "BETA"`)
	}
}

func jobRuntime(s *subject, job *runpb.Job) {
	if s.isGen1() {
		s.reportf(s.inWorkload("executionEnvironment"), "a job cannot run on EXECUTION_ENVIRONMENT_GEN1; remove executionEnvironment")
	}
	for _, c := range s.containers {
		if c.LivenessProbe != nil {
			s.reportf(c.at("livenessProbe"), "a job takes no livenessProbe; remove it")
		}
		if c.hasGPU() && !job.GetTemplate().GetTemplate().GetGpuZonalRedundancyDisabled() {
			s.reportf(c.limit(meaning.GPULimit), "a job with a GPU needs %s: true", s.inWorkload("gpuZonalRedundancyDisabled"))
		}
	}
}

func jobEnvReserved(s *subject, _ *runpb.Job) {
	for e := range s.env() {
		switch e.Name {
		case "CLOUD_RUN_JOB", "CLOUD_RUN_EXECUTION", "CLOUD_RUN_TASK_INDEX", "CLOUD_RUN_TASK_ATTEMPT", "CLOUD_RUN_TASK_COUNT":
			s.reportf(e.path(), "Cloud Run sets %s itself; remove it", e.Name)
		}
	}
}

func runNameLength(s *subject, _ *runpb.Job) {
	if n := len(s.Name); s.RunOn != "" && n > addr.LongestJobWithToken {
		s.reportf(at("name"), "the name has %d characters, and a job with runOn may have at most %d", n, addr.LongestJobWithToken)
	}
}
