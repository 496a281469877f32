package rollout_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

var canary = rollout.Apply{Canary: true}

// states gives a way to reach each state. Revisions 1 and 2 have served before it, and revision 3 is the one in question.
var states = map[string]func(*cloud){
	"stable":      func(c *cloud) { c.deploy(rollout.Apply{}, "app:3", "") },
	"progressing": func(c *cloud) { c.deploy(canary, "app:3", ""); _, _ = c.advance(10) },
	"paused": func(c *cloud) {
		c.deploy(rollout.Apply{NoTraffic: true}, "app:3", "")
		_, _ = c.event(rollout.Verify{Tag: "canary"})
	},
	"moved":     func(c *cloud) { c.deploy(canary, "app:3", ""); c.pin(traffic.Split{name(2): 70, name(3): 30}) },
	"pinned":    func(c *cloud) { c.pin(traffic.AllTo(name(2))); c.deploy(rollout.Apply{}, "app:3", "") },
	"displaced": func(c *cloud) { c.deploy(rollout.Apply{}, "app:3", ""); c.pin(traffic.AllTo(name(2))) },
	"withdrawn": func(c *cloud) {
		c.deploy(canary, "app:3", "")
		_, _ = c.advance(10)
		_, _ = c.event(rollout.Withdraw{})
	},
	"superseded":  func(c *cloud) { c.deploy(canary, "app:3", ""); _, _ = c.advance(10); c.deployByHand("app:other") },
	"failed":      func(c *cloud) { c.deploy(canary, "app:3", ""); _, _ = c.advance(10); _, _ = c.fail() },
	"rolled back": func(c *cloud) { c.deploy(rollout.Apply{}, "app:3", ""); _, _ = c.rollback() },
}

var events = []struct {
	name string
	send func(*cloud) (rollout.Action, error)
}{
	{"apply nothing", func(c *cloud) (rollout.Action, error) { return c.event(canary) }},
	{"apply new", func(c *cloud) (rollout.Action, error) { return c.deploy(rollout.Apply{}, "app:9", ""), nil }},
	{"apply canary", func(c *cloud) (rollout.Action, error) { return c.deploy(canary, "app:9", ""), nil }},
	{"apply no-traffic", func(c *cloud) (rollout.Action, error) {
		return c.deploy(rollout.Apply{NoTraffic: true}, "app:9", ""), nil
	}},
	{"apply 3 again", func(c *cloud) (rollout.Action, error) { return c.deploy(canary, "app:3", ""), nil }},
	{"promote", func(c *cloud) (rollout.Action, error) { return c.event(rollout.Promote{}) }},
	{"advance", func(c *cloud) (rollout.Action, error) { return c.advance(50) }},
	{"complete", (*cloud).complete},
	{"fail", (*cloud).fail},
	{"withdraw", func(c *cloud) (rollout.Action, error) { return c.event(rollout.Withdraw{}) }},
	{"rollback", (*cloud).rollback},
	{"release", (*cloud).endRollback},
}

var actionNames = map[rollout.Action]string{
	rollout.Done: "done", rollout.Progress: "progress", rollout.StartPaused: "start paused", rollout.StartQueued: "start queued",
	rollout.StayPaused: "stay paused", rollout.Held: "held", rollout.Blocked: "blocked",
}

// describe gives the action, each revision's share by its number, the candidate's pause, and the rejected revisions.
func describe(c *cloud, action rollout.Action, err error) string {
	if err != nil {
		return err.Error()
	}
	number := func(revision string) string { return strings.TrimLeft(strings.Split(revision, "-")[1], "0") }
	parts, s := []string{actionNames[action] + ":"}, c.state()
	for _, revision := range slices.Sorted(maps.Keys(c.serving())) {
		parts = append(parts, fmt.Sprintf("%s=%d", number(revision), c.serving()[revision]))
	}
	if s.Candidate != nil {
		parts = append(parts, cmp.Or(string(s.Candidate.Pause), "running"))
	}
	for _, r := range s.Rejected {
		parts = append(parts, "no"+number(r.Revision))
	}
	return strings.Join(parts, " ")
}

