package meaning

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// cpuIdle chooses billing by the request, for the whole instance. Its absence has
// two meanings: true in a container without resources, and false in one that has
// them. So a memory limit alone would switch a service to instance billing.

// CPUIdlePath returns the path of a container's cpuIdle.
func CPUIdlePath(k *kind.Kind, container string) fieldpath.Path {
	return k.ContainerPath(container, "resources", "cpuIdle")
}

// CPUIdle returns the cpuIdle that the server reads in a container.
func CPUIdle(c *runpb.Container) bool {
	return c.GetResources() == nil || c.GetResources().GetCpuIdle()
}

// ImpliedResources returns the resources that a container without any stands for.
func ImpliedResources(k *kind.Kind) *runpb.ResourceRequirements {
	return &runpb.ResourceRequirements{CpuIdle: k.HasCPUIdle}
}

// HasGPU reports whether the workload asks for a GPU, which rules cpuIdle out.
func HasGPU(w kind.Workload) bool {
	return w.GetNodeSelector().GetAccelerator() != "" || slices.ContainsFunc(w.GetContainers(), func(c *runpb.Container) bool {
		gpus := c.GetResources().GetLimits()[GPULimit]
		return gpus != "" && gpus != "0"
	})
}

// SettleCPUIdle sets cpuIdle on each container that has resources and does not decide it.
//
// A container decides cpuIdle if it is true, or if decided covers its path.
// The others follow the first that does, or else get true. With a GPU they get false.
func SettleCPUIdle(spec kind.Root, decided fieldpath.Set) {
	k, w := kind.Of(spec), kind.WorkloadOf(spec)
	var open, settled []*runpb.ResourceRequirements
	for i, c := range w.GetContainers() {
		switch r := c.GetResources(); {
		case r == nil:
		case r.GetCpuIdle() || decided.Covers(CPUIdlePath(k, kind.Segment(c, i))):
			settled = append(settled, r)
		default:
			open = append(open, r)
		}
	}
	idle := k.HasCPUIdle && !HasGPU(w)
	if idle && len(settled) > 0 {
		idle = settled[0].GetCpuIdle()
	}
	for _, r := range open {
		r.CpuIdle = idle
	}
}

// withoutUnpairedCPUIdle drops the differences in the cpuIdle of containers that come or go. Live must be aligned.
func withoutUnpairedCPUIdle(diffs []Difference, k *kind.Kind, live, want kind.Workload) []Difference {
	pattern := CPUIdlePath(k, fieldpath.Any)
	return slices.DeleteFunc(diffs, func(x Difference) bool {
		if !pattern.Matches(x.Path) {
			return false
		}
		name := x.Path[slices.Index(pattern, fieldpath.Any)]
		return kind.Container(live, name) == nil || kind.Container(want, name) == nil
	})
}

// cpuIdleOfNewContainers returns the cpuIdle that each container which live lacks is sent
// with, unless all live containers have the same. Live must be aligned.
func cpuIdleOfNewContainers(k *kind.Kind, live, want kind.Workload) []Difference {
	var diffs []Difference
	for i, c := range want.GetContainers() {
		disagrees := slices.ContainsFunc(live.GetContainers(), func(l *runpb.Container) bool { return CPUIdle(l) != CPUIdle(c) })
		if c.GetResources() != nil && kind.Container(live, kind.Segment(c, i)) == nil && disagrees {
			diffs = append(diffs, cpuIdleOf(k, c, i))
		}
	}
	return diffs
}

// impliedCPUIdle returns each cpuIdle that is false by being left out.
func impliedCPUIdle(k *kind.Kind, w kind.Workload) []Difference {
	var diffs []Difference
	for i, c := range w.GetContainers() {
		if k.HasCPUIdle && !CPUIdle(c) {
			diffs = append(diffs, cpuIdleOf(k, c, i))
		}
	}
	return diffs
}

func cpuIdleOf(k *kind.Kind, c *runpb.Container, index int) Difference {
	return Difference{Path: CPUIdlePath(k, kind.Segment(c, index)), After: BoolValue(CPUIdle(c))}
}
