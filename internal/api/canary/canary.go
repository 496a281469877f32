// Package canary defines a service's canary settings, which describe how traffic shifts to a new revision in steps.
package canary

import "time"

// The defaults of a Spec.
const (
	DefaultTag  = "canary"
	DefaultHold = 5 * time.Minute
	// DefaultMaxErrorPercent applies to a canary with steps.
	DefaultMaxErrorPercent = 1.0
)

// MetricsLag is how long Cloud Monitoring may take to show a request.
const MetricsLag = 4 * time.Minute

// A Spec is a service's `canary` field, with its defaults filled in.
type Spec struct {
	// Steps lists the traffic percentage of each step, excluding the final 100.
	Steps []int32
	Hold  time.Duration
	// CheckPath is the path of the HTTP check, or empty if there is no check.
	CheckPath string
	// MaxErrorPercent can be nil only if there are no steps. A value of 100 disables the limit.
	// MaxLatency is nil if latency is not limited.
	MaxErrorPercent *float64
	MaxLatency      *time.Duration
	MinRequests     int32
	Tag             string
}

// Default returns the Spec of `canary: {}`. The new revision starts under the tag with no traffic, and then gets all of it.
func Default() Spec { return Spec{Hold: DefaultHold, Tag: DefaultTag} }

// ReadsMetrics reports whether the analysis of a step needs metrics from Cloud Monitoring.
func (s Spec) ReadsMetrics() bool {
	return s.MaxErrorPercent != nil && *s.MaxErrorPercent < 100 || s.MaxLatency != nil || s.MinRequests > 0
}
