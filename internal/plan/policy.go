package plan

import (
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
)

const invokerRole = "roles/run.invoker"

// The members that stand for the public.
const (
	allUsers              = "allUsers"
	allAuthenticatedUsers = "allAuthenticatedUsers"
)

func isPublic(member string) bool { return member == allUsers || member == allAuthenticatedUsers }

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

// sameMember compares as IAM does: an email address or a domain without case, and a federated principal with it.
func sameMember(a, b string) bool {
	if strings.HasPrefix(strings.TrimPrefix(a, "deleted:"), "principal") {
		return a == b
	}
	return strings.EqualFold(a, b)
}

func hasMember(members []string, member string) bool {
	return slices.ContainsFunc(members, func(m string) bool { return sameMember(m, member) })
}

// AddInvokers grants the role to the members, and returns those that lacked it.
func AddInvokers(policy *iampb.Policy, members []string) []string {
	granted := invokers(policy)
	missing := slices.DeleteFunc(slices.Clone(members), func(m string) bool { return hasMember(granted, m) })
	if len(missing) == 0 {
		return nil
	}
	if i := slices.IndexFunc(policy.GetBindings(), plain); i >= 0 {
		policy.Bindings[i].Members = append(policy.Bindings[i].Members, missing...)
	} else {
		policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: invokerRole, Members: missing})
	}
	return missing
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
