//go:build linux || darwin

package compile

import (
	"math"
	"syscall"
)

// AvailableMemory returns the size of the heap that fits under the process's limit on address space (ulimit -v).
func AvailableMemory() int64 {
	// The process reserves about this much before it has any heap.
	// Half of the rest is left for fragmentation and for growth between two samples.
	const reserved = 1792 << 20
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil || limit.Cur >= math.MaxInt64 {
		return math.MaxInt64
	}
	return max((int64(limit.Cur)-reserved)/2, 64<<20)
}
