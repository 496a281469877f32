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

// IsPublic reports whether a grant may allow AllUsers or AllAuthenticatedUsers to invoke the resource.
func IsPublic(grant string) bool {
	member := Caller(grant)
	return member == AllUsers || member == AllAuthenticatedUsers
}

// PublicAmong returns the public members that the grants may allow to invoke the resource.
func PublicAmong(grants []string) []string {
	var members []string
	for _, grant := range grants {
		if IsPublic(grant) && !slices.Contains(members, Caller(grant)) {
			members = append(members, Caller(grant))
		}
	}
	return members
}

const accountPrefix = "serviceAccount:"

// AccountMember returns the IAM member for a service account's email.
func AccountMember(email string) string { return accountPrefix + strings.ToLower(email) }

// AccountOf returns the email of a service account, given its member.
func AccountOf(member string) string { return strings.TrimPrefix(member, accountPrefix) }

// Canonical returns the form in which IAM compares a member or a grant. Case matters only in a role and in a federated principal.
func Canonical(grant string) string {
	role, member := SplitGrant(grant)
	if strings.HasPrefix(strings.TrimPrefix(member, "deleted:"), "principal") {
		return grant
	}
	return Grant(role, strings.ToLower(member))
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
