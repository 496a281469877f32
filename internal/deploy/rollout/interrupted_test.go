package rollout_test

import (
	"maps"
	"testing"

	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A revision that has not been started is promoted in two writes. The first gives it all the traffic.
func TestADeployAfterHalfOfAPromotionKeepsThePromotedRevision(t *testing.T) {
	promoted := traffic.AllTo(name(3))
	for what, next := range map[string]rollout.Apply{"a plain deploy": {}, "a canary": canary, "--no-traffic": {NoTraffic: true}} {
		c := newCloud()
		c.deploy(rollout.Apply{}, "app:1", "")
		c.deploy(rollout.Apply{}, "app:2", "")
		_, _ = c.rollback()
		c.deploy(rollout.Apply{}, "app:3", "")
		if action, err := c.complete(); action != rollout.Progress || !maps.Equal(c.serving(), promoted) {
			t.Fatalf("the first write of the promotion: got %q", describe(c, action, err))
		}

		if action := c.deploy(next, "app:4", ""); c.serving()[name(1)] > 0 {
			t.Errorf("%s: got %q, want no traffic on the revision that was replaced", what, describe(c, action, nil))
		}
		if c.state().RolledBack {
			t.Errorf("%s: the earlier rollback is still in force", what)
		}
		if action, err := c.rollback(); !maps.Equal(c.serving(), promoted) {
			t.Errorf("%s, then a rollback: got %q, want %v", what, describe(c, action, err), promoted)
		}
	}
}
