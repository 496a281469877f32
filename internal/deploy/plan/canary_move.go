package plan

import (
	"fmt"
	"maps"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A Move is a write of a canary's traffic and its record. It makes no revision.
type Move struct {
	// Percent is the canary's share. 100 promotes it, which ends its record.
	Percent int32
	State   record.CanaryState
	// Reason is for a canary that has failed.
	Reason string
	// Back takes the tag off too, so that the revision keeps no instance and cannot fail a later write.
	Back bool
}

// Failure returns the move that gives all traffic back to the stable revision, for good.
func Failure(reason string) Move {
	const longest = 300 // a server's message has no limit, and an annotation has
	return Move{State: record.Failed, Reason: fmt.Sprintf("%.*s", longest, reason), Back: true}
}

// MoveCanary returns the step that makes the move, from the service as it was last seen.
// That step is refused if anyone else has moved the traffic or deployed since.
func (s *Step) MoveCanary(seen kind.Root, m Move, version string) *Step {
	return s.moveCanary(seen, m, m.from(asRouted(seen)), version)
}

// NameCanary is MoveCanary for putting the tag on the canary's revision by name. The split stays as it is.
func (s *Step) NameCanary(seen kind.Root, version string) *Step {
	return s.moveCanary(seen, Move{}, asRouted(seen), version)
}

// HoldCanary is NameCanary for the last write of a hold at 0%. It also records that the step's check, if it has one, has passed.
func (s *Step) HoldCanary(seen kind.Root, version string) *Step {
	held := asRouted(seen)
	if s.Canary.CheckPath != "" {
		held.Unchecked = false
	}
	return s.moveCanary(seen, Move{}, held, version)
}

// asRouted returns a service's canary with the split that the service has, whoever set that.
func asRouted(live kind.Root) *record.Canary {
	c := record.CanaryOf(live)
	c.Split = traffic.Wanted(live).Split
	return c
}

// CanaryStands reports whether the step's canary is as the step's own write has left it, or found it.
func (s *Step) CanaryStands(settled kind.Root) bool {
	switch c := record.CanaryOf(settled); {
	case !Promotable(settled) || c.Overtaken(settled):
		return false
	case s.NewRevision:
		return !c.Moved(settled)
	}
	return maps.Equal(traffic.Wanted(s.Live).Split, traffic.Wanted(settled).Split)
}

// moveCanary takes the record that the move leaves, which is nil for a promotion.
func (s *Step) moveCanary(seen kind.Root, m Move, to *record.Canary, version string) *Step {
	from, split := record.CanaryOf(seen), s.promoted
	if to != nil {
		split = to.Split
	}
	var plan planFunc
	plan = func(live kind.Root) (*Step, *refusal) {
		step := idleStep(s.Key, s.ID, live)
		step.Action, step.goal, step.replan = Adopt, moveTraffic, plan
		was := record.Of(live)
		now := was
		now.Canary = to
		routing := m.routing(live, from, split)
		step.after = withRouting(s.ID.Kind.New(), routing)
		step.SpecMatches = now.String() == was.String() && routing.Equal(traffic.Wanted(live)) && traffic.Newest(live) == from.Revision
		if step.SpecMatches {
			return step, nil
		}
		if how := interference(seen, live); how != "" {
			return nil, refuse("changed", "%s", how)
		}
		object := rerouted(step, now)
		if m.Percent > 0 {
			now.Release = s.markOfMove(live, from)
			mark(object, now, fleetOf(live))
		}
		step.Write = maskedUpdateOf(live, object, version, "annotations", "traffic")
		return step, nil
	}
	step := idleStep(s.Key, s.ID, seen)
	step.Action, step.replan = Adopt, plan
	return step
}

// from returns the canary's record after the move.
func (m Move) from(c *record.Canary) *record.Canary {
	if m.Percent == 100 {
		return nil
	}
	moved := *c
	moved.State, moved.Reason = m.State, m.Reason
	if m.Percent > 0 {
		moved.Unchecked = false
	}
	switch {
	case m.Percent > 0 && c.Revision != c.Stable:
		moved.Split = traffic.Split{c.Stable: 100 - m.Percent, c.Revision: m.Percent}
	case c.Split[c.Revision]+c.Split[traffic.Latest] > 0: // or else the split is not the canary's doing, and stays
		moved.Split = traffic.AllTo(c.Stable)
	}
	return &moved
}

// routing returns the live routing with the split, and with the canary's tag on its revision or gone.
func (m Move) routing(live kind.Root, c *record.Canary, split traffic.Split) traffic.Routing {
	r := traffic.Wanted(live)
	r.Split, r.Tags[c.Tag] = split, c.Revision
	if m.Back || m.Percent == 100 {
		delete(r.Tags, c.Tag)
	}
	return r
}

// CheckCanary fails if anyone has moved the traffic or deployed, between two reads of a service.
func CheckCanary(seen, live kind.Root) error {
	if how := interference(seen, live); how != "" {
		return changed(live, how)
	}
	return nil
}

func interference(seen, live kind.Root) string {
	was, is := record.CanaryOf(seen), record.CanaryOf(live)
	switch {
	case !kind.Exists(live):
		return "it was deleted"
	case !maps.Equal(traffic.Wanted(seen).Split, traffic.Wanted(live).Split):
		return "its traffic was moved during the canary"
	case traffic.Newest(seen) != traffic.Newest(live):
		return "it was deployed during the canary"
	case was == nil || is == nil || was.State != is.State || was.Revision != is.Revision:
		return "its canary was stopped"
	}
	return ""
}
