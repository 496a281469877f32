package iam

import (
	"slices"
	"strings"
)

// A grant gives one role to one member, without a condition. runcue writes a grant as the text "ROLE MEMBER".
// Nearly all grants are of the invoker role, so those are written as the member alone.
// The functions of this package that compare members also compare grants.

// The predefined roles that runcue knows.
const (
	InvokerRole = "roles/run.invoker"
	// OverridesRole allows running a job with or without overrides. InvokerRole allows it only without them.
	OverridesRole = "roles/run.jobsExecutorWithOverrides"
	viewerRole    = "roles/run.viewer"
)

// rolePrefixes start the names of predefined and custom roles. No member starts with one.
var rolePrefixes = []string{"roles/", "projects/", "organizations/"}

// Grant returns the grant of a role to a member.
func Grant(role, member string) string {
	if role == InvokerRole {
		return member
	}
	return role + " " + member
}

// SplitGrant returns a grant's role and member.
func SplitGrant(grant string) (role, member string) {
	role, member, found := strings.Cut(grant, " ")
	if found && slices.ContainsFunc(rolePrefixes, func(prefix string) bool { return strings.HasPrefix(role, prefix) }) {
		return role, member
	}
	return InvokerRole, grant // the name of a federated principal may contain a space
}

// RoleOf returns a grant's role.
func RoleOf(grant string) string {
	role, _ := SplitGrant(grant)
	return role
}

// Caller returns the member that a grant may allow to invoke the resource, or "" if it allows no one.
// Several predefined roles allow invocation, and a custom role might too, so every role except the viewer role counts.
func Caller(grant string) string {
	if role, member := SplitGrant(grant); role != viewerRole {
		return member
	}
	return ""
}

// DescribeGrant returns a grant as the subject of a sentence.
func DescribeGrant(grant string) string {
	if role, member := SplitGrant(grant); role != InvokerRole {
		return member + " (" + role + ")"
	}
	return grant
}
