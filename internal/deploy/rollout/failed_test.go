package rollout_test

import (
	"errors"
	"testing"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

func TestAFailedCanarysImagesNeedACanaryUntilTheyServe(t *testing.T) {
	for what, test := range map[string]struct {
		failed string
		then   func(*cloud)
		want   bool
	}{
		"just after the failure":     {"app:2", func(*cloud) {}, true},
		"another image has served":   {"app:2", func(c *cloud) { c.deploy(canary, "app:3", "b"); _, _ = c.complete() }, true},
		"a second canary is running": {"app:2", func(c *cloud) { c.deploy(canary, "app:2", "c"); _, _ = c.advance(90) }, true},
		"a second canary has passed": {"app:2", func(c *cloud) { c.deploy(canary, "app:2", "c"); _, _ = c.complete() }, false},
		"--allow-rejected":           {"app:2", func(c *cloud) { c.store(c.state().Allow(template("app:2", "c"))) }, false},
		"the image was serving":      {"app:1", func(*cloud) {}, false},
	} {
		c := newCloud()
		c.deploy(rollout.Apply{}, "app:1", "a")
		c.deploy(canary, test.failed, "b")
		if _, err := c.fail(); err != nil {
			t.Fatal(err)
		}
		test.then(c)
		if _, got := c.state().FailedCanaryWith(images(test.failed)); got != test.want {
			t.Errorf("%s: %s needs a canary: %t", what, test.failed, got)
		}
	}
}

func TestARollbackDoesNotEndOnARevisionThatHasFailed(t *testing.T) {
	for want, fail := range map[rollout.FailedRevisionError]func(*cloud){
		{Revision: name(3), InCanary: true}: func(c *cloud) { c.deploy(canary, "app:3", ""); _, _ = c.fail() },
		{Revision: name(3)}: func(c *cloud) {
			c.deploy(rollout.Apply{}, "app:3", "")
			crashed := c.live()
			crashed.Status = readiness.RevisionFailed
			c.store(rollout.Observe(c.stored, crashed))
			_, _ = c.event(rollout.Fail{})
		},
	} {
		c := newCloud()
		c.deploy(rollout.Apply{}, "app:1", "")
		c.deploy(rollout.Apply{}, "app:2", "")
		_, _ = c.rollback()
		fail(c)
		if action, err := c.endRollback(); !errors.Is(err, want) {
			t.Errorf("got %q, want %q", describe(c, action, err), want)
		}
	}
}

// A rollback may have to copy the revision that it leaves. The copy is then the newest revision, and has not been started.
func TestEndingARollbackAcceptsOnlyTheNewestRevision(t *testing.T) {
	c := newCloud()
	c.deploy(rollout.Apply{}, "app:1", "")
	c.deploy(rollout.Apply{}, "app:2", "")
	_, _ = c.rollback()
	c.deployByHand("app:2")
	_, _ = c.endRollback()
	if action, err := c.rollback(); c.serving()[name(1)] != 100 {
		t.Errorf("got %q, want all traffic on the first revision", describe(c, action, err))
	}
}
