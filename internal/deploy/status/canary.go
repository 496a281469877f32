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
	// Revision is empty while Cloud Run is creating it. Stable is the revision that the traffic goes back to.
	Revision, Stable string
	// Reason says why it has failed.
	Reason string
	Spec   canary.Spec
	// Share is the percentage that it really serves.
	Share int32
	// Since is when it got that share.
	Since time.Time
	// Metrics is for the caller to fill in.
	Metrics *analysis.Step
}

// A CanaryState says what the next apply does with a canary.
type CanaryState string

// The states, as the JSON report names them.
const (
	Running CanaryState = "running" // it goes on
	Held    CanaryState = "held"    // it stays, until someone promotes it or rolls it back
	Failed  CanaryState = "failed"  // it is rejected
)

// End returns when the hold at the present share is over.
func (c *Canary) End() time.Time { return c.Since.Add(c.Spec.Hold) }

// canaryOf returns nil if the resource has none.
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
