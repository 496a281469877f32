package rules

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/meaning"
)

const (
	l4         = "nvidia-l4"
	rtxPro6000 = "nvidia-rtx-pro-6000"
)

func (s *subject) accelerator() string { return s.template.GetNodeSelector().GetAccelerator() }

func (c container) hasGPU() bool { return c.gpus.above(0) }

func (s *subject) hasGPU() bool {
	return s.accelerator() != "" || slices.ContainsFunc(s.containers, container.hasGPU)
}

func (s *subject) isGen1() bool {
	return s.template.GetExecutionEnvironment() == runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN1
}

func gpu(s *subject) {
	holders := 0
	for _, c := range s.containers {
		if !c.hasGPU() {
			continue
		}
		holders++
		for _, need := range []struct {
			unmet bool
			text  string
		}{
			{holders > 1, "only one container may have a GPU"},
			{c.gpus.milli != one, "a container may have 1 GPU, not " + c.gpus.text},
			{s.accelerator() == "", `a GPU needs its kind, as in template: nodeSelector: accelerator: "` + l4 + `"`},
			{s.isGen1(), "a GPU cannot run on EXECUTION_ENVIRONMENT_GEN1"},
			{c.Resources.CpuIdle, "a GPU needs cpuIdle: false"},
		} {
			if need.unmet {
				s.reportf(c.limit(meaning.GPULimit), "%s", need.text)
			}
		}
	}
	switch {
	case holders > 0:
	case s.accelerator() != "":
		s.reportf(at("template.nodeSelector.accelerator"), `an accelerator needs a container with the limit %q: "1"`, meaning.GPULimit)
	case s.template.GetGpuZonalRedundancyDisabled():
		s.reportf(at("template.gpuZonalRedundancyDisabled"), "gpuZonalRedundancyDisabled needs a GPU; remove it")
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
			check(c.cpu.below(4*one), "cpu", "at least 4 CPUs")
			check(c.memory.below(16*gi), "memory", "at least 16Gi of memory")
		case rtxPro6000:
			check(c.cpu.below(20*one) || c.cpu.above(30*one), "cpu", "20 to 30 CPUs")
			check(c.memory.below(80*gi), "memory", "at least 80Gi of memory")
		}
	}
}
