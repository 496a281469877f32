package emulator_test

import (
	"path"
	"testing"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/runcue/runcue/internal/emulator"
)

func image(name string) string { return `{"template": {"containers": [{"image": "` + name + `"}]}}` }

func (c *client) revisionIDs() (ids []string) {
	for _, r := range c.emulator.Revisions(web) {
		ids = append(ids, path.Base(r.GetName()))
	}
	return ids
}

func TestCreateRefusals(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.create("web", minimal))
		_, err := c.create("web", minimal)
		wantError(t, err, "ALREADY_EXISTS", "'web' already exists")
		_, err = c.create("Web_1", minimal)
		wantError(t, err, "INVALID_ARGUMENT", "must be less than 50 characters")
		_, err = c.create("api", `{"name": "api"}`)
		wantError(t, err, "INVALID_ARGUMENT", "service.name must be empty on CreateServiceRequest")
		_, err = c.create("api", `{}`)
		wantError(t, err, "INVALID_ARGUMENT", "Violation in CreateServiceRequest.service.template: required field not present.")
	})
}

func TestUpdateReplacesUnlessMasked(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.create("web", `{"labels": {"a": "1"}, "description": "shop", "template": {"timeout": "9s", "containers": [{"image": "web:1"}]}}`))

		s := must(c.update(named(web, `{"invokerIamDisabled": true, "labels": {"ignored": ""}}`),
			"invoker_iam_disabled", "description", "binary_authorization.policy"))
		equal(t, "masked", []any{s.GetInvokerIamDisabled(), s.GetDescription(), s.GetLabels()}, []any{true, "", map[string]string{"a": "1"}})
		equal(t, "revisions", len(c.revisionIDs()), 1)

		s = must(c.update(named(web, image("web:2")), "template.containers"))
		equal(t, "timeout beside a nested path", s.GetTemplate().GetTimeout().GetSeconds(), 9)

		s = must(c.update(named(web, image("web:2"))))
		equal(t, "unmasked", []any{s.GetInvokerIamDisabled(), len(s.GetLabels()), s.GetTemplate().GetTimeout().GetSeconds()},
			[]any{false, 0, int64(300)})
		equal(t, "revisions", c.revisionIDs(), []string{"web-00001-abc", "web-00002-bcd", "web-00003-cde"})
		equal(t, "generation", s.GetGeneration(), 4)

		s.Etag = "not checked"
		equal(t, "generation after sending back what was read", must(c.update(s)).GetGeneration(), 4)
		_, err := c.update(s, "template.colour")
		wantError(t, err, "INVALID_ARGUMENT", "template.colour")
	})
}

func TestAllowMissing(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		_, err := c.update(named(web, minimal))
		wantError(t, err, "NOT_FOUND", "Resource 'web' of kind 'SERVICE' in region 'europe-west1' in project 'acme' does not exist.")
		equal(t, "generation", must(c.send(&runpb.UpdateServiceRequest{Service: named(web, minimal), AllowMissing: true})).GetGeneration(), 1)
	})
}

func TestStaleEtag(t *testing.T) {
	for _, test := range []struct {
		switches emulator.Switches
		mask     []string
		refused  bool
	}{
		{0, nil, true},
		{emulator.UnmaskedEtagIgnored, nil, false},
		{0, []string{"traffic"}, false},
		{0, []string{"labels", "etag"}, true},
		{emulator.MaskedEtagIgnored, []string{"labels", "etag"}, false},
		{emulator.AllSwitches, []string{"traffic", "etag"}, true},
	} {
		onBothTransports(t, emulator.Config{Switches: test.switches}, func(t *testing.T, c *client) {
			stale := must(c.create("web", minimal))
			must(c.update(named(web, image("web:2"))))
			stale.Labels, stale.Traffic[0].Tag = map[string]string{"a": "1"}, "next"
			_, err := c.update(stale, test.mask...)
			if !test.refused {
				equal(t, "error", err, nil)
				return
			}
			wantError(t, err, "ABORTED", "Conflict for resource 'web': version '")
		})
	}
}

