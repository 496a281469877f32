package rules

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/diag"
)

// A quantity is a parsed resource limit. known is false if the limit is omitted or malformed.
type quantity struct {
	text  string
	milli int64
	known bool
}

func parse(text string) quantity {
	if text == "" {
		return quantity{}
	}
	milli, known := meaning.Milli(text)
	return quantity{text, milli, known}
}

func (q quantity) below(milli int64) bool { return q.known && q.milli < milli }
func (q quantity) above(milli int64) bool { return q.known && q.milli > milli }

func (c container) limit(key string) fieldpath.Path { return c.at("resources.limits").Child(key) }

func limits(s *subject) {
	keys := []string{"cpu", "memory", meaning.GPULimit}
	examples := []string{`"1", "0.5" or "500m"`, `"512Mi" or "2Gi"`, `"1"`}
	for _, c := range s.containers {
		for key, text := range c.GetResources().GetLimits() {
			switch i := slices.Index(keys, key); {
			case i < 0:
				s.reportf(c.limit(key), "limits takes cpu, memory and %s, not %s%s", meaning.GPULimit, show(key), diag.DidYouMean(key, keys))
			case ![]quantity{c.cpu, c.memory, c.gpus}[i].known:
				s.reportf(c.limit(key), "%s must be a quantity such as %s, not %s", key, examples[i], show(text))
			}
		}
	}
	for i, v := range s.workload.GetVolumes() {
		if size := parse(v.GetEmptyDir().GetSizeLimit()); size.text != "" && !size.known {
			s.reportf(s.inWorkload("volumes.%d.emptyDir.sizeLimit", i), "sizeLimit must be a quantity such as %s, not %s", examples[1],
				show(size.text))
		}
	}
}

// A size is a range of CPUs that Cloud Run offers, and the memory that goes with it.
type size struct {
	minCPU, maxCPU       int64
	minMemory, maxMemory int64
	memory               string
}

var sizes = []size{
	{80, 499, 128 * meaning.Mi, 512 * meaning.Mi, "128Mi to 512Mi"},
	{500, 999, 128 * meaning.Mi, 1 * meaning.Gi, "128Mi to 1Gi"},
	{meaning.OneCPU, meaning.OneCPU, 128 * meaning.Mi, 4 * meaning.Gi, "128Mi to 4Gi"},
	{2 * meaning.OneCPU, 2 * meaning.OneCPU, 128 * meaning.Mi, 8 * meaning.Gi, "128Mi to 8Gi"},
	{4 * meaning.OneCPU, 4 * meaning.OneCPU, 2 * meaning.Gi, 16 * meaning.Gi, "2Gi to 16Gi"},
	{6 * meaning.OneCPU, 6 * meaning.OneCPU, 4 * meaning.Gi, 24 * meaning.Gi, "4Gi to 24Gi"},
	{8 * meaning.OneCPU, 8 * meaning.OneCPU, 4 * meaning.Gi, 32 * meaning.Gi, "4Gi to 32Gi"},
}

func (c container) size() (size, bool) {
	for _, z := range sizes {
		if z.minCPU <= c.cpu.milli && c.cpu.milli <= z.maxCPU {
			return z, true
		}
	}
	return size{}, false
}

// sizeLevel returns the level for an invalid CPU or memory size. With a GPU it is only a warning, because new GPU types add new sizes.
func (s *subject) sizeLevel() level {
	if s.hasGPU() {
		return levelWarning
	}
	return levelError
}

func cpu(s *subject) {
	for _, c := range s.containers {
		if _, offered := c.size(); c.cpu.known && !offered && s.accelerator() != rtxPro6000 {
			s.reportAs(s.sizeLevel(), c.limit("cpu"), "cpu must be 0.08 to 1, 2, 4, 6 or 8, not %s", c.cpu.text)
		}
	}
}

func cpuMemory(s *subject) {
	for _, c := range s.containers {
		z, offered := c.size()
		switch {
		case offered && (c.memory.below(z.minMemory) || c.memory.above(z.maxMemory)):
			needs := "CPUs need"
			if c.cpu.milli <= meaning.OneCPU {
				needs = "CPU needs"
			}
			s.reportAs(s.sizeLevel(), s.blame(c.limit("memory"), c.limit("cpu")), "%s %s %s of memory, not %s", c.cpu.text, needs, z.memory,
				c.memory.text)
		case !offered && (c.memory.below(128*meaning.Mi) || c.memory.above(32*meaning.Gi) && !s.hasGPU()):
			s.reportAs(s.sizeLevel(), c.limit("memory"), "memory must be 128Mi to 32Gi, not %s", c.memory.text)
		}
	}
}

// cpuTotal checks only workloads with several containers. The cpu rule covers a single container.
func cpuTotal(s *subject) {
	if len(s.containers) < 2 || s.hasGPU() {
		return
	}
	var declared int64
	for _, c := range s.containers {
		declared += c.cpu.milli
	}
	largest := slices.MaxFunc(s.containers, func(a, b container) int { return cmp.Compare(a.cpu.milli, b.cpu.milli) })
	undeclared := slices.IndexFunc(s.containers, func(c container) bool { return c.cpu.text == "" })
	const limit = "an instance has at most 8 CPUs in all without a GPU"
	switch {
	case declared > 8*meaning.OneCPU:
		s.reportf(largest.limit("cpu"), "%s, and these containers have %g; lower a cpu limit", limit, float64(declared)/meaning.OneCPU)
	case declared == 8*meaning.OneCPU && undeclared >= 0:
		s.reportf(largest.limit("cpu"), "%s, and none is left for container %s; lower a cpu limit",
			limit, show(s.containers[undeclared].segment()))
	}
}

// totalBelow reports whether every container sets the limit and the sum is below milli.
func (s *subject) totalBelow(milli int64, limit func(container) quantity) bool {
	for _, c := range s.containers {
		if !limit(c).below(milli) {
			return false
		}
		milli -= limit(c).milli
	}
	return len(s.containers) > 0
}

func (s *subject) hasSmallMemory() bool {
	return s.totalBelow(512*meaning.Mi, func(c container) quantity { return c.memory })
}

func cpuFraction(s *subject, svc *runpb.Service) {
	if !s.totalBelow(meaning.OneCPU, func(c container) quantity { return c.cpu }) {
		return
	}
	if n := svc.GetTemplate().GetMaxInstanceRequestConcurrency(); n > 1 {
		s.reportf(s.blame(s.inWorkload("maxInstanceRequestConcurrency"), s.containers[0].limit("cpu")),
			"less than 1 CPU in all needs maxInstanceRequestConcurrency 1, not %d", n)
	}
	s.needsThrottledGen1(svc, "cpu", "less than 1 CPU")
}

func memorySmall(s *subject, svc *runpb.Service) {
	if s.hasSmallMemory() {
		s.needsThrottledGen1(svc, "memory", "less than 512Mi of memory")
	}
}

// needsThrottledGen1 reports the settings that a small instance cannot have.
func (s *subject) needsThrottledGen1(svc *runpb.Service, limit, amount string) {
	if i := slices.IndexFunc(s.containers, func(c container) bool { return !meaning.CPUIdle(c.Container) }); i >= 0 {
		c := s.containers[i]
		s.reportf(s.blame(c.at("resources.cpuIdle"), c.limit(limit)), "%s in all needs cpuIdle: true", amount)
	}
	if svc.GetTemplate().GetExecutionEnvironment() == runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN2 {
		s.reportf(s.blame(s.inWorkload("executionEnvironment"), s.containers[0].limit(limit)),
			"%s in all cannot run on EXECUTION_ENVIRONMENT_GEN2", amount)
	}
}
