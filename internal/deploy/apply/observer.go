package apply

import (
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// An Observer follows an apply.
type Observer interface {
	// Waiting is called when a step must wait with nothing rolling out, and whenever the reason changes.
	Waiting(*plan.Step, Wait)
	// Started is called when a step takes its turn, which a retry does again.
	Started(*plan.Step)
	// Doing is called when a step starts on something other than its rollout, such as "running migrate-3f9c".
	Doing(step *plan.Step, activity string)
	// Holding is called when a canary's step begins, and with each new reading of its metrics.
	Holding(*plan.Step, canaries.Hold)
	// WaitingAfter is called when the wait after a wave begins, and with the zero time when a gate has made its decision.
	WaitingAfter(wave *plan.Wave, until time.Time)
	// Throttled is called now and then while a location's quota delays steps.
	Throttled(addr.Location)
	// Finished is called when a step ends, and again if its revocation then fails.
	Finished(Result)
}

// A Wait says what blocks a step.
type Wait struct {
	Reason dispatch.Reason
	// Dependencies returns the nearest steps that it waits for, at the time of the call.
	Dependencies func() []*plan.Step
}

type unobserved struct{}

func (unobserved) Waiting(*plan.Step, Wait)           {}
func (unobserved) Started(*plan.Step)                 {}
func (unobserved) Doing(*plan.Step, string)           {}
func (unobserved) Holding(*plan.Step, canaries.Hold)  {}
func (unobserved) WaitingAfter(*plan.Wave, time.Time) {}
func (unobserved) Throttled(addr.Location)            {}
func (unobserved) Finished(Result)                    {}
