// Package rollout remembers what has served, and decides where a resource's traffic goes next.
//
// Each service, job and worker pool stores one [State] in its record. Every command works in the same way:
// it reads the resource, calls [Observe] to bring the state up to date, calls [Next] with an event, and
// calls [Route] for the traffic. The new state and the traffic then go into one write, guarded by the etag.
// A command that was interrupted therefore needs no recovery code: the next one simply reads again.
//
// The package does no I/O and reads no clock.
package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/traffic"
)

// A State is the rollout state of one resource. A job has no traffic, so it has no Stable, Split, Candidate or Tag.
type State struct {
	// Stable is the revision that has most of the traffic, apart from the candidate.
	Stable string `json:"stable,omitempty"`
	// Split is set while runcue routes the traffic to revisions by name: during a canary, and after a failed
	// canary or a rollback. While it is nil, the split belongs to the configuration or to another tool.
	Split traffic.Split `json:"split,omitempty"`
	// RolledBack is set from a rollback until a newer revision has taken over.
	RolledBack bool `json:"rolledBack,omitempty"`
	// Candidate is set while the revision that runcue deployed last is on its way to becoming stable.
	Candidate *Candidate `json:"candidate,omitempty"`
	// Tag is the traffic tag that runcue has put on the candidate.
	Tag string `json:"tag,omitempty"`
	// History and Rejected have the newest item first.
	History  []Entry     `json:"history,omitempty"`
	Rejected []Rejection `json:"rejected,omitempty"`
	// Rollbacks has the newest item first.
	Rollbacks []RollbackEntry `json:"rollbacks,omitempty"`
	// DroppedUntil is the time of the newest release or rollback that has been dropped to keep the record small.
	DroppedUntil time.Time `json:"droppedUntil,omitzero"`
}

// A Candidate is a revision that does not get its traffic in the write that creates it. [State.Deployed] has its name.
type Candidate struct {
	// Pause is empty while the candidate is progressing.
	Pause PauseReason `json:"pause,omitempty"`
	// NeedsCheck is set until the candidate has passed the check that its service declares.
	NeedsCheck bool `json:"needsCheck,omitempty"`
	// TagIsNamed is set once the tag points to the revision by name. The first write can only tag the latest revision.
	TagIsNamed bool `json:"tagIsNamed,omitempty"`
	// Settings is a digest of the template's settings, as they were sent.
	Settings string `json:"settings,omitempty"`
	// InheritedImage is an unmanaged image that the revision took from an earlier one, and that was not serving.
	InheritedImage string `json:"inheritedImage,omitempty"`
}

// A PauseReason says why a candidate is not progressing.
type PauseReason string

// The reasons for a pause.
const (
	// Requested means that the user asked for it, with --no-traffic or promote --percent.
	Requested PauseReason = "requested"
	// Moved means that someone gave the candidate another share, with another tool.
	Moved PauseReason = "moved"
	// Queued means that the traffic was already paused, or split by hand, when the candidate was deployed.
	Queued PauseReason = "queued"
	// Pinned means that another tool has pinned all the traffic to other revisions.
	Pinned PauseReason = "pinned"
	// Withdrawn means that the candidate lost its traffic because another canary on its cycle failed.
	Withdrawn PauseReason = "withdrawn"
)

// isChosen reports whether a person has decided on the share that the candidate has.
func (p PauseReason) isChosen() bool { return p == Requested || p == Moved }

// IsPaused reports whether there is a candidate that only promote can resume. A withdrawn candidate is not paused: apply resumes it too.
func (s State) IsPaused() bool {
	return s.Candidate != nil && s.Candidate.Pause != "" && s.Candidate.Pause != Withdrawn
}

// IsWithdrawn reports whether there is a candidate that lost its traffic because another canary on its cycle failed.
func (s State) IsWithdrawn() bool { return s.Candidate != nil && s.Candidate.Pause == Withdrawn }

