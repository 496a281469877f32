// Package access knows who can reach a resource: the members that its IAM policy
// lets invoke it, and the gates of a service that stand in front of that policy.
// It decides nothing, and does no I/O.
package access

import (
	"slices"
	"strings"
)

// The members that stand for the public.
const (
	AllUsers              = "allUsers"
	AllAuthenticatedUsers = "allAuthenticatedUsers"
)

// IsPublic reports whether the member is one of those two.
func IsPublic(member string) bool { return member == AllUsers || member == AllAuthenticatedUsers }

const accountPrefix = "serviceAccount:"

// AccountMember returns the member that stands for a service account.
func AccountMember(email string) string { return accountPrefix + strings.ToLower(email) }

// AccountOf is the reverse of AccountMember.
func AccountOf(member string) string { return strings.TrimPrefix(member, accountPrefix) }

// Same compares members as IAM does: an email address or a domain without case, and a federated principal with it.
func Same(a, b string) bool {
	if strings.HasPrefix(strings.TrimPrefix(a, "deleted:"), "principal") {
		return a == b
	}
	return strings.EqualFold(a, b)
}

// Has reports whether the member is among the members.
func Has(members []string, member string) bool {
	return slices.ContainsFunc(members, func(m string) bool { return Same(m, member) })
}

// Without returns those of the members that are not among the others.
func Without(members, others []string) []string {
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool { return Has(others, member) })
}
