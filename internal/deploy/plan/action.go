package plan

import (
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// An Action is what a step does.
type Action string

// The actions, as the JSON report names them.
const (
	None   Action = "none"
	Create Action = "create"
	Update Action = "update"
	Adopt  Action = "adopt" // only runcue's label and record are written
	Retry  Action = "retry" // the spec is as wanted, but its rollout, its run or its canary has not succeeded
	Delete Action = "delete"
	// Blocked means that the template is rejected. The other changes are written, and then the step fails.
	Blocked Action = "blocked"
)

// A situation holds the facts that decide the action for an existing resource.
type situation struct {
	state   readiness.State
	force   bool // a new revision is needed although the template is the same
	run     *migration.Due
	rollout rollout.Action
	// These report which parts differ from the configuration: the template, the traffic, any value or grant, and runcue's label or record.
	template, traffic, anything, metadata bool
}

// A revisionChoice says whether a write creates a revision, and why. For a job, it says whether the template is written.
type revisionChoice int

const (
	noRevision      revisionChoice = iota
	changedRevision                // the template differs
	forcedRevision                 // the server must make one even if it sees no difference
)

func (s situation) revision() revisionChoice {
	switch {
	case s.force, s.state == readiness.RevisionFailed:
		return forcedRevision
	case s.state == readiness.WriteFailed && !s.traffic: // if the traffic named a missing revision, new traffic is enough to fix that
		return forcedRevision
	case s.template:
		return changedRevision
	}
	return noRevision
}

func (s situation) action() Action {
	switch {
	case s.rollout == rollout.Blocked:
		return Blocked
	case s.force, s.template, s.rollout == rollout.SetPercent:
		return Update
	case s.rollout.Moves() && !s.state.Failed():
		return Retry
	case s.anything:
		return Update
	case s.state.Failed(), s.run != nil && s.run.Cause == migration.LastRunFailed:
		return Retry
	case s.run != nil:
		return Update
	case s.metadata:
		return Adopt
	}
	return None
}
