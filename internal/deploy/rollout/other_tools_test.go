package rollout_test

import (
	"maps"
	"testing"

	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

func TestAPauseOutlastsAnotherToolsEdit(t *testing.T) {
	pauses := map[string]struct {
		pause func(*cloud)
		want  traffic.Split
	}{
		"--no-traffic": {states["paused"], traffic.AllTo(name(2))},
		"promote --percent": {func(c *cloud) {
			c.deploy(canary, "app:3", "")
			_, _ = c.event(rollout.Advance{Verify: rollout.Verify{Tag: "canary"}, Percent: 10, Pause: true})
		}, traffic.Split{name(2): 90, name(3): 10}},
		"a canary moved by hand": {states["moved"], traffic.Split{name(2): 70, name(3): 30}},
	}
	edits := map[string]func(*cloud){
		"a label":        func(c *cloud) { c.write(c.routing, revision{}) },
		"a new revision": func(c *cloud) { c.deployByHand("app:3") },
		"removal of tags": func(c *cloud) {
			c.write(traffic.Routing{Split: c.routing.Split, Tags: map[string]string{}}, revision{})
		},
	}
	for how, test := range pauses {
		for what, edit := range edits {
			c := newCloud()
			c.deploy(rollout.Apply{}, "app:1", "")
			c.deploy(rollout.Apply{}, "app:2", "")
			test.pause(c)
			edit(c)
			if action, err := c.event(canary); action != rollout.StayPaused || !maps.Equal(c.serving(), test.want) {
				t.Errorf("%s, then %s, then an apply: got %q, want it to stay paused", how, what, describe(c, action, err))
			}
			// This apply reverts the edit, or deploys a newer template.
			if action := c.deploy(canary, "app:4", ""); action != rollout.StartQueued || !maps.Equal(c.serving(), test.want) {
				t.Errorf("%s, then %s, then a deploy: got %q, want it to be queued", how, what, describe(c, action, nil))
			}
		}
	}
}
