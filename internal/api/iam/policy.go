package iam

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
)

// InvokerRole is the only role that runcue grants.
const InvokerRole = "roles/run.invoker"

// isManaged reports whether runcue may edit the binding. Other roles, and bindings with a condition, belong to someone else.
func isManaged(b *iampb.Binding) bool { return b.GetRole() == InvokerRole && b.GetCondition() == nil }

// Invokers returns the members that have the invoker role without a condition.
func Invokers(policy *iampb.Policy) []string {
	var members []string
	for _, b := range policy.GetBindings() {
		if isManaged(b) {
			members = append(members, b.GetMembers()...)
		}
	}
	return members
}

// PublicMembers returns the public members that may be able to invoke the resource.
// Several predefined roles allow invocation, and a custom role might too, so every role except the viewer role counts.
func PublicMembers(policy *iampb.Policy) []string {
	var members []string
	for _, b := range policy.GetBindings() {
		for _, member := range b.GetMembers() {
			if IsPublic(member) && b.GetRole() != "roles/run.viewer" && !slices.Contains(members, member) {
				members = append(members, member)
			}
		}
	}
	return members
}

// AddInvokers grants the invoker role to the members, and returns the members that did not already have it.
func AddInvokers(policy *iampb.Policy, members []string) []string {
	missing := Without(members, Invokers(policy))
	if len(missing) == 0 {
		return nil
	}
	if i := slices.IndexFunc(policy.GetBindings(), isManaged); i >= 0 {
		policy.Bindings[i].Members = append(policy.Bindings[i].Members, missing...)
	} else {
		policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: InvokerRole, Members: missing})
	}
	return missing
}

// RemoveInvokers revokes the invoker role from the members, and reports whether the policy changed.
func RemoveInvokers(policy *iampb.Policy, members []string) bool {
	before := len(Invokers(policy))
	for _, b := range policy.GetBindings() {
		if isManaged(b) {
			b.Members = Without(b.GetMembers(), members)
		}
	}
	policy.Bindings = slices.DeleteFunc(policy.Bindings, func(b *iampb.Binding) bool { return len(b.GetMembers()) == 0 })
	return len(Invokers(policy)) < before
}
