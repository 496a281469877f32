package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/traffic"
)

// This file holds the events that move a candidate. None of them creates a revision.

// Verify puts the tag on the candidate by name, which starts it. It leaves the split as it is.
type Verify struct {
	Tag string
	// CheckPassed is set once the candidate has passed its check.
	CheckPassed bool
}

func (e Verify) apply(s *State, live Live) (Action, error) {
	if err := s.checkCandidate(live); err != nil {
		return Done, err
	}
	s.Tag, s.Candidate.TagIsNamed = e.Tag, e.Tag != ""
	s.Candidate.NeedsCheck = s.Candidate.NeedsCheck && !e.CheckPassed
	return Done, nil
}

// Advance gives the candidate a share below 100%, and the stable revision the rest.
type Advance struct {
	Verify
	Percent int32
	// Pause is set if the user has chosen the share.
	Pause bool
	// Release is the release of the apply, or zero for a promotion.
	Release Release
}

func (e Advance) apply(s *State, live Live) (Action, error) {
	if _, err := e.Verify.apply(s, live); err != nil {
		return Done, err
	}
	s.Candidate.Pause, s.Candidate.InheritedImage = "", ""
	if e.Pause {
		s.Candidate.Pause = Requested
	}
	revision := s.Deployed().Revision
	if e.Percent == 0 || revision == s.Stable { // a write that Cloud Run saw as no change has created no revision
		s.takeTrafficBack(live)
		return Done, nil
	}
	s.Split = traffic.Split{s.Stable: 100 - e.Percent, revision: e.Percent}
	s.joinRelease(e.Release, live)
	return Done, nil
}

// Complete promotes the candidate. If the candidate has not been started yet, Complete only routes the traffic
// to it by name, and the action is Progress. The caller must then send the same event again.
type Complete struct {
	// Declared is the split to end with.
	Declared traffic.Split
	Release  Release
}

func (e Complete) apply(s *State, live Live) (Action, error) {
	if err := s.checkCandidate(live); err != nil {
		return Done, err
	}
	s.joinRelease(e.Release, live)
	deployed := s.find(Entry.isDeployment)
	if named := byName(e.Declared, deployed.Revision); live.LatestReady != deployed.Revision && !maps.Equal(named, s.Split) {
		s.Split, s.Candidate.Pause = named, ""
		return Progress, nil
	}
	if e.Declared.Largest() == traffic.Latest {
		deployed.Outcome = Sent
	}
	s.Candidate = nil
	s.unpin()
	return Done, nil
}

// Fail takes all traffic from a candidate that has failed.
type Fail struct {
	// Template is the live template, whose images have the digests that the revision shows. It is
	// nil if the service has no canary. The rollout has then simply failed, and may be retried.
	Template *Template
	Reason   string
	Time     time.Time
}

func (e Fail) apply(s *State, live Live) (Action, error) {
	if err := s.checkCandidate(live); err != nil {
		return Done, err
	}
	deployed := s.find(Entry.isDeployment)
	deployed.Outcome = Failed
	if e.Template != nil {
		deployed.Outcome = FailedCanary
		r := Rejection{Revision: deployed.Revision, Cause: ByCanary, Time: e.Time, Reason: e.Reason}
		stableImages := s.ImagesAsSent(s.Stable, live)
		for _, i := range WithDigests(s.ImagesAsSent(deployed.Revision, live), e.Template.Images) {
			r.Images = append(r.Images, i.idBeside(stableImages))
		}
		r.Unproven = len(stableImages) > 0 && !MatchAll(r.Images, stableImages)
		// The server may have filled in defaults, so the settings as they were sent and as they read back both count.
		r.Settings = slices.Compact([]string{e.Template.SettingsDigest(), s.Candidate.Settings})
		s.reject(r)
		s.trimRejections()
	}
	s.takeTrafficBack(live)
	s.Candidate = nil
	return Done, nil
}

// Withdraw takes all traffic from a candidate because another canary on its cycle has failed. Nothing is rejected.
type Withdraw struct{}

func (Withdraw) apply(s *State, live Live) (Action, error) {
	if err := s.checkCandidate(live); err != nil {
		return Done, err
	}
	s.takeTrafficBack(live)
	s.Tag, s.Candidate.TagIsNamed, s.Candidate.Pause = "", false, Withdrawn
	return Done, nil
}

func (s *State) checkCandidate(live Live) error {
	switch {
	case s.Candidate == nil:
		return ErrNoCandidate
	case s.IsSuperseded(live) || s.Deployed().Revision == "":
		return ErrSuperseded
	}
	return nil
}

// takeTrafficBack gives all traffic to the stable revision if the candidate has any. Otherwise it leaves the split unchanged.
func (s *State) takeTrafficBack(live Live) {
	if s.Percent(live) > 0 {
		s.Split = traffic.AllTo(s.Stable)
	}
}
