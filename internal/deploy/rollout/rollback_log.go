package rollout

import (
	"slices"
	"time"
)

// keptRollbacks is the length of the rollback log.
const keptRollbacks = 5

// A RollbackEntry records a rollback, or the end of one, for the history command. No decision depends on it.
// Unlike a Rejection, it stays when the rollback is over.
type RollbackEntry struct {
	// Started is when the command started, by its own clock. It is the same on all the resources that the command changed.
	Started time.Time `json:"started,omitzero"`
	// Generation, Time and By describe the write, as they do in an Entry.
	Generation int64     `json:"generation,omitempty"`
	Time       time.Time `json:"time,omitzero"`
	By         string    `json:"by,omitempty"`
	// From and To are revisions. For a job they are main images. Both are empty if Ends is set.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Ends is set for rollback --release.
	Ends bool `json:"ends,omitempty"`
}

// logRollback adds the entry for the write that follows the live resource, and drops the oldest.
func (s *State) logRollback(e RollbackEntry, live Live) {
	e.Started, e.Generation = e.Started.UTC(), live.Generation+1
	s.Rollbacks = slices.Insert(s.Rollbacks, 0, e)
	if len(s.Rollbacks) > keptRollbacks {
		s.dropOldestRollback()
	}
}

func (s *State) dropOldestRollback() {
	last := len(s.Rollbacks) - 1
	s.noteDropped(s.Rollbacks[last].Time, s.Rollbacks[last].Started)
	s.Rollbacks = s.Rollbacks[:last]
}

// observeRollback copies the time and the author of the newest rollback, if that was the last write.
func (s *State) observeRollback(live Live) {
	if len(s.Rollbacks) > 0 && s.Rollbacks[0].Generation == live.Generation && s.Rollbacks[0].Time.IsZero() {
		s.Rollbacks[0].Time, s.Rollbacks[0].By = live.UpdateTime, live.Modifier
	}
}

// noteDropped records that a release or a rollback has left the record. It uses the first of the times that is known.
func (s *State) noteDropped(times ...time.Time) {
	if i := slices.IndexFunc(times, func(t time.Time) bool { return !t.IsZero() }); i >= 0 && times[i].After(s.DroppedUntil) {
		s.DroppedUntil = times[i]
	}
}
