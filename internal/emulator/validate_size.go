package emulator

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
)

const (
	mebi = 1 << 20
	gibi = 1 << 30

	gpuLimit = "nvidia.com/gpu"
)

// An instance is a workload plus the other settings that determine its valid CPU and memory sizes.
type instance struct {
	workload
	field       string // the path to the workload
	environment runpb.ExecutionEnvironment
	concurrency int32
}

// instance validates sizes and GPUs. Call it last: it does nothing if there are other violations, which
// would make its results meaningless.
func (v *violations) instance(t instance) {
	if len(*v) == 0 {
		v.size(t)
		v.gpu(t)
	}
}

// size checks the CPU and memory of an instance.
func (v *violations) size(t instance) {
	field := t.field + ".containers.resources.limits"
	cpu, memory := total(t, "cpu"), total(t, "memory")
	gen2 := t.environment == runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN2
	always := slices.ContainsFunc(t.GetContainers(), func(c *runpb.Container) bool { return !c.GetResources().GetCpuIdle() })
	v.refuse(cpu < 1 && t.concurrency > 1, field+".cpu", "Total cpu < 1 is not supported with concurrency > 1.")
	v.refuse(cpu < 1 && always, field+".cpu", "Total cpu < 1 is not supported with cpu always allocated (unthrottled).")
	v.refuse(cpu < 1 && gen2, field+".cpu", "Total cpu < 1 is not supported with gen2 execution environment.")
	v.refuse(memory < 512*mebi && always, field+".memory", "Total memory < 512 Mi is not supported with cpu always allocated (unthrottled).")
	v.refuse(memory < 512*mebi && gen2, field+".memory", "Total memory < 512 Mi is not supported with gen2 execution environment.")
	if total(t, gpuLimit) > 0 {
		return // Each GPU type has its own size limits.
	}
	v.refuse(cpu > 8, field+".cpu", "Total millicpu may not exceed 8000.")
	// How the offered sizes apply to several containers is not known.
	if len(t.GetContainers()) == 1 {
		v.offeredSize(field, cpu, memory)
	}
}

type size struct {
	minCPU, maxCPU       float64
	minMemory, maxMemory string
}

var offeredSizes = []size{
	{0.08, 0.499, "128Mi", "512Mi"},
	{0.5, 0.999, "128Mi", "1Gi"},
	{1, 1, "128Mi", "4Gi"},
	{2, 2, "128Mi", "8Gi"},
	{4, 4, "2Gi", "16Gi"},
	{6, 6, "4Gi", "24Gi"},
	{8, 8, "4Gi", "32Gi"},
}

func (v *violations) offeredSize(field string, cpu, memory float64) {
	i := slices.IndexFunc(offeredSizes, func(s size) bool { return s.minCPU <= cpu && cpu <= s.maxCPU })
	v.refuse(i < 0, field+".cpu", "Must be equal to one of [.08-1], 1.0, 2.0, 4.0, 6.0, 8.0.")
	if i >= 0 {
		s := offeredSizes[i]
		v.refuse(memory < quantity(s.minMemory) || memory > quantity(s.maxMemory), field+".memory",
			"For %.1f CPU, memory must be between %s and %s inclusive.", cpu, s.minMemory, s.maxMemory)
	}
}

// acceleratorNeeds holds the minimum CPU and memory for each GPU type.
var acceleratorNeeds = map[string]struct{ cpu, memory string }{
	"nvidia-l4":           {"4", "16Gi"},
	"nvidia-rtx-pro-6000": {"20", "80Gi"},
}

func (v *violations) gpu(t instance) {
	field := t.field + ".containers.resources.limits"
	count := total(t, gpuLimit)
	if count == 0 {
		return
	}
	gen1 := t.environment == runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN1
	idle := slices.ContainsFunc(t.GetContainers(), func(c *runpb.Container) bool {
		return quantity(c.GetResources().GetLimits()[gpuLimit]) > 0 && c.GetResources().GetCpuIdle()
	})
	v.refuse(count != 1, field, "GPU can only be set to 1.")
	v.refuse(gen1, field, "GPU is not supported with gen1 execution environment.")
	v.refuse(idle, field, "GPU is only supported with cpu always allocated (unthrottled).")
	if needs, known := acceleratorNeeds[t.GetNodeSelector().GetAccelerator()]; known {
		v.refuse(total(t, "cpu") < quantity(needs.cpu) || total(t, "memory") < quantity(needs.memory), field,
			"CPU must be at least %s; memory must be at least %s.", needs.cpu, needs.memory)
	}
}

// total returns the sum of a resource limit over all containers, rounded to three decimal places.
func total(w workload, limit string) float64 {
	sum := 0.0
	for _, c := range w.GetContainers() {
		if q := quantity(c.GetResources().GetLimits()[limit]); !math.IsNaN(q) {
			sum += q
		}
	}
	return math.Round(sum*1000) / 1000
}

var units = []struct {
	suffix string
	size   float64
}{{"Ki", 1 << 10}, {"Mi", mebi}, {"Gi", gibi}, {"Ti", 1 << 40}, {"m", 1e-3}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"", 1}}

// quantity parses a quantity such as "500m" or "2Gi". It returns NaN if text is invalid.
func quantity(text string) float64 {
	for _, unit := range units {
		if digits, ok := strings.CutSuffix(text, unit.suffix); ok {
			if n, err := strconv.ParseFloat(digits, 64); err == nil && n >= 0 && !math.IsInf(n, 0) {
				return n * unit.size
			}
		}
	}
	return math.NaN()
}