func TestEachEventInEachState(t *testing.T) {
	const (
		none, superseded    = "it has no canary", "someone has deployed since its canary began"
		noRollback, notLive = "it is not rolled back", "the last deploy does not serve"
	)
	// Each row has the results in the order of events.
	for state, want := range map[string][]string{
		"stable": {
			"done: 3=100", "done: 4=100", "progress: 3=100 running", "start paused: 3=100 requested", "progress: 3=100 running",
			none, none, none, none, none, "done: 2=100 no3", noRollback,
		},
		"progressing": {
			"progress: 2=90 3=10 running", "progress: 2=100 running", "progress: 2=100 running", "start paused: 2=100 requested",
			"progress: 2=100 running", "progress: 2=90 3=10 running", "done: 2=50 3=50 running", "done: 3=100", "done: 2=100 no3",
			"done: 2=100 withdrawn", "done: 2=100 no3", noRollback,
		},
		"paused": {
			"stay paused: 2=100 requested", "start queued: 2=100 queued", "start queued: 2=100 queued", "start paused: 2=100 requested",
			"start queued: 2=100 queued", "progress: 2=100 requested", "done: 2=50 3=50 running", "done: 3=100", "done: 2=100 no3",
			"done: 2=100 withdrawn", "done: 2=100 no3", noRollback,
		},
		"moved": {
			"stay paused: 2=70 3=30 moved", "start queued: 2=70 3=30 queued", "start queued: 2=70 3=30 queued",
			"start paused: 2=70 3=30 requested", "start queued: 2=70 3=30 queued", "progress: 2=70 3=30 moved",
			"done: 2=50 3=50 running", "done: 3=100", "done: 2=100 no3", "done: 2=100 withdrawn", "done: 2=100 no3", noRollback,
		},
		"pinned": {
			"held: 2=100 pinned", "held: 2=100 pinned", "held: 2=100 pinned", "stay paused: 2=100 requested", "held: 2=100 pinned",
			"progress: 2=100 pinned", "done: 2=50 3=50 running", "progress: 3=100 running", "done: 2=100 no3", "done: 2=100 withdrawn",
			"done: 2=100 no3", noRollback,
		},
		"displaced": {
			"held: 2=100", "held: 2=100 pinned", "held: 2=100 pinned", "stay paused: 2=100 requested", "held: 2=100 pinned",
			"progress: 2=100 pinned", none, none, none, none, "done: 1=100 no3 no2", noRollback,
		},
		"withdrawn": {
			"progress: 2=100 withdrawn", "progress: 2=100 running", "progress: 2=100 running", "start paused: 2=100 requested",
			"progress: 2=100 running", "progress: 2=100 withdrawn", "done: 2=50 3=50 running", "done: 3=100", "done: 2=100 no3",
			"done: 2=100 withdrawn", "done: 2=100 no3", noRollback,
		},
		"superseded": {
			"held: 2=90 3=10 running", "progress: 2=100 running", "progress: 2=100 running", "start paused: 2=100 requested",
			"progress: 2=100 running", superseded, superseded, superseded, superseded, superseded, "done: 2=100 no3", noRollback,
		},
		"failed": {
			"done: 2=100 no3", "progress: 2=100 running no3", "progress: 2=100 running no3", "start paused: 2=100 requested no3",
			"blocked: 2=100 no3", none, none, none, none, none, notLive, noRollback,
		},
		"rolled back": {
			"done: 2=100 no3", "progress: 2=100 running no3", "progress: 2=100 running no3", "start paused: 2=100 requested no3",
			"blocked: 2=100 no3", none, none, none, none, none, "done: 1=100 no2 no3", "done: 3=100",
		},
	} {
		for i, e := range events {
			c := newCloud()
			c.deploy(rollout.Apply{}, "app:1", "")
			c.deploy(rollout.Apply{}, "app:2", "")
			states[state](c)
			action, err := e.send(c)
			if got := describe(c, action, err); got != want[i] {
				t.Errorf("%s, then %s: got %q, want %q", state, e.name, got, want[i])
			}
		}
	}
}

func TestARollbackPassesOverCanariesThatHaveLeftTheHistory(t *testing.T) {
	c := newCloud()
	c.deploy(rollout.Apply{}, "app:good", "")
	for i := range 50 {
		c.deploy(canary, fmt.Sprint("app:bad", i), "")
		_, _ = c.fail()
	}
	c.deploy(canary, "app:last", "")
	_, _ = c.complete()
	if action, err := c.rollback(); c.serving()[name(1)] != 100 {
		t.Errorf("got %s, want all traffic on the first revision", describe(c, action, err))
	}
}

func TestReleasesWithoutARevisionPushNoneOut(t *testing.T) {
	c := newCloud()
	for i := range 12 {
		c.deploy(rollout.Apply{}, fmt.Sprint("app:", i), "")
	}
	s := c.state()
	for i := range 30 {
		s = s.WithRelease(rollout.Release{ID: fmt.Sprint("access ", i)}, true, c.live())
	}
	keepsTenRevisions := s.EntryOf(name(3)).Outcome == rollout.Served && !s.EntryOf(name(2)).HasTemplate()
	if s.LastRelease().ID != "access 29" || !keepsTenRevisions || len(s.History) > 20 {
		t.Errorf("the history is %+v", s.History)
	}
}
