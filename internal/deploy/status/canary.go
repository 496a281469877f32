package status

import (
	"cmp"
	"time"

	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/analysis"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A Canary is a revision that runcue has deployed, and that has not been promoted.
type Canary struct {
	State CanaryState
	// Revision is the canary's revision. It is empty while Cloud Run is creating it.
	// Stable is the revision that gets the traffic back if the canary fails.
	Revision, Stable string
	// Reason says why the canary failed.
	Reason string
	Spec   canary.Spec
	// Share is the percentage of traffic that the canary currently serves.
	Share int32
	// Since is when the canary started to serve that percentage.
	Since time.Time
	// Metrics is not set by Of. The caller may fill it in.
	Metrics *analysis.Step
}

// A CanaryState says what the next apply does with a canary.
type CanaryState string

// The states, as the JSON report names them.
const (
	Running CanaryState = "running" // the next apply continues it
	Held    CanaryState = "held"    // it is paused until someone promotes it or rolls it back
	Failed  CanaryState = "failed"  // it is rejected
)

// End returns the time at which the current canary step ends.
func (c *Canary) End() time.Time { return c.Since.Add(c.Spec.Hold) }

// canaryOf returns the resource's canary, or nil if it has none.
func canaryOf(r *fleet.Resource, live kind.Root, state rollout.State) *Canary {
	deployed := state.Deployed()
	c := &Canary{
		Revision: deployed.Revision, Stable: state.Stable, Spec: *cmp.Or(r.Canary, &canary.Spec{}),
		Share: traffic.Serving(live).Split[deployed.Revision], Since: readiness.TrafficSince(live),
	}
	rejection, rejected := state.RejectionOf(deployed.Revision)
	switch {
	case state.IsPaused():
		c.State = Held
	case state.Candidate != nil:
		c.State = Running
	case !rejected || deployed.Revision != traffic.Newest(live) && state.Split == nil:
		return nil
	case deployed.Outcome == rollout.FailedCanary:
		c.State, c.Reason = Failed, rejection.Reason
	case deployed.Outcome == rollout.Aborted:
		c.State, c.Reason = Failed, "it was rolled back by hand"
	default:
		return nil
	}
	return c
}
