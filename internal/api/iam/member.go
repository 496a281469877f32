// Package iam describes who can reach a resource: the members that its IAM policy allows to invoke it,
// and the access settings of a service, such as ingress, that apply before that policy. It does no I/O.
package iam

import (
	"slices"
	"strings"
)

// Granting a role to one of these members makes a resource public.
const (
	AllUsers              = "allUsers"
	AllAuthenticatedUsers = "allAuthenticatedUsers"
)

// IsPublic reports whether the member is AllUsers or AllAuthenticatedUsers.
func IsPublic(member string) bool { return member == AllUsers || member == AllAuthenticatedUsers }

const accountPrefix = "serviceAccount:"

// AccountMember returns the IAM member for a service account's email.
func AccountMember(email string) string { return accountPrefix + strings.ToLower(email) }

// AccountOf returns the email of a service account, given its member.
func AccountOf(member string) string { return strings.TrimPrefix(member, accountPrefix) }

// Canonical returns the form in which IAM compares a member. Case matters only in a federated principal.
func Canonical(member string) string {
	if strings.HasPrefix(strings.TrimPrefix(member, "deleted:"), "principal") {
		return member
	}
	return strings.ToLower(member)
}

// Same reports whether a and b are the same member to IAM.
func Same(a, b string) bool { return strings.EqualFold(a, b) && Canonical(a) == Canonical(b) }

// Has reports whether the list contains the member. Use a Set for repeated lookups.
func Has(members []string, member string) bool {
	return slices.ContainsFunc(members, func(m string) bool { return Same(m, member) })
}

// A Set is a set of members.
type Set map[string]struct{}

// SetOf returns the set of the members.
func SetOf(members []string) Set {
	set := make(Set, len(members))
	for _, member := range members {
		set[Canonical(member)] = struct{}{}
	}
	return set
}

// Has reports whether the set contains the member.
func (s Set) Has(member string) bool {
	_, found := s[Canonical(member)]
	return found
}

// Without returns the elements of members that are not in others.
func Without(members, others []string) []string {
	return slices.DeleteFunc(slices.Clone(members), SetOf(others).Has)
}

// Intersect returns the elements of members that are also in others.
func Intersect(members, others []string) []string {
	set := SetOf(others)
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool { return !set.Has(member) })
}
