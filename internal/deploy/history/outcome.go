package history

import (
	"slices"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

// An Outcome says what became of a change. It is a rollout.Outcome, or one of the values below. The values appear in JSON output.
type Outcome = rollout.Outcome

const (
	// Updated means that the release left the resource's template as it was.
	Updated Outcome = "updated"
	// FailedRun means that the release's run of a migration has failed.
	FailedRun Outcome = "failedRun"
)

// worstFirst orders the outcomes by how much they matter to someone who investigates an incident.
var worstFirst = []Outcome{
	rollout.RolledBack, rollout.Displaced, rollout.FailedCanary, rollout.Failed, FailedRun, rollout.Aborted,
	rollout.Unpromoted, rollout.Sent, rollout.Served, Updated,
}

// Outcome returns the worst outcome among a release's resources. If a resource was retried, only its last attempt counts.
func (e Event) Outcome() Outcome {
	last := slices.CompactFunc(slices.Clone(e.Changes), func(a, b Change) bool { return a.FullName == b.FullName })
	for _, outcome := range worstFirst {
		if slices.ContainsFunc(last, func(c Change) bool { return c.Outcome == outcome }) {
			return outcome
		}
	}
	return Updated
}
