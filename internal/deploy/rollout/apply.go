package rollout

import (
	"maps"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
)

// Apply is the apply command.
type Apply struct {
	// Rejected is set if the wanted template matches a rejection.
	Rejected bool
	// Deployment is set if the write creates a revision, or changes a job's template.
	Deployment *Deployment
	// Declared is the split that the configuration enforces, or nil.
	Declared traffic.Split
	// TrafficUnmanaged is set if the configuration leaves the traffic to another tool.
	TrafficUnmanaged bool
	// StableIsCurrent is set if the stable revision differs from the newest one only in unmanaged values.
	StableIsCurrent bool
	// Canary and Check say that a canary and its check are declared, and are not skipped.
	Canary, Check bool
	// Tag is the traffic tag for a canary.
	Tag string
	// NoTraffic and SkipCanary are the flags.
	NoTraffic, SkipCanary bool
}

// A Deployment is a template that is about to be written.
type Deployment struct {
	Release
	Images []Image
	// Settings is the template's SettingsDigest. Only a candidate keeps it, so it is computed on demand.
	Settings func() string
}

func (e Apply) apply(s *State, live Live) (Action, error) {
	switch {
	case e.Rejected:
		return Blocked, nil
	case e.Deployment != nil:
		return e.deploy(s, live), nil
	case s.Candidate != nil:
		return e.resume(s, live), nil
	case !s.IsDisplaced(live) || e.Declared != nil || e.TrafficUnmanaged || e.StableIsCurrent:
		return Done, nil
	case e.NoTraffic:
		return StayPaused, nil
	}
	return Held, nil
}

// deploy adds the new revision to the history, and decides whether it gets its traffic at once.
func (e Apply) deploy(s *State, live Live) Action {
	s.finishPromotion(live)
	target := e.target(*s, live)
	action, pause := e.firstAction(*s, live, target)
	wasProgressing := s.Candidate != nil && s.Split != nil && !s.IsPaused()
	entry := Entry{
		Release: e.Deployment.Release, Created: live.Status == readiness.Missing,
		Follows: live.Newest, Images: e.Deployment.Images, Before: live.Serving, Outcome: Unpromoted,
	}
	if s.Candidate != nil && s.Split != nil || s.hasUnpromotedShare() {
		entry.Before = traffic.AllTo(s.Stable) // an earlier candidate has not earned its share
	}
	if action == Done && target.Largest() == traffic.Latest {
		entry.Outcome = Sent
	}
	s.add(entry, live)

	s.Candidate = &Candidate{Pause: pause, NeedsCheck: e.Check}
	s.Tag = ""
	switch {
	case action == Done:
		s.Candidate = nil
		s.unpin()
		return Done
	case action == Progress, wasProgressing:
		s.Split = entry.Before
	case action.Moves():
		s.Split = live.Serving
	}
	s.Candidate.Settings = e.Deployment.Settings()
	if s.Split != nil && s.Split[s.Stable] == 0 { // an earlier rollback has not taken effect yet
		s.Stable = s.Split.Largest()
	}
	if action.Moves() && (e.Canary || action != Progress) {
		s.Tag = e.Tag
	}
	return action
}

// finishPromotion makes the candidate the stable revision if it already serves all the traffic.
// That is the case if its promotion was interrupted between the two writes of Complete.
func (s *State) finishPromotion(live Live) {
	deployed := s.find(Entry.isDeployment)
	if s.Candidate != nil && s.Split[deployed.Revision] == 100 && live.Serving[deployed.Revision] == 100 {
		s.Stable, s.Candidate, deployed.Outcome = deployed.Revision, nil, Served
		s.endRollback()
	}
}

// target returns the split that the new revision is to end up in.
func (e Apply) target(s State, live Live) traffic.Split {
	switch {
	case e.Declared != nil:
		return e.Declared
	case s.Split != nil:
		return traffic.AllTo(traffic.Latest)
	}
	return live.Wanted.Split
}

