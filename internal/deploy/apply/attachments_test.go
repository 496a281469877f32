package apply_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
)

// withWebhooks runs a test in which web declares the webhook "orders". Every call to a webhook goes through checkLifeCycle.
func withWebhooks(t *testing.T, test func(*cloud, *webhooks)) {
	synctest.Test(t, func(t *testing.T) {
		c := newCloud(t)
		w := &webhooks{declared: map[string][]string{"web": {"orders"}}, live: map[string]bool{}, before: c.checkLifeCycle}
		c.types = []attach.Type{w}
		test(c, w)
	})
}

// checkLifeCycle fails the test if it is the wrong moment to create or delete the webhook.
func (c *cloud) checkLifeCycle(owner addr.ID, id string, creates bool) error {
	live := c.Service(owner.FullName())
	switch {
	case live == nil || live.GetDeleteTime() != nil:
		c.Errorf("%s is changed while its owner does not exist", id)
	case !slices.Contains(c.recordedWebhooks(owner), id):
		c.Errorf("%s is changed while it is not recorded", id)
	case !c.allowsWebhooks(owner):
		c.Errorf("%s is changed while its member has no access", id)
	case creates && (readiness.Of(live) != readiness.Ready || traffic.Serving(live).Split[traffic.Newest(live)] != 100):
		c.Errorf("%s is created before its owner's newest revision serves", id)
	}
	return nil
}

func (c *cloud) recordedWebhooks(owner addr.ID) []string {
	return slices.Sorted(maps.Keys(record.Of(c.Service(owner.FullName())).Attachments[webhookField]))
}

func (c *cloud) allowsWebhooks(owner addr.ID) bool {
	return iam.Has(iam.Invokers(c.Policy(owner.FullName())), webhookMember)
}

// wantWebhooks checks that exactly these webhooks exist and are recorded on web, and that their member has access only if there are any.
func (c *cloud) wantWebhooks(w *webhooks, want ...string) {
	c.Helper()
	if live, recorded := w.ids(), c.recordedWebhooks(idOf("web")); !slices.Equal(live, want) || !slices.Equal(recorded, want) {
		c.Errorf("%q exist and %q are recorded, want %q", live, recorded, want)
	}
	if got := c.allowsWebhooks(idOf("web")); got != (len(want) > 0) {
		c.Errorf("with the webhooks %q, their member has access: %t", want, got)
	}
}

func TestANewAttachmentTypeFollowsItsDeclaration(t *testing.T) {
	withWebhooks(t, func(c *cloud, w *webhooks) {
		for _, step := range []struct {
			image    string
			declared []string
		}{
			{"app:1", []string{"orders"}},            // created with its owner
			{"app:2", []string{"orders", "refunds"}}, // added with a new revision
			{"app:2", []string{"returns"}},           // replaced without one
			{"app:2", nil},
			{"app:2", []string{"orders"}},
		} {
			services := `web: template: containers: app: image: "` + step.image + `"`
			w.declared["web"] = step.declared
			c.apply(services, "web done")
			c.wantWebhooks(w, step.declared...)
			c.wantEmptyPlan(services)
		}
		if got := len(c.Revisions(idOf("web").FullName())); got != 2 {
			c.Errorf("two images made %d revisions", got)
		}
	})
}

func TestAnAttachmentIsDeletedBeforeItsOwner(t *testing.T) {
	withWebhooks(t, func(c *cloud, w *webhooks) {
		c.apply("api: {}, web: {}", "api done, web done")
		c.options.Prune = true

		w.before = func(addr.ID, string, bool) error { return errors.New("refused") }
		c.apply("api: {}", "api unchanged, web failed")
		c.wantWebhooks(w, "orders")

		w.before = c.checkLifeCycle
		c.apply("api: {}", "api unchanged, web done")
		if names := c.Names(); len(w.ids()) > 0 || len(names) != 1 {
			c.Errorf("the webhooks %q and the services %q remain, want only api", w.ids(), names)
		}
		c.wantEmptyPlan("api: {}")
	})
}

func TestAnAttachmentIsNotCreatedUntilTheNewRevisionServes(t *testing.T) {
	for name, test := range map[string]struct {
		image, want string
		noTraffic   bool
	}{
		"failed rollout": {"app:crash", "web failed", false},
		"no traffic":     {"app:2", "web held", true},
	} {
		t.Run(name, func(t *testing.T) {
			withWebhooks(t, func(c *cloud, w *webhooks) {
				c.apply("web: {}", "web done")
				w.declared["web"], c.options.NoTraffic = []string{"orders", "refunds"}, test.noTraffic
				c.apply(`web: template: containers: app: image: "`+test.image+`"`, test.want)
				if got := w.ids(); !slices.Equal(got, []string{"orders"}) {
					c.Errorf("%q exist, want only orders", got)
				}
			})
		})
	}
}

func TestTheNextApplyFinishesARefusedChangeOfAnAttachment(t *testing.T) {
	withWebhooks(t, func(c *cloud, w *webhooks) {
		for _, declared := range [][]string{{"orders"}, nil} {
			w.declared["web"], w.before = declared, func(addr.ID, string, bool) error { return errors.New("refused") }
			c.apply("web: {}", "web failed")
			if got := c.recordedWebhooks(idOf("web")); !slices.Equal(got, []string{"orders"}) {
				c.Errorf("%q are recorded after the failure, want orders", got)
			}
			w.before = c.checkLifeCycle
			c.apply("web: {}", "web done")
			c.wantWebhooks(w, declared...)
			c.wantEmptyPlan("web: {}")
		}
	})
}
