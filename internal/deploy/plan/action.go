package plan

import "github.com/runcue/runcue/internal/api/readiness"

// An Action is what a step does.
type Action string

// The actions, spelt as the JSON report spells them.
const (
	None   Action = "none"
	Create Action = "create"
	Update Action = "update"
	Adopt  Action = "adopt" // only runcue's own marks are written
	Retry  Action = "retry" // the spec is as wanted, but its rollout failed
	Delete Action = "delete"
)

// A situation is what decides the action on a resource that exists.
type situation struct {
	state readiness.State
	force bool // the user has given --force
	// These say what is not as wanted: the template, the traffic, any value or grant at all, and runcue's marks.
	template, traffic, anything, marks bool
}

// A revisionChoice says whether a write makes a revision, and why.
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
	case s.state == readiness.WriteFailed && !s.traffic: // new traffic alone mends traffic to a missing revision
		return forcedRevision
	case s.template:
		return changedRevision
	}
	return noRevision
}

func (s situation) action() Action {
	switch {
	case s.force, s.template, s.traffic, s.anything:
		return Update
	case s.state.Failed():
		return Retry
	case s.marks:
		return Adopt
	}
	return None
}
