package meaning

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// cpuIdle selects request-based billing for the whole instance.
// When it is omitted, the server treats it as true if the container has no resources field, and as false otherwise.
// Setting only a memory limit would therefore switch a service to instance-based billing.

// CPUIdlePath returns the path of a container's cpuIdle.
func CPUIdlePath(k *kind.Kind, container string) fieldpath.Path {
	return k.ContainerPath(container, "resources", "cpuIdle")
}

// CPUIdle returns the container's effective cpuIdle, as the server interprets it.
func CPUIdle(c *runpb.Container) bool {
	return c.GetResources() == nil || c.GetResources().GetCpuIdle()
}

// ImpliedResources returns the resources value that is equivalent to omitting the field.
func ImpliedResources(k *kind.Kind) *runpb.ResourceRequirements {
	return &runpb.ResourceRequirements{CpuIdle: k.HasCPUIdle}
}

// HasGPU reports whether the workload requests a GPU. A workload with a GPU cannot use cpuIdle.
func HasGPU(w kind.Workload) bool {
	return w.GetNodeSelector().GetAccelerator() != "" || slices.ContainsFunc(w.GetContainers(), func(c *runpb.Container) bool {
		gpus := c.GetResources().GetLimits()[GPULimit]
		return gpus != "" && gpus != "0"
	})
}

// DefaultCPUIdle sets cpuIdle on each container that has resources but no explicit cpuIdle.
//
// A cpuIdle is explicit if it is true or if decided covers its path. The other containers copy the first explicit
// value, or default to true. They get false if the workload has a GPU or the kind has no cpuIdle.
func DefaultCPUIdle(spec kind.Root, decided fieldpath.Set) {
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

// withoutUnpairedCPUIdle drops the cpuIdle differences of added and removed containers. Align must have been called on live.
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

// cpuIdleOfNewContainers returns a difference for the cpuIdle of each added container, unless every live container has the same value.
// Align must have been called on live.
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

// impliedCPUIdle returns a difference for each container whose cpuIdle is false, since a false value is not stored in the message.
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
