package rollout

import (
	"errors"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/traffic"
)

// An Event is a command, or a step of a canary.
type Event interface {
	// apply changes a copy of the state.
	apply(s *State, live Live) (Action, error)
}

// These are all the events.
var _ = []Event{Apply{}, Promote{}, Verify{}, Advance{}, Complete{}, Fail{}, Withdraw{}, Rollback{}, EndRollback{}}

// An Action says what remains to be done once the state has been written.
type Action int

// The actions.
const (
	// Done means that nothing remains to be done after the write.
	Done Action = iota
	// Progress takes the candidate through its check and its steps, to all the traffic.
	Progress
	// StartPaused takes the candidate through its check and no further, as the user asked.
	StartPaused
	// StartQueued is like StartPaused, but the user did not ask for the pause.
	StartQueued
	// SetPercent gives the candidate the share that the user named, with no analysis.
	SetPercent
	// StayPaused leaves the candidate at a share that a person chose.
	StayPaused
	// Held means that the deployed revision does not get its traffic, and the user did not ask for that.
	Held
	// Blocked means that the wanted template is rejected.
	Blocked
)

// Moves reports whether the action needs further writes of the traffic.
func (a Action) Moves() bool {
	return a == Progress || a == StartPaused || a == StartQueued || a == SetPercent
}

// Pauses reports whether the action leaves the candidate waiting for promote.
func (a Action) Pauses() bool {
	return a == StartPaused || a == StartQueued || a == StayPaused || a == Held
}

// These errors say that an event does not fit the state.
var (
	ErrNoCandidate = errors.New("it has no canary")
	ErrSuperseded  = errors.New("someone has deployed since its canary began")
)

// Next returns the state to write after an event, and what remains to be done then. The state must come from Observe.
func Next(s State, live Live, e Event) (State, Action, error) {
	next := s.clone()
	action, err := e.apply(&next, live)
	if err != nil {
		return s, Done, err
	}
	if next.Candidate == nil && action != Blocked {
		next.Tag = ""
	}
	return next, action, nil
}

// Route returns the routing that goes into the same write as the next state. declared is the routing that the resource
// would have without a rollout: the live routing, overridden by whatever the configuration enforces.
func Route(current, next State, live Live, declared traffic.Routing) traffic.Routing {
	r := traffic.Routing{Split: declared.Split, Tags: maps.Clone(declared.Tags)}
	switch {
	case next.Split != nil:
		r.Split = next.Split
	case next.Candidate != nil, next.wouldRestoreRejected(declared.Split, live):
		r.Split = live.Wanted.Split
	}
	delete(r.Tags, current.Tag)
	if next.Tag != "" {
		r.Tags[next.Tag] = traffic.Latest
		if next.Candidate != nil && next.Candidate.TagIsNamed {
			r.Tags[next.Tag] = next.Deployed().Revision
		}
	}
	return r
}

// wouldRestoreRejected reports whether the split gives traffic to a rejected revision that has none now.
func (s State) wouldRestoreRejected(split traffic.Split, live Live) bool {
	targets := split.Revisions()
	deployed := s.Deployed()
	isDeploying := deployed.Revision == "" && deployed.Generation > live.Generation
	if split[traffic.Latest] > 0 && !isDeploying {
		targets = append(targets, live.Newest)
	}
	return slices.ContainsFunc(targets, func(name string) bool { return s.rejects(name) && live.share(name) == 0 })
}
