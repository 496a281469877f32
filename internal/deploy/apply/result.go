package apply

import (
	"slices"
	"time"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/logging"
)

// An Outcome is how a step ended.
type Outcome string

// The outcomes, as the JSON report names them.
const (
	Unchanged Outcome = "unchanged"
	Done      Outcome = "done"
	Held      Outcome = "held" // its new revision does not have all its traffic
	Failed    Outcome = "failed"
	Skipped   Outcome = "skipped"
)

// A Result is what became of a step.
type Result struct {
	Step    *plan.Step // as approved
	Outcome Outcome
	// Error says why the step failed or was skipped. It is also set for a held step, unless the user asked for the pause.
	Error string
	// AwaitsPromotion is set if the step was skipped only because a revision in an earlier wave is paused.
	AwaitsPromotion bool
	// RollingOut is set if the step failed only because runcue stopped waiting. The rollout may still finish.
	RollingOut bool
	// LogURL links to the logs of a failed rollout or execution.
	LogURL string
	// Log says where to read the logs of a failed rollout or execution. LogLines is for the caller to fill in.
	Log      *logging.Source
	LogLines []string
	// Execution is the short name of the execution that the step started or waited for.
	Execution string
	// Warnings holds the warnings that came up after the plan.
	Warnings []string
	Took     time.Duration
	// Image is the main image that serves after the apply. It is set only for a step that is in a wave.
	Image string

	// These are set only if the traffic is known, and the URLs only if the step has not failed.
	URL      string
	TagURLs  map[string]string
	Revision string
	// Percent is the share of the traffic that Revision has.
	Percent int32
}

// OK reports whether the resource is as planned.
func (r Result) OK() bool {
	return r.Outcome == Done || r.Outcome == Unchanged || r.Outcome == Held && r.Error == ""
}

// Succeeded reports whether every resource is as planned.
func Succeeded(results []Result) bool {
	return !slices.ContainsFunc(results, func(r Result) bool { return !r.OK() })
}

// Undecided reports whether nothing has failed, but a revision is held although the user did not ask for that,
// or a later wave waits for a promotion.
func Undecided(results []Result) bool {
	failed := slices.ContainsFunc(results, func(r Result) bool { return r.Outcome == Failed })
	return !failed && slices.ContainsFunc(results, func(r Result) bool { return r.Outcome == Held && !r.OK() || r.AwaitsPromotion })
}
