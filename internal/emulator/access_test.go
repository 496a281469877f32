package emulator_test

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/emulator"
)

func TestPolicy(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		get := func(version int32) *iampb.Policy {
			return must(c.GetIamPolicy(t.Context(), &iampb.GetIamPolicyRequest{Resource: web, Options: &iampb.GetPolicyOptions{RequestedPolicyVersion: version}}))
		}
		set := func(policy *iampb.Policy) error {
			_, err := c.SetIamPolicy(t.Context(), &iampb.SetIamPolicyRequest{Resource: web, Policy: policy})
			return err
		}
		policy := get(3)
		equal(t, "etag without a service", base64.StdEncoding.EncodeToString(policy.GetEtag()), "ACAB")
		wantError(t, set(policy), "NOT_FOUND", "does not exist")

		must(c.create("web", minimal))
		policy.Bindings = []*iampb.Binding{{Role: "roles/run.invoker", Members: []string{"user:a@example.com"}, Condition: &expr.Expr{Expression: "true"}}}
		wantError(t, set(policy), "INVALID_ARGUMENT", "version 3")
		policy.Version = 3
		equal(t, "error", set(policy), nil)
		wantError(t, set(policy), "ABORTED", "There were concurrent policy changes.")
		equal(t, "bindings", get(3).GetBindings(), policy.GetBindings())
		equal(t, "condition hidden at version 1", strings.Contains(get(1).GetBindings()[0].GetRole(), "_withcond_"), true)

		c.emulator.Break(emulator.RestrictedSharing, "acme")
		wantError(t, set(&iampb.Policy{Bindings: []*iampb.Binding{{Role: "roles/run.invoker", Members: []string{"allUsers"}}}}),
			"FAILED_PRECONDITION", "do not belong to a permitted customer")
		equal(t, "error", c.emulator.Delete(web), nil)
		equal(t, "bindings of a deleted service", get(3).GetBindings(), nil)
	})
}

func TestRefusedAccess(t *testing.T) {
	for _, test := range []struct {
		problem              emulator.Problem
		target, status, text string
	}{
		{emulator.DeniedPermission, "run.services.create", "PERMISSION_DENIED", "Permission 'run.services.create' denied on resource '" + web + "' (or resource may not exist)."},
		{emulator.DeniedPermission, "run.services.create@web", "PERMISSION_DENIED", "run.services.create"},
		{emulator.DeniedPermission, "run.services.setIamPolicy", "PERMISSION_DENIED", "Changes to invoker_iam_disabled require"},
		{emulator.DeniedPermission, "iam.serviceAccounts.actAs", "PERMISSION_DENIED", "denied on service account 123456789012-compute@"},
		{emulator.DisabledAPI, "run.googleapis.com", "PERMISSION_DENIED", "SERVICE_DISABLED"},
		{emulator.RegionOutage, "europe-west1", "UNAVAILABLE", "unavailable"},
	} {
		onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
			const public = `{"invokerIamDisabled": true, "template": {"containers": [{"image": "web:1"}]}}`
			c.emulator.Break(test.problem, test.target)
			_, err := c.create("web", public)
			wantError(t, err, test.status, test.text)
			c.emulator.Heal(test.problem, test.target)
			must(c.create("web", public))
		})
	}
}

func TestTestPermissions(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		c.emulator.Break(emulator.DeniedPermission, "run.services.update")
		held := must(c.TestIamPermissions(t.Context(), &iampb.TestIamPermissionsRequest{Resource: web, Permissions: []string{"run.services.get", "run.services.update"}}))
		equal(t, "permissions", held.GetPermissions(), []string{"run.services.get"})
	})
}

func TestHookDecidesTheAnswer(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		answer := func(method string, err error) {
			c.emulator.SetHook(func(_ context.Context, call emulator.Call) error {
				if call.Method == method && call.Resource == web {
					return err
				}
				return nil
			})
		}
		answer("CreateService", status.Error(codes.Internal, "on cue"))
		_, err := c.create("web", minimal)
		wantError(t, err, "INTERNAL", "on cue")

		answer("CreateService", emulator.FaultDrop)
		if _, err = c.create("web", minimal); err == nil || c.emulator.Service(web) != nil {
			t.Fatalf("a dropped create gave %v", err)
		}

		answer("GetOperation", emulator.FaultVanish)
		_, err = c.create("web", minimal)
		wantError(t, err, "NOT_FOUND", "-")
		equal(t, "reconciling", c.emulator.Service(web).GetReconciling(), false)

		var log []string
		for _, call := range c.emulator.Calls() {
			log = append(log, call.Method+" "+call.Status.Code().String())
		}
		equal(t, "calls", log, []string{"CreateService Internal", "CreateService Unavailable", "CreateService OK", "GetOperation NotFound"})
	})
}
