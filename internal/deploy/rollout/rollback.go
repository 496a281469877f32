package rollout

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/traffic"
)

// Rollback sends the traffic to earlier revisions, and rejects the revisions that it moves away from. These always include the candidate.
// Applying the same Rollback a second time changes nothing.
type Rollback struct {
	// To is the target. For a job it is nil, and ToImages has the target.
	To       traffic.Split
	ToImages []Image
	// Named is set if the user has named the target, which lifts its rejections.
	Named bool
	// Leaves holds the revisions that the rollback leaves or skips, newest first.
	Leaves    []string
	Revisions Revisions
	Time      time.Time
}

func (e Rollback) apply(s *State, live Live) (Action, error) {
	if live.IsJob {
		e.rollBackJob(s, live)
		return Done, nil
	}
	target, leaves := e.To.Largest(), e.Leaves
	if isRepeated := s.RolledBack && s.Candidate == nil && maps.Equal(s.Split, e.To); !isRepeated {
		s.logRollback(RollbackEntry{Started: e.Time, From: s.revisionToLeave(e.To, live), To: target}, live)
	}
	if s.Candidate != nil {
		leaves = append([]string{s.Deployed().Revision}, leaves...)
	}
	if i := e.Revisions.index(target); e.Named && i >= 0 {
		s.lift(e.Revisions[i], live)
	}
	for _, name := range slices.Backward(leaves) {
		if name != "" && e.To[name] == 0 {
			s.leave(name, Rejection{Revision: name, Cause: ByRollback, Time: e.Time, InForce: true, CompareWith: target})
		}
	}
	s.Stable, s.Split, s.RolledBack, s.Candidate = target, e.To, true, nil
	*s = s.Explain(e.Revisions, live)
	return Done, nil
}

// revisionToLeave returns the candidate, or else the revision that loses the most traffic to the split. It is empty if none loses any.
func (s State) revisionToLeave(to traffic.Split, live Live) string {
	if s.Candidate != nil {
		return s.Deployed().Revision
	}
	var revision string
	var most int32
	for _, name := range live.Serving.Revisions() {
		if loss := live.Serving[name] - to[name]; loss > most {
			revision, most = name, loss
		}
	}
	return revision
}

// leave records that a rollback leaves or skips the revision.
func (s *State) leave(revision string, r Rejection) {
	switch entry := s.entryOf(revision); {
	case entry.Outcome == Unpromoted:
		entry.Outcome = Aborted
	case !entry.Outcome.IsBad():
		entry.Outcome = RolledBack
	}
	isRecorded := func(old Rejection) bool { return old.Revision == revision && old.Cause == ByRollback }
	if !slices.ContainsFunc(s.Rejected, isRecorded) {
		s.reject(r)
	}
}

// lift removes the rejections that apply to a revision that the user has named as the target.
func (s *State) lift(r Revision, live Live) {
	r.Template.Images = s.imagesOf(r, live)
	*s = s.Allow(r.Template, r.Name)
	if entry := s.entryOf(r.Name); entry.Outcome != Served {
		entry.Outcome = Sent
	}
}

func (e Rollback) rollBackJob(s *State, live Live) {
	if SameImages(e.ToImages, live.Images) {
		return
	}
	bad := live.Images
	if current := s.find(Entry.HasTemplate); SameImages(current.Images, bad) {
		bad = current.Images // the server may have dropped the tag beside a digest
	}
	for i, entry := range s.History {
		if entry.HasTemplate() && entry.Outcome != RolledBack && SameImages(entry.Images, e.ToImages) {
			break
		}
		if entry.HasTemplate() {
			s.History[i].Outcome = RolledBack
		}
	}
	s.reject(Rejection{Cause: ByRollback, Time: e.Time, InForce: true, Images: suspectImages(bad, e.ToImages, e.ToImages)})
	s.trimRejections()
	s.RolledBack = true
	if len(bad) > 0 && len(e.ToImages) > 0 {
		s.logRollback(RollbackEntry{Started: e.Time, From: bad[0].Reference, To: e.ToImages[0].Reference}, live)
	}
}

// EndRollback is rollback --release. It lifts the rejections of the rollbacks in force, and gives up the split.
type EndRollback struct {
	// Declared is the split that the traffic goes to.
	Declared traffic.Split
	Time     time.Time
}

// These errors say why a rollback cannot be ended.
var (
	ErrNotRolledBack = errors.New("it is not rolled back")
	ErrHasCandidate  = errors.New("it has a canary")
)

// A FailedRevisionError says that ending a rollback would send traffic to a revision that has failed.
type FailedRevisionError struct {
	Revision string
	InCanary bool
}

func (e FailedRevisionError) Error() string {
	if e.InCanary {
		return e.Revision + " has failed its canary"
	}
	return e.Revision + " has failed to start"
}

func (e EndRollback) apply(s *State, live Live) (Action, error) {
	targets := e.Declared.Revisions()
	if e.Declared[traffic.Latest] > 0 {
		targets = append(targets, live.Newest, live.LatestReady)
	}
	failedCanary := func(name string) bool {
		byCanary := func(r Rejection) bool { return r.Revision == name && r.Cause == ByCanary }
		return s.EntryOf(name).Outcome == FailedCanary || slices.ContainsFunc(s.Rejected, byCanary)
	}
	failed := slices.IndexFunc(targets, func(name string) bool { return failedCanary(name) || s.EntryOf(name).Outcome == Failed })
	switch {
	case !s.RolledBack:
		return Done, ErrNotRolledBack
	case s.Candidate != nil:
		return Done, ErrHasCandidate
	case failed >= 0:
		return Done, FailedRevisionError{targets[failed], failedCanary(targets[failed])}
	}
	finalSplit := byName(e.Declared, live.Newest)
	s.Rejected = slices.DeleteFunc(s.Rejected, func(r Rejection) bool {
		isTarget := slices.Contains(targets, r.Revision)
		lifted := r.InForce || r.Cause == ByRollback && isTarget
		// Only a revision in the final split loses its bad outcome. The others keep theirs, so that a later rollback does not
		// choose them. That includes the latest ready revision if it serves only until a newer one has started.
		keepsTraffic := finalSplit[r.Revision] > 0
		if entry := s.entryOf(r.Revision); lifted && keepsTraffic && entry.Outcome == RolledBack {
			entry.Outcome = Sent
		} else if lifted && keepsTraffic && entry.Outcome == Aborted {
			entry.Outcome = Unpromoted
		}
		return lifted
	})
	s.unpin()
	s.logRollback(RollbackEntry{Started: e.Time, Ends: true}, live)
	return Done, nil
}
