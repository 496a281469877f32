package rollout

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
)

// Observe brings a stored state up to date with the live resource: with how the
// last write turned out, and with whatever other tools have done since.
func Observe(saved State, live Live) State {
	s := saved.clone()
	if live.Status == readiness.Missing {
		return s
	}
	if e := s.find(func(e Entry) bool { return e.Generation == live.Generation }); e.Time.IsZero() {
		e.Time, e.By = live.UpdateTime, live.Modifier
		if e.StartedBy == e.By {
			e.StartedBy = ""
		}
	}
	s.observeRollback(live)
	if live.IsJob {
		s.observeJob(live)
		return s
	}
	s.nameRevision(live)
	s.observeSplit(live)
	s.observeTag(live)
	s.observeServing(live)
	return s
}

// nameRevision finds out which revision runcue's last write created, and whether that has failed.
func (s *State) nameRevision(live Live) {
	e := s.find(Entry.isDeployment)
	switch {
	case !e.HasTemplate() || !live.isAtRest():
		return
	case e.Revision != "":
	case e.Generation == live.Generation, Follows(live.Newest, e.Follows) && SameImages(e.Images, live.Images):
		e.Revision = live.Newest
	default: // another tool has deployed since, but the traffic may still name the revision
		for _, name := range slices.Concat(live.Serving.Revisions(), live.Wanted.Revisions()) {
			if name != live.Newest && Follows(name, e.Follows) {
				e.Revision = name
			}
		}
	}
	if e.Revision == live.Newest && live.Status == readiness.RevisionFailed && !e.Outcome.IsBad() {
		e.Outcome = Failed
	}
}

// Follows reports whether Cloud Run numbered the revision directly after the previous one, which is empty for the first.
func Follows(revision, previous string) bool {
	n, numbered := revisionNumber(revision)
	before, known := revisionNumber(previous)
	return numbered && (known || previous == "") && n == before+1
}

// revisionNumber returns the 2 of web-00002-bcd.
func revisionNumber(revision string) (int, bool) {
	const digits = 5
	parts := strings.Split(revision, "-")
	if len(parts) < 3 || len(parts[len(parts)-2]) < digits {
		return 0, false
	}
	n, err := strconv.Atoi(parts[len(parts)-2])
	return n, err == nil
}

// observeSplit notices that another tool has moved the traffic. runcue then leaves the traffic where that tool put it.
func (s *State) observeSplit(live Live) {
	moved := s.Split != nil && !maps.Equal(s.Split, live.Wanted.Split)
	percent := s.Percent(live)
	switch {
	case s.Candidate == nil && moved:
		s.unpin()
	case s.Candidate == nil:
	case s.Split == nil && (percent > 0 || live.Wanted.Split[traffic.Latest] > 0 || s.IsSuperseded(live) && live.isAtRest()):
		s.Candidate = nil // the tool that owns the split has decided
	case !moved:
	case percent == 100, live.Wanted.Split[traffic.Latest] == 100, percent == 0 && s.IsSuperseded(live) && live.isAtRest():
		s.Candidate = nil
		s.unpin()
	case percent > 0 || live.Wanted.Split[traffic.Latest] > 0:
		s.Candidate.Pause, s.Split = Moved, live.Wanted.Split
	default:
		s.Candidate.Pause = Pinned
		s.unpin()
	}
}

// observeTag forgets the canary's tag if someone has removed it, or has moved it to another revision.
func (s *State) observeTag(live Live) {
	target, present := live.Wanted.Tags[s.Tag]
	if !present || target != traffic.Latest && target != s.Deployed().Revision && live.isAtRest() {
		s.Tag = ""
	}
	if s.Candidate != nil {
		s.Candidate.TagIsNamed = s.Tag != "" && target != traffic.Latest
	}
}

// observeServing records which revision serves. This is the only way for a revision to get the outcome Served.
func (s *State) observeServing(live Live) {
	if s.Split == nil && len(live.Serving) > 0 {
		s.Stable = live.Serving.Largest()
	}
	if live.Serving[s.Stable] == 0 {
		return
	}
	if !s.EntryOf(s.Stable).HasTemplate() && live.isAtRest() {
		s.push(Entry{External: true, Revision: s.Stable, Images: s.ImagesAsSent(s.Stable, live), Outcome: Served})
	}
	stable := s.entryOf(s.Stable)
	if !stable.Outcome.IsBad() {
		stable.Outcome = Served
	}
	s.forgetSettings(stable.Images)
	s.noteServing(stable.Images)
	if s.Split != nil || !live.isAtRest() {
		return
	}
	if live.share(s.Stable) == 100 { // if it was rejected, someone has overruled that by hand
		s.Rejected = slices.DeleteFunc(s.Rejected, func(r Rejection) bool { return r.Revision == s.Stable })
	}
	s.observeDisplaced(live)
}

// observeDisplaced marks the revisions that another tool has rolled back: they are newer than the stable one, and have no share.
func (s *State) observeDisplaced(live Live) {
	stable := slices.IndexFunc(s.History, func(e Entry) bool { return e.Revision == s.Stable })
	for i, e := range s.History {
		isNewer := i < stable && s.Stable != live.Newest || e.Revision == live.Newest
		hadTraffic := e.Revision != "" && (e.Outcome == Sent || e.Outcome == Served)
		if isNewer && hadTraffic && live.share(e.Revision) == 0 && live.Serving[e.Revision] == 0 {
			s.History[i].Outcome = Displaced
		}
	}
}

// observeJob records how a job's template has turned out. A job has no revisions, so its images identify its entry.
func (s *State) observeJob(live Live) {
	if !live.isAtRest() {
		return
	}
	current := s.find(func(e Entry) bool { return e.HasTemplate() && e.Outcome != RolledBack })
	isKnown := SameImages(current.Images, live.Images)
	switch {
	case live.Status.Failed() && isKnown && current.Outcome == Sent:
		current.Outcome = Failed
	case live.Status.Failed():
	case isKnown:
		current.Outcome = Served
	default:
		s.push(Entry{External: true, Images: live.Images, Outcome: Served})
	}
}

// RolledBackSince reports whether runcue or another tool has rolled the resource back between two reads.
func RolledBackSince(earlier State, was Live, later State, is Live) bool {
	isNew := func(r Rejection) bool {
		same := func(old Rejection) bool { return old.Revision == r.Revision && old.Time.Equal(r.Time) }
		return r.Cause == ByRollback && !slices.ContainsFunc(earlier.Rejected, same)
	}
	if slices.ContainsFunc(later.Rejected, isNew) {
		return true
	}
	// Another tool's rollback takes all traffic from the stable revision, and gives none to the newest one.
	return was.share(earlier.Stable) > 0 && is.Newest != "" && is.share(earlier.Stable) == 0 && is.share(is.Newest) == 0 &&
		!slices.ContainsFunc(is.Wanted.Split.Revisions(), func(name string) bool { return isNewer(name, earlier.Stable) })
}

func isNewer(revision, other string) bool {
	a, okA := revisionNumber(revision)
	b, okB := revisionNumber(other)
	return okA && okB && a > b
}
