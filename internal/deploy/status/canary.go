package status

import (
	"cmp"
	"time"

	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/verdict"
)

// A Canary is a service's revision that has not been promoted.
type Canary struct {
	record.Canary
	Spec canary.Spec
	// Share is the percentage that it really serves.
	Share int32
	// Since is when it got that share.
	Since time.Time
	// Figures is for the caller to fill in.
	Figures *verdict.Step
}

// End returns when the hold at the present share is over.
func (c *Canary) End() time.Time { return c.Since.Add(c.Spec.Hold) }

// canaryOf returns nil if the service has none.
func canaryOf(r *fleet.Resource, live kind.Root) *Canary {
	recorded := record.CanaryOf(live)
	if recorded == nil {
		return nil
	}
	return &Canary{
		Canary: *recorded, Spec: *cmp.Or(r.Canary, &canary.Spec{}),
		Share: traffic.Serving(live).Split[recorded.Revision], Since: record.StepStart(live),
	}
}
