package access

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
)

// InvokerRole is the only role that runcue grants.
const InvokerRole = "roles/run.invoker"

// plain reports whether the binding is of the sort that runcue manages. Other
// roles, and bindings with a condition, are always someone else's.
func plain(b *iampb.Binding) bool { return b.GetRole() == InvokerRole && b.GetCondition() == nil }

// Invokers returns the members that have the role without a condition.
func Invokers(policy *iampb.Policy) []string {
	var members []string
	for _, b := range policy.GetBindings() {
		if plain(b) {
			members = append(members, b.GetMembers()...)
		}
	}
	return members
}

// AddInvokers grants the role to the members, and returns those that lacked it.
func AddInvokers(policy *iampb.Policy, members []string) []string {
	missing := Without(members, Invokers(policy))
	if len(missing) == 0 {
		return nil
	}
	if i := slices.IndexFunc(policy.GetBindings(), plain); i >= 0 {
		policy.Bindings[i].Members = append(policy.Bindings[i].Members, missing...)
	} else {
		policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: InvokerRole, Members: missing})
	}
	return missing
}

// RemoveInvokers takes the role from the members, and reports whether that changed the policy.
func RemoveInvokers(policy *iampb.Policy, members []string) bool {
	before := len(Invokers(policy))
	for _, b := range policy.GetBindings() {
		if plain(b) {
			b.Members = Without(b.GetMembers(), members)
		}
	}
	policy.Bindings = slices.DeleteFunc(policy.Bindings, func(b *iampb.Binding) bool { return len(b.GetMembers()) == 0 })
	return len(Invokers(policy)) < before
}
