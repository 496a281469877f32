package iam

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
)

// Grants returns the policy's grants. A binding with a condition belongs to someone else, so it is left out.
func Grants(policy *iampb.Policy) []string {
	var grants []string
	for _, b := range policy.GetBindings() {
		if b.GetCondition() == nil {
			grants = append(grants, grantsOf(b)...)
		}
	}
	return grants
}

func grantsOf(b *iampb.Binding) []string {
	grants := make([]string, len(b.GetMembers()))
	for i, member := range b.GetMembers() {
		grants[i] = Grant(b.GetRole(), member)
	}
	return grants
}

// Invokers returns the members that have the invoker role without a condition.
func Invokers(policy *iampb.Policy) []string {
	return slices.DeleteFunc(Grants(policy), func(grant string) bool { return RoleOf(grant) != InvokerRole })
}

// PublicMembers returns the public members that may be able to invoke the resource, with or without a condition.
func PublicMembers(policy *iampb.Policy) []string {
	var grants []string
	for _, b := range policy.GetBindings() {
		grants = append(grants, grantsOf(b)...)
	}
	return PublicAmong(grants)
}

// Add adds the grants to the policy, and returns those that it did not already have.
func Add(policy *iampb.Policy, grants []string) []string {
	missing := Without(grants, Grants(policy))
	for _, grant := range missing {
		role, member := SplitGrant(grant)
		i := slices.IndexFunc(policy.GetBindings(), func(b *iampb.Binding) bool { return b.GetRole() == role && b.GetCondition() == nil })
		if i < 0 {
			i, policy.Bindings = len(policy.Bindings), append(policy.Bindings, &iampb.Binding{Role: role})
		}
		policy.Bindings[i].Members = append(policy.Bindings[i].Members, member)
	}
	return missing
}

// Remove removes the grants from the policy, and reports whether the policy changed.
func Remove(policy *iampb.Policy, grants []string) bool {
	before, removed := len(Grants(policy)), SetOf(grants)
	for _, b := range policy.GetBindings() {
		if b.GetCondition() == nil {
			b.Members = slices.DeleteFunc(b.Members, func(member string) bool { return removed.Has(Grant(b.GetRole(), member)) })
		}
	}
	policy.Bindings = slices.DeleteFunc(policy.Bindings, func(b *iampb.Binding) bool { return len(b.GetMembers()) == 0 })
	return len(Grants(policy)) < before
}
