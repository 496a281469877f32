// Package canary holds what a service declares about the way in which its new revisions get their traffic.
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
	// Steps holds the percentages before 100.
	Steps []int32
	Hold  time.Duration
	// CheckPath is empty if there is no check.
	CheckPath string
	// MaxErrorPercent is nil only without steps, and 100 is no limit. MaxLatency is nil if there is no such limit.
	MaxErrorPercent *float64
	MaxLatency      *time.Duration
	MinRequests     int32
	Tag             string
}

// Default returns the Spec of `canary: {}`: the revision is started under the tag, and then gets all the traffic.
func Default() Spec { return Spec{Hold: DefaultHold, Tag: DefaultTag} }

// ReadsMetrics reports whether a step's verdict rests on Cloud Monitoring.
func (s Spec) ReadsMetrics() bool {
	return s.MaxErrorPercent != nil && *s.MaxErrorPercent < 100 || s.MaxLatency != nil || s.MinRequests > 0
}