func TestNamedRevision(t *testing.T) {
	const blue = `{"template": {"revision": "web-blue", "containers": [{"image": "web:1"}]}}`
	const taken = "Revision named 'web-blue' with different configuration already exists."
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		s := must(c.create("web", blue))
		s.Template.Containers[0].Image, s.Description = "web:2", "shop"
		_, err := c.update(s)
		wantError(t, err, "ALREADY_EXISTS", taken)
		must(c.update(s, "description"))
		must(c.update(named(web, minimal)))
		equal(t, "revisions once the name is cleared", c.revisionIDs(), []string{"web-blue", "web-00002-bcd"})
	})
	c := connect(t, emulator.Config{Switches: emulator.MaskedRevisionConflict})
	must(c.create("web", blue))
	_, err := c.update(named(web, `{"description": "shop"}`), "description")
	wantError(t, err, "ALREADY_EXISTS", taken)
}

func TestForceNewRevision(t *testing.T) {
	for _, test := range []struct {
		switches          emulator.Switches
		labels, revisions int
	}{{0, 0, 2}, {emulator.ForceLeavesMark, 1, 3}, {emulator.ForceLeavesMark | emulator.HiddenNonce, 0, 3}} {
		onBothTransports(t, emulator.Config{Switches: test.switches}, func(t *testing.T, c *client) {
			must(c.create("web", minimal))
			s := must(c.send(&runpb.UpdateServiceRequest{Service: named(web, minimal), ForceNewRevision: true}))
			equal(t, "template labels", len(s.GetTemplate().GetLabels()), test.labels)
			must(c.update(named(web, minimal)))
			equal(t, "revisions after a plain write", len(c.revisionIDs()), test.revisions)
		})
	}
}

func TestValidateOnlyStoresNothing(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		before := must(c.create("web", minimal))
		op := must(c.UpdateService(t.Context(), &runpb.UpdateServiceRequest{Service: named(web, image("web:2")), ValidateOnly: true}))
		would := must(op.Metadata())
		equal(t, "answer", []any{op.Done(), would.GetReconciling(), would.GetGeneration(), would.GetUri()},
			[]any{false, true, int64(2), before.GetUri()})
		_, err := c.GetOperation(t.Context(), &longrunningpb.GetOperationRequest{Name: op.Name()})
		wantError(t, err, "NOT_FOUND", path.Base(op.Name()))

		create := &runpb.CreateServiceRequest{Parent: parent, ServiceId: "api", Service: parse(minimal), ValidateOnly: true}
		must(c.CreateService(t.Context(), create))
		must(c.DeleteService(t.Context(), &runpb.DeleteServiceRequest{Name: web, ValidateOnly: true}))
		equal(t, "services", c.emulator.Names(), []string{web})
		equal(t, "service", must(c.get(web)), before)
	})
}

func TestDelete(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		first := must(c.create("web", minimal))
		_, err := c.DeleteService(t.Context(), &runpb.DeleteServiceRequest{Name: web, Etag: `"old"`})
		wantError(t, err, "ABORTED", "Conflict for resource")
		gone := must(must(c.DeleteService(t.Context(), &runpb.DeleteServiceRequest{Name: web, Etag: first.GetEtag()})).Wait(t.Context()))
		equal(t, "days until expiry", gone.GetExpireTime().AsTime().Sub(gone.GetDeleteTime().AsTime()).Hours()/24, 30)
		_, err = c.get(web)
		wantError(t, err, "NOT_FOUND", "does not exist")
		withDeleted := c.ListServices(t.Context(), &runpb.ListServicesRequest{Parent: parent, ShowDeleted: true})
		equal(t, "listed as deleted", must(withDeleted.Next()), gone)
		if must(c.create("web", minimal)).GetUid() == first.GetUid() {
			t.Error("a new service has the uid of the deleted one")
		}
	})
}

func TestUnknownFieldsSurviveGRPC(t *testing.T) {
	c := connect(t, emulator.Config{})
	s := must(c.create("web", minimal))
	unknown := protowire.AppendVarint(protowire.AppendTag(nil, 9999, protowire.VarintType), 1)
	s.Template.ProtoReflect().SetUnknown(unknown)
	must(c.update(s))
	must(c.update(named(web, `{"description": "shop"}`), "description"))
	equal(t, "unknown field", []byte(must(c.get(web)).GetTemplate().ProtoReflect().GetUnknown()), unknown)
	equal(t, "revisions", len(c.revisionIDs()), 2)
}
