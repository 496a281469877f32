package rules

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/meaning"
)

const (
	l4         = "nvidia-l4"
	rtxPro6000 = "nvidia-rtx-pro-6000"
)

func (s *subject) accelerator() string { return s.workload.GetNodeSelector().GetAccelerator() }

func (c container) hasGPU() bool { return c.gpus.above(0) }

func (s *subject) hasGPU() bool {
	return s.accelerator() != "" || slices.ContainsFunc(s.containers, container.hasGPU)
}

// isGen1 reports whether the workload uses the first-generation environment. It is false for a kind without that setting.
func (s *subject) isGen1() bool {
	w, ok := s.workload.(interface {
		GetExecutionEnvironment() runpb.ExecutionEnvironment
	})
	return ok && w.GetExecutionEnvironment() == runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN1
}

func gpu(s *subject) {
	gpuContainers := 0
	for _, c := range s.containers {
		if !c.hasGPU() {
			continue
		}
		gpuContainers++
		for _, need := range []struct {
			unmet bool
			text  string
		}{
			{gpuContainers > 1, "only one container may have a GPU"},
			{c.gpus.milli != 1000, "a container may have 1 GPU, not " + c.gpus.text},
			{s.accelerator() == "",
				fmt.Sprintf("a GPU needs its kind, as in %s: %q", strings.Join(s.inWorkload("nodeSelector.accelerator"), ": "), l4)},
			{s.isGen1(), "a GPU cannot run on EXECUTION_ENVIRONMENT_GEN1"},
			{s.Kind.HasCPUIdle && meaning.CPUIdle(c.Container), "a GPU needs cpuIdle: false"},
		} {
			if need.unmet {
				s.reportf(c.limit(meaning.GPULimit), "%s", need.text)
			}
		}
	}
	zonal, ok := s.workload.(interface{ GetGpuZonalRedundancyDisabled() bool })
	switch {
	case gpuContainers > 0:
	case s.accelerator() != "":
		s.reportf(s.inWorkload("nodeSelector.accelerator"), `an accelerator needs a container with the limit %q: "1"`, meaning.GPULimit)
	case ok && zonal.GetGpuZonalRedundancyDisabled():
		s.reportf(s.inWorkload("gpuZonalRedundancyDisabled"), "gpuZonalRedundancyDisabled needs a GPU; remove it")
	}
}

func gpuSize(s *subject) {
	for _, c := range s.containers {
		if !c.hasGPU() {
			continue
		}
		check := func(wrong bool, key, needs string) {
			if wrong {
				s.reportf(s.blame(c.limit(key), c.limit(meaning.GPULimit)), "%s needs %s, not %s", s.accelerator(), needs, c.Resources.Limits[key])
			}
		}
		switch s.accelerator() {
		case l4:
			check(c.cpu.below(4*meaning.OneCPU), "cpu", "at least 4 CPUs")
			check(c.memory.below(16*meaning.Gi), "memory", "at least 16Gi of memory")
		case rtxPro6000:
			check(c.cpu.below(20*meaning.OneCPU) || c.cpu.above(30*meaning.OneCPU), "cpu", "20 to 30 CPUs")
			check(c.memory.below(80*meaning.Gi), "memory", "at least 80Gi of memory")
		}
	}
}
