package rollout_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A cloud is a small model of one service. Its state goes through JSON at each write, as if runcue were restarted.
type cloud struct {
	stored      rollout.State
	generation  int64
	revisions   []revision // oldest first
	routing     traffic.Routing
	latestReady string
	// staysInMemory saves the time of the restarts.
	staysInMemory bool
}

type revision struct {
	name, image, mode string
	byOtherTool       bool
}

func newCloud() *cloud { return &cloud{routing: traffic.RoutingOf(nil)} }

// name returns the name of the nth revision, counted from 1.
func name(n int) string { return fmt.Sprintf("web-%05d-abc", n) }

func images(reference string) []rollout.Image {
	return []rollout.Image{{Container: "app", Reference: reference}}
}

func template(image, mode string) rollout.Template {
	return rollout.Template{Images: images(image), Settings: map[string]meaning.Setting{"MODE": {Value: mode}}}
}

func (c *cloud) clone() *cloud {
	clone := *c
	clone.revisions = slices.Clone(c.revisions)
	return &clone
}

func (c *cloud) newest() revision {
	if len(c.revisions) == 0 {
		return revision{}
	}
	return c.revisions[len(c.revisions)-1]
}

func (c *cloud) serving() traffic.Split {
	split := traffic.Split{}
	for target, percent := range c.routing.Split {
		if target = cmp.Or(target, c.latestReady); target != "" {
			split[target] += percent
		}
	}
	return split
}

func (c *cloud) live() rollout.Live {
	if len(c.revisions) == 0 {
		return rollout.Live{Status: readiness.Missing, Wanted: c.routing}
	}
	return rollout.Live{
		Status: readiness.Ready, Generation: c.generation, Images: images(c.newest().image),
		Newest: c.newest().name, LatestReady: c.latestReady, Wanted: c.routing, Serving: c.serving(),
	}
}

func (c *cloud) state() rollout.State { return rollout.Observe(c.stored, c.live()) }

func (c *cloud) store(s rollout.State) {
	if c.stored = s; c.staysInMemory {
		return
	}
	text, _ := json.Marshal(s)
	c.stored = rollout.State{}
	if err := json.Unmarshal(text, &c.stored); err != nil {
		panic(err)
	}
}

// shown returns the revisions as the API shows them: newest first, and with digests in place of tags.
func (c *cloud) shown() rollout.Revisions {
	var shown rollout.Revisions
	for _, r := range slices.Backward(c.revisions) {
		t := template("app@"+digest(r.image), r.mode)
		shown = append(shown, rollout.Revision{Name: r.name, Ready: true, ByOtherTool: r.byOtherTool, Template: t})
	}
	return shown
}

// write stores the routing, and creates the revision if it has an image. Only a revision with a share or a tag is started.
func (c *cloud) write(routing traffic.Routing, created revision) {
	c.generation++
	c.routing = routing
	if created.image != "" {
		created.name = name(len(c.revisions) + 1)
		c.revisions = append(c.revisions, created)
	}
	for _, target := range slices.AppendSeq(slices.Collect(maps.Keys(routing.Split)), maps.Values(routing.Tags)) {
		c.latestReady = max(c.latestReady, cmp.Or(target, c.newest().name))
	}
}

// send passes the event through Next and Route, and makes the write.
func (c *cloud) send(e rollout.Event, created revision) (rollout.Action, error) {
	s, live := c.state(), c.live()
	next, action, err := rollout.Next(s, live, e)
	if err != nil || action == rollout.Blocked {
		return action, err
	}
	declared := c.routing
	switch e.(type) {
	case rollout.Complete, rollout.EndRollback:
		declared.Split = toLatest
	}
	if created.image != "" && s.Split != nil {
		declared.Split = toLatest
	}
	c.store(next)
	c.write(rollout.Route(s, next, live, declared), created)
	return action, nil
}

var toLatest = traffic.AllTo(traffic.Latest)

// deploy applies a template, unless that is rejected.
func (c *cloud) deploy(e rollout.Apply, image, mode string) rollout.Action {
	t := template(image, mode)
	s := c.state()
	if s.NeedsLookup(t.Images[0]) {
		t.Images[0].Digests = []string{digest(image)}
	}
	_, e.Rejected = s.Match(t)
	e.Tag = "canary"
	e.Deployment = &rollout.Deployment{Release: rollout.Release{ID: fmt.Sprint(c.generation)}, Images: t.Images, Settings: t.SettingsDigest}
	action, _ := c.send(e, revision{image: image, mode: mode})
	return action
}

func (c *cloud) event(e rollout.Event) (rollout.Action, error) { return c.send(e, revision{}) }

func (c *cloud) advance(percent int32) (rollout.Action, error) {
	return c.event(rollout.Advance{Verify: rollout.Verify{Tag: "canary"}, Percent: percent})
}

func (c *cloud) complete() (rollout.Action, error) {
	return c.event(rollout.Complete{Declared: toLatest})
}

func (c *cloud) fail() (rollout.Action, error) {
	return c.event(rollout.Fail{Template: &c.shown()[0].Template, Reason: "errors"})
}

func (c *cloud) rollback() (rollout.Action, error) {
	s := c.state().Identify(c.shown())
	target, err := s.Target(c.shown(), c.live())
	if err != nil {
		return rollout.Done, err
	}
	to := traffic.AllTo(target)
	c.stored = s
	return c.event(rollout.Rollback{To: to, Leaves: s.Leaves(to, c.shown(), c.live()), Revisions: c.shown()})
}

func (c *cloud) endRollback() (rollout.Action, error) {
	return c.event(rollout.EndRollback{Declared: toLatest})
}

// pin and deployByHand are another tool's writes.
func (c *cloud) pin(split traffic.Split) {
	c.write(traffic.Routing{Split: split, Tags: c.routing.Tags}, revision{})
}

func (c *cloud) deployByHand(image string) {
	c.write(c.routing, revision{image: image, byOtherTool: true})
}
