package emulator_test

import (
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

func TestRestoredServiceBehavesLikeTheOriginal(t *testing.T) {
	original, restored := connect(t, emulator.Config{}), connect(t, emulator.Config{})
	must(original.create("web", minimal))
	service := must(original.update(named(web, image("web:2"))))
	public := &iampb.Policy{Bindings: []*iampb.Binding{{Role: "roles/run.invoker", Members: []string{"allUsers"}}}}
	equal(t, "error", original.emulator.PutPolicy(web, public), nil)
	revisions, policy := original.emulator.Revisions(web), original.emulator.Policy(web)

	equal(t, "error", restored.emulator.Restore(service, []*runpb.Revision{revisions[1], revisions[0]}, policy), nil)
	equal(t, "service", must(restored.get(web)), service)
	equal(t, "revisions", restored.emulator.Revisions(web), revisions)
	equal(t, "policy", restored.emulator.Policy(web), policy)

	service.Description = "written with the recorded etag"
	equal(t, "after a write", normalized(must(restored.update(service))), normalized(must(original.update(service))))
	equal(t, "revisions after a write", restored.revisionIDs(), original.revisionIDs())
}

func TestRestoreRefusals(t *testing.T) {
	c := connect(t, emulator.Config{})
	restore := func() error {
		return c.emulator.Restore(c.emulator.Service(web), c.emulator.Revisions(web), c.emulator.Policy(web))
	}
	must(c.create("web", minimal))
	wantError(t, restore(), "UNKNOWN", "web: it exists")
	equal(t, "error", c.emulator.Put(named(web, image("web:missing"))), nil)
	wantError(t, restore(), "UNKNOWN", "web: it is not ready")
	must(c.update(named(web, minimal)))
	wantError(t, restore(), "UNKNOWN", "web-00002-bcd: it is not ready")
}
