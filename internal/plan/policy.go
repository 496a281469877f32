package plan

import (
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
)

const invokerRole = "roles/run.invoker"

// plain reports whether the binding is of the kind that runcue manages. Other
// roles, and bindings with a condition, are always someone else's.
func plain(b *iampb.Binding) bool { return b.GetRole() == invokerRole && b.GetCondition() == nil }

func invokers(policy *iampb.Policy) []string {
	var members []string
	for _, b := range policy.GetBindings() {
		if plain(b) {
			members = append(members, b.GetMembers()...)
		}
	}
	return members
}

// hasMember ignores case, as IAM does in an email address.
func hasMember(members []string, member string) bool {
	return slices.ContainsFunc(members, func(m string) bool { return strings.EqualFold(m, member) })
}

// AddInvokers grants the role to the members, and reports whether that changed the policy.
func AddInvokers(policy *iampb.Policy, members []string) bool {
	granted := invokers(policy)
	missing := slices.DeleteFunc(slices.Clone(members), func(m string) bool { return hasMember(granted, m) })
	if len(missing) == 0 {
		return false
	}
	if i := slices.IndexFunc(policy.GetBindings(), plain); i >= 0 {
		policy.Bindings[i].Members = append(policy.Bindings[i].Members, missing...)
	} else {
		policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: invokerRole, Members: missing})
	}
	return true
}

// RemoveInvokers takes the role from the members, and reports whether that changed the policy.
func RemoveInvokers(policy *iampb.Policy, members []string) bool {
	before := len(invokers(policy))
	for _, b := range policy.GetBindings() {
		if plain(b) {
			b.Members = slices.DeleteFunc(b.Members, func(m string) bool { return hasMember(members, m) })
		}
	}
	policy.Bindings = slices.DeleteFunc(policy.Bindings, func(b *iampb.Binding) bool { return len(b.GetMembers()) == 0 })
	return len(invokers(policy)) < before
}
