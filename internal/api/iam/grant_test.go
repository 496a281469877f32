package iam_test

import (
	"slices"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/iam"
)

func TestAGrantSplitsIntoItsRoleAndMember(t *testing.T) {
	for _, role := range []string{iam.InvokerRole, "roles/run.viewer", "projects/example.com:acme/roles/Ops", "organizations/1/roles/x"} {
		for _, member := range []string{iam.AllUsers, "projectOwner:acme", "principal://iam.googleapis.com/subject/Ann Lee roles/x"} {
			if gotRole, gotMember := iam.SplitGrant(iam.Grant(role, member)); gotRole != role || gotMember != member {
				t.Errorf("the grant of %q to %q splits into %q and %q", role, member, gotRole, gotMember)
			}
		}
	}
}

func TestEachRoleIsEditedOnItsOwn(t *testing.T) {
	const custom = "projects/acme/roles/Ops"
	policy := &iampb.Policy{Bindings: []*iampb.Binding{{Role: custom, Members: []string{"user:ann@example.com"}}}}
	added := iam.Add(policy, []string{"user:ann@example.com", custom + " user:Ann@example.com", custom + " user:bob@example.com"})
	if want := []string{"user:ann@example.com", custom + " user:bob@example.com"}; !slices.Equal(added, want) {
		t.Errorf("added %q, want %q", added, want)
	}
	iam.Remove(policy, []string{custom + " user:ANN@example.com", "projects/acme/roles/ops user:bob@example.com"})
	if got, want := iam.Grants(policy), []string{custom + " user:bob@example.com", "user:ann@example.com"}; !slices.Equal(got, want) {
		t.Errorf("the policy has %q, want %q", got, want)
	}
}
