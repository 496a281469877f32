//go:build !linux && !darwin

package compile

import "math"

// AvailableMemory knows of no limit on this system.
func AvailableMemory() int64 { return math.MaxInt64 }