// firstAction decides how a new revision gets to its target.
func (e Apply) firstAction(s State, live Live, target traffic.Split) (Action, PauseReason) {
	share := target[traffic.Latest]
	isPaused := s.IsPaused() && s.Split != nil && !e.SkipCanary
	switch {
	case len(live.Serving) == 0, share == 0 && (e.Declared != nil || e.TrafficUnmanaged):
		return Done, ""
	case share == 0 && e.NoTraffic:
		return StayPaused, Requested
	case share == 0:
		return Held, Pinned
	case e.NoTraffic:
		return StartPaused, Requested
	case isPaused, e.Canary && share < 100:
		return StartQueued, Queued
	case e.Canary, s.latestIsUnsafe(live):
		return Progress, ""
	}
	return Done, ""
}

// latestIsUnsafe reports whether it is too early to send the traffic to "latest", which means the latest ready revision.
// Until the new revision has started, the latest ready revision may be one that is rejected or was never promoted.
func (s State) latestIsUnsafe(live Live) bool {
	outcome := s.EntryOf(live.LatestReady).Outcome
	isUnsafe := s.rejects(live.LatestReady) || outcome.IsBad() || outcome == Unpromoted || outcome == Displaced
	return live.Wanted.Split[traffic.Latest] == 0 && (isUnsafe || s.Split != nil && live.LatestReady != s.Stable)
}

// resume decides what an apply that creates no revision does with the candidate.
func (e Apply) resume(s *State, live Live) Action {
	c := s.Candidate
	// These cover a candidate that has no traffic because another tool routes it to other revisions by name.
	// They are true if the configuration has since changed to say who controls the traffic.
	givesUp := s.Split == nil && (e.TrafficUnmanaged || e.Declared != nil && e.Declared[traffic.Latest] == 0)
	takesOver := c.Pause == Pinned && e.Declared != nil
	switch {
	case givesUp:
		s.Candidate = nil
		return Done
	case c.Pause == Withdrawn && e.StableIsCurrent:
		return Done
	case s.IsSuperseded(live) && !c.Pause.isChosen() && !e.NoTraffic:
		return Held
	case s.IsSuperseded(live):
		return StayPaused
	case e.NoTraffic && !c.Pause.isChosen():
		c.Pause = Requested
	case !s.IsPaused() || takesOver:
		return Progress
	}
	switch starts := e.needsStart(*s, live); {
	case starts && c.Pause == Queued:
		return StartQueued
	case starts:
		return StartPaused
	case c.Pause.isChosen():
		return StayPaused
	}
	return Held
}

// needsStart reports whether the start of a paused candidate was interrupted. That is the case if its tag does not point to it
// by name yet, if it has not passed its check, or if it has failed and has not been removed.
// If someone has removed the tag, only --no-traffic restores it.
func (e Apply) needsStart(s State, live Live) bool {
	switch {
	case s.Split == nil:
		return false
	case live.Status == readiness.RevisionFailed:
		return true
	case s.Percent(live) > 0:
		return false
	case s.Tag == "":
		return e.NoTraffic
	}
	return !s.Candidate.TagIsNamed || s.Candidate.NeedsCheck && e.Check
}

// Promote is the promote command.
type Promote struct {
	// ToPercent is set if the user has named a share.
	ToPercent bool
	// Check says that a check is declared.
	Check bool
}

func (e Promote) apply(s *State, live Live) (Action, error) {
	if s.IsDisplaced(live) {
		s.Candidate = &Candidate{Pause: Pinned, NeedsCheck: e.Check}
	}
	switch {
	case s.Candidate == nil:
		return Done, ErrNoCandidate
	case s.IsSuperseded(live):
		return Done, ErrSuperseded
	case e.ToPercent:
		return SetPercent, nil
	}
	return Progress, nil
}

// byName returns the split with the share of the latest revision given to the named one.
func byName(split traffic.Split, revision string) traffic.Split {
	named := maps.Clone(split)
	if share := named[traffic.Latest]; share > 0 {
		delete(named, traffic.Latest)
		named[revision] += share
	}
	return named
}
