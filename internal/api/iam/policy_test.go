package iam_test

import (
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/iam"
)

func TestCaseMattersOnlyInAFederatedPrincipal(t *testing.T) {
	for _, test := range []struct {
		a, b string
		want bool
	}{
		{"user:Ann@Example.com", "user:ann@example.com", true},
		{"user:ann@example.com", "group:ann@example.com", false},
		{"principal://pool/subject/Ann", "principal://pool/subject/Ann", true},
		{"principal://pool/subject/Ann", "principal://pool/subject/ann", false},
		{"principalSet://pool/group/Ops", "principalSet://pool/group/ops", false},
		{"deleted:principal://pool/subject/Ann", "deleted:principal://pool/subject/ann", false},
	} {
		a, b := []string{test.a}, []string{test.b}
		for name, got := range map[string]bool{
			"Same": iam.Same(test.a, test.b), "Has": iam.Has(a, test.b), "Set.Has": iam.SetOf(a).Has(test.b),
			"Intersect": len(iam.Intersect(a, b)) == 1, "Without": len(iam.Without(a, b)) == 0,
		} {
			if got != test.want {
				t.Errorf("%s treats %s and %s as one member: %t", name, test.a, test.b, got)
			}
		}
	}
}

// policyOf returns a policy with the invokers, and with two bindings that are not runcue's to edit.
func policyOf(invokers string) *iampb.Policy {
	policy := &iampb.Policy{Bindings: []*iampb.Binding{
		{Role: "roles/run.admin", Members: []string{"ann"}},
		{Role: iam.InvokerRole, Members: []string{"ann"}, Condition: &expr.Expr{Title: "on call"}},
	}}
	if invokers != "" {
		policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: iam.InvokerRole, Members: strings.Fields(invokers)})
	}
	return policy
}

func TestAddInvokers(t *testing.T) {
	for _, test := range []struct{ before, add, added, after string }{
		{"", "", "", ""},
		{"", "ann", "ann", "ann"},
		{"bob", "ann BOB", "ann", "bob ann"},
	} {
		policy := policyOf(test.before)
		added := iam.Add(policy, strings.Fields(test.add))
		if strings.Join(added, " ") != test.added || !proto.Equal(policy, policyOf(test.after)) {
			t.Errorf("%+v: added %q, giving %v", test, added, policy)
		}
	}
}

func TestRemoveInvokers(t *testing.T) {
	for _, test := range []struct{ before, remove, after string }{
		{"bob", "ann", "bob"},
		{"ann bob", "ANN", "bob"},
		{"ann", "ann", ""},
	} {
		policy := policyOf(test.before)
		changed := iam.Remove(policy, strings.Fields(test.remove))
		if changed != (test.before != test.after) || !proto.Equal(policy, policyOf(test.after)) {
			t.Errorf("%+v: changed is %t, giving %v", test, changed, policy)
		}
	}
}

func TestAPublicMemberCountsInAnyRoleThatMayInvoke(t *testing.T) {
	for role, want := range map[string]bool{
		iam.InvokerRole: true, "roles/run.admin": true, "projects/acme/roles/custom": true, "roles/run.viewer": false,
	} {
		policy := &iampb.Policy{Bindings: []*iampb.Binding{{Role: role, Members: []string{"user:ann@example.com", iam.AllUsers}}}}
		if got := iam.PublicMembers(policy); slices.Equal(got, []string{iam.AllUsers}) != want {
			t.Errorf("%s: got %q", role, got)
		}
	}
}
