package meaning

import (
	"cmp"
	"math/big"
	"regexp"

	"github.com/runcue/runcue/internal/api/kind"
)

// GPULimit is the key of a container's GPU count in its limits.
const GPULimit = "nvidia.com/gpu"

// Common quantities in thousandths, the unit that Milli returns.
const (
	OneCPU = 1000
	Mi     = 1000 << 20
	Gi     = 1000 << 30
)

var quantityForm = regexp.MustCompile(`^(\+?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20}))(?:([eE][+-]?\d{1,2})|([KMGTP]i|[mkMGTP]))?$`)

// thousandths maps each unit suffix to its size in thousandths.
var thousandths = map[string]int64{
	"m": 1, "": 1e3, "k": 1e6, "M": 1e9, "G": 1e12, "T": 1e15, "P": 1e18,
	"Ki": 1e3 << 10, "Mi": Mi, "Gi": Gi, "Ti": 1e3 << 40, "Pi": 1e3 << 50,
}

// Milli parses a Kubernetes quantity such as "0.5", "1000m" or "512Mi" and returns it in thousandths, rounded up.
// It returns false if the quantity is negative or malformed.
func Milli(quantity string) (int64, bool) {
	m := quantityForm.FindStringSubmatch(quantity)
	if m == nil {
		return 0, false
	}
	value, ok := new(big.Rat).SetString(m[1] + m[2])
	if !ok {
		return 0, false
	}
	value.Mul(value, new(big.Rat).SetInt64(thousandths[m[3]]))
	whole, rest := new(big.Int).QuoRem(value.Num(), value.Denom(), new(big.Int))
	if rest.Sign() > 0 {
		whole.Add(whole, big.NewInt(1))
	}
	return whole.Int64(), whole.IsInt64()
}

func sameQuantity(a, b string) bool {
	if a == b {
		return true
	}
	x, okA := Milli(a)
	y, okB := Milli(b)
	return okA && okB && x == y
}

// TotalCPU returns the total CPU limit of an instance, in thousandths of a CPU.
func TotalCPU(w kind.Workload) int64 {
	var total int64
	for _, c := range w.GetContainers() {
		cpu, _ := Milli(cmp.Or(c.GetResources().GetLimits()["cpu"], DefaultCPU))
		total += cpu
	}
	return total
}
