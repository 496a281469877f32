package emulator_test

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/emulator"
)

// routed returns a context whose calls name the region in their routing header.
func routed(t *testing.T, region string) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "x-goog-request-params", "location="+region)
}

func TestIAMOverGRPCNeedsItsLocation(t *testing.T) {
	outsider := metadata.AppendToOutgoingContext(t.Context(), emulator.OutsiderHeader, "dev@example.com")
	for _, test := range []struct {
		name     string
		switches emulator.Switches
		ctx      context.Context
		want     codes.Code
	}{
		{"its location", 0, routed(t, "europe-west1"), codes.OK},
		{"no location", 0, t.Context(), codes.Unimplemented},
		{"another location", 0, routed(t, "us-east1"), codes.Unimplemented},
		{"its location, but REST is needed", emulator.IAMNeedsREST, routed(t, "europe-west1"), codes.Unimplemented},
		{"an outsider", emulator.IAMNeedsREST, outsider, codes.OK},
	} {
		c := connect(t, emulator.Config{Switches: test.switches})
		must(c.create("web", minimal))
		_, err := c.GetIamPolicy(test.ctx, &iampb.GetIamPolicyRequest{Resource: web})
		equal(t, "get with "+test.name, status.Code(err), test.want)
		_, err = c.SetIamPolicy(test.ctx, &iampb.SetIamPolicyRequest{Resource: web, Policy: &iampb.Policy{}})
		equal(t, "set with "+test.name, status.Code(err), test.want)
	}
}

func TestOnlyEmailsAndDomainsAreLowercased(t *testing.T) {
	c := connect(t, emulator.Config{})
	must(c.create("web", minimal))
	kept := []string{"principal://pool/Ann", "principalHierarchy://pool/Ops", "principalSet://pool/Ops"}
	sent := []string{"allUsers", "domain:A.com", "group:Ops@a.com", "serviceAccount:CI@a.com", "user:Ann@a.com", "user:ANN@a.com"}
	sent = append(sent, kept...)
	policy := must(c.SetIamPolicy(routed(t, "europe-west1"), &iampb.SetIamPolicyRequest{
		Resource: web, Policy: &iampb.Policy{Bindings: []*iampb.Binding{{Role: "roles/run.invoker", Members: sent}}},
	}))
	equal(t, "members", policy.GetBindings()[0].GetMembers(), []string{
		"allUsers", "domain:a.com", "group:ops@a.com", kept[0], kept[1], kept[2], "serviceAccount:ci@a.com", "user:ann@a.com",
	})
}

func TestPolicy(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		get := func(version int32) *iampb.Policy {
			options := &iampb.GetPolicyOptions{RequestedPolicyVersion: version}
			return must(c.GetIamPolicy(routed(t, "europe-west1"), &iampb.GetIamPolicyRequest{Resource: web, Options: options}))
		}
		set := func(policy *iampb.Policy) error {
			_, err := c.SetIamPolicy(routed(t, "europe-west1"), &iampb.SetIamPolicyRequest{Resource: web, Policy: policy})
			return err
		}
		policy := get(3)
		equal(t, "etag without a service", base64.StdEncoding.EncodeToString(policy.GetEtag()), "ACAB")
		wantError(t, set(policy), "NOT_FOUND", "does not exist")

		must(c.create("web", minimal))
		policy.Bindings = []*iampb.Binding{
			{Role: "roles/run.invoker", Members: []string{"user:a@example.com"}, Condition: &expr.Expr{Expression: "true"}},
		}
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
		{emulator.DeniedPermission, "run.services.create", "PERMISSION_DENIED",
			"Permission 'run.services.create' denied on resource '" + web + "' (or resource may not exist)."},
		{emulator.DeniedPermission, "run.services.create@web", "PERMISSION_DENIED", "run.services.create"},
		{emulator.DeniedPermission, "run.services.setIamPolicy", "PERMISSION_DENIED", "Changes to invoker_iam_disabled require"},
		{emulator.DeniedPermission, "iam.serviceAccounts.actAs", "PERMISSION_DENIED", "denied on service account 123456789012-compute@"},
		{emulator.DisabledAPI, "run.googleapis.com", "PERMISSION_DENIED", "SERVICE_DISABLED"},
		{emulator.DeniedConsumer, "acme", "PERMISSION_DENIED", "USER_PROJECT_DENIED"},
		{emulator.InvalidConsumer, "acme", "PERMISSION_DENIED", "CONSUMER_INVALID"},
		{emulator.DisabledBilling, "acme", "PERMISSION_DENIED", "BILLING_DISABLED"},
		{emulator.NarrowScope, "", "PERMISSION_DENIED", "ACCESS_TOKEN_SCOPE_INSUFFICIENT"},
		{emulator.ServicePerimeter, "acme", "PERMISSION_DENIED", "SECURITY_POLICY_VIOLATED"},
		{emulator.RestrictedService, "acme", "PERMISSION_DENIED", "RESOURCE_USAGE_RESTRICTION_VIOLATED"},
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
		request := &iampb.TestIamPermissionsRequest{Resource: web, Permissions: []string{"run.services.get", "run.services.update"}}
		held := must(c.TestIamPermissions(routed(t, "europe-west1"), request))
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

func TestRoleNames(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.create("web", minimal))
		must(c.putJob(jobOf("migrate:1")))
		must(c.putPool(poolOf("worker:1")))
		for name, client := range map[string]policyClient{web: c.ServicesClient, migrate: c.jobs, worker: c.pools} {
			for role, refusal := range map[string]string{
				"roles/run.viewer":                 "",
				"projects/acme/roles/on_call.v2":   "",
				"organizations/123/roles/deployer": "",
				"run.viewer":                       "is not supported for this resource",
				"roles/":                           "is not supported for this resource",
				"folders/123/roles/deployer":       "is not supported for this resource",
				"projects/other/roles/deployer":    "does not exist in the resource's hierarchy",
			} {
				sent := granting(role, "user:a@example.com")
				got, err := client.SetIamPolicy(routed(t, "europe-west1"), &iampb.SetIamPolicyRequest{Resource: name, Policy: sent})
				if refusal != "" {
					wantError(t, err, "INVALID_ARGUMENT", refusal)
					continue
				}
				equal(t, "bindings of "+name, got.GetBindings(), sent.GetBindings())
			}
		}
	})
}
