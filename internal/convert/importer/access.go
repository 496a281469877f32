package importer

import (
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// This file restores access from runcue's record. Grants that runcue did not make are never imported, whatever their role.

// NeedsPolicy reports whether Import needs the resource's IAM policy.
func (s Original) NeedsPolicy() bool { return record.Of(s.Root).ExclusiveInvokers }

// redeclareGrants restores invokers and iam.
func (s *resource) redeclareGrants(diags *diag.List) {
	// List callers as invokers. A caller may be outside the import, so allowCallers could revoke a grant that is in use.
	byRole := map[string][]string{}
	var otherRoles []string
	for _, grant := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.declared.Declared, s.declared.Callers)))) {
		role, member := iam.SplitGrant(grant)
		if role != iam.InvokerRole && byRole[role] == nil {
			otherRoles = append(otherRoles, role)
		}
		byRole[role] = append(byRole[role], member)
	}
	if invokers := byRole[iam.InvokerRole]; len(invokers) > 0 {
		s.own.Put(document.Texts(invokers), fleet.InvokersField)
	}
	for _, role := range otherRoles {
		s.own.Put(document.Texts(byRole[role]), fleet.IAMField, role)
	}
	if len(s.declared.Callers) > 0 {
		diags.Notef(document.RuleChanged, s.pos, s.key, "the members that allowCallers allowed are listed in invokers")
	}
}

// redeclareExclusive restores exclusiveInvokers, but only if the policy shows that this revokes no one. The policy is nil if it is unknown.
// The original CUE may have exempted an invoker through unmanaged, which is not recorded.
// It must run after the schedules and the subscriptions have been imported.
func (s *resource) redeclareExclusive(policy *iampb.Policy, diags *diag.List) {
	if !s.declared.ExclusiveInvokers {
		return
	}
	switch others := iam.Without(iam.Invokers(policy), s.knownInvokers()); {
	case policy == nil:
		diags.Warnf(document.RuleDropped, s.pos, s.key, "exclusiveInvokers is left out, because the IAM policy was not read; "+
			"add exclusiveInvokers: true, and check in the plan who would lose access")
	case len(others) > 0:
		slices.Sort(others)
		diags.Warnf(document.RuleDropped, s.pos, s.key, "exclusiveInvokers is left out, because it would revoke %s; "+
			"list those that need access in invokers or unmanaged, then add exclusiveInvokers: true", strings.Join(others, ", "))
	default:
		s.own.Put(document.Bare("true"), "exclusiveInvokers")
	}
}

// knownInvokers returns the members whose access does not depend on exclusiveInvokers.
func (s *resource) knownInvokers() []string {
	// An apply never revokes a preexisting member, except under exclusiveInvokers. So it counts only if the CUE accounts for it.
	members := slices.Concat(s.declared.Declared, s.declared.Callers, iam.Without(s.declared.AttachmentMembers, s.declared.Preexisting))
	target := s.target()
	for _, declared := range s.schedules {
		members = append(members, iam.AccountMember(target.CallerAccount(declared.ServiceAccount)))
	}
	for _, declared := range s.subscriptions {
		members = append(members, iam.AccountMember(target.CallerAccount(declared.ServiceAccount)))
	}
	return members
}
