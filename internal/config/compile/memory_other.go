//go:build !linux && !darwin

package compile

import "math"

// AvailableMemory returns math.MaxInt64, because the limit is not known on this system.
func AvailableMemory() int64 { return math.MaxInt64 }