// IsSuperseded reports whether someone has deployed another revision since the candidate.
func (s State) IsSuperseded(live Live) bool {
	if s.Candidate == nil {
		return false
	}
	deployed := s.Deployed()
	if deployed.Revision == "" {
		return deployed.Generation < live.Generation
	}
	return deployed.Revision != live.Newest
}

// Percent returns the share that the resource's spec gives to the revision that runcue deployed last.
func (s State) Percent(live Live) int32 { return live.share(s.Deployed().Revision) }

// IsDisplaced reports whether another tool keeps all the traffic on revisions that are older than the one that runcue deployed last.
// That stays true if the tool creates more revisions without giving them traffic.
func (s State) IsDisplaced(live Live) bool {
	deployed := s.Deployed()
	waits := deployed.Outcome == Displaced || deployed.Outcome == Unpromoted
	if !waits || s.Candidate != nil || s.Split != nil || deployed.Revision == "" || live.share(live.Newest) > 0 {
		return false
	}
	return !slices.ContainsFunc(live.Wanted.Split.Revisions(), func(name string) bool { return !s.isOlder(name, deployed.Revision) })
}

// isOlder reports whether revision is older than other, by their revision numbers.
// If another tool gave the revision a name without a number, the order in the history decides.
func (s State) isOlder(revision, other string) bool {
	if _, numbered := revisionNumber(revision); numbered {
		return isNewer(other, revision)
	}
	position := func(name string) int {
		return slices.IndexFunc(s.History, func(e Entry) bool { return e.Revision == name })
	}
	return position(revision) > position(other)
}

// hasUnpromotedShare reports whether runcue's split still includes a revision that
// was never promoted. That happens when a paused candidate is replaced by one that then fails.
func (s State) hasUnpromotedShare() bool {
	isUnpromoted := func(name string) bool { return name != s.Stable && s.EntryOf(name).Outcome == Unpromoted }
	return slices.ContainsFunc(s.Split.Revisions(), isUnpromoted)
}

// IsValid reports whether the state is consistent. A state that someone has edited by hand may not be.
func (s State) IsValid() bool {
	return (s.Candidate == nil || s.Deployed().HasTemplate()) && (s.Split == nil || len(s.Split) > 0 && s.Stable != "")
}

// SameProgress reports whether two states agree in everything but their history.
func (s State) SameProgress(other State) bool {
	sameCandidate := s.Candidate == other.Candidate || s.Candidate != nil && other.Candidate != nil && *s.Candidate == *other.Candidate
	sameRevision := func(a, b Rejection) bool { return a.Revision == b.Revision && a.Cause == b.Cause }
	return sameCandidate && s.Tag == other.Tag && s.RolledBack == other.RolledBack && maps.Equal(s.Split, other.Split) &&
		slices.EqualFunc(s.Rejected, other.Rejected, sameRevision)
}

// clone returns a copy whose fields and list items can be replaced. Maps and the lists inside an item are never modified.
func (s State) clone() State {
	if s.Candidate != nil {
		s.Candidate = new(*s.Candidate)
	}
	s.History, s.Rejected, s.Rollbacks = slices.Clone(s.History), slices.Clone(s.Rejected), slices.Clone(s.Rollbacks)
	return s
}

// unpin hands the split back to the configuration or to another tool. That also ends a rollback.
func (s *State) unpin() {
	s.Split = nil
	s.endRollback()
}

// endRollback records that no rollback is in force any more. It lifts no rejection.
func (s *State) endRollback() {
	s.RolledBack = false
	for i := range s.Rejected {
		s.Rejected[i].InForce = false
	}
}

// ChangedAccessSince reports whether a release after the one that created the revision changed who may reach the resource.
func (s State) ChangedAccessSince(revision string) bool {
	later := slices.IndexFunc(s.History, func(e Entry) bool { return e.Revision == revision })
	return later > 0 && slices.ContainsFunc(s.History[:later], func(e Entry) bool { return e.Access })
}
