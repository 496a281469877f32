package simulation

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
)

// This file holds the fields iam and exclusiveInvokers. The checks of access cover the grants of every role.

const invokerRole, overridesRole = "roles/run.invoker", "roles/run.jobsExecutorWithOverrides"

var otherRoles = []string{"roles/run.developer", "roles/run.viewer"}

// grant returns the member alone for the invoker role, and otherwise "ROLE MEMBER".
func grant(role, member string) string {
	if role == invokerRole {
		return member
	}
	return role + " " + member
}

// isInvoker reports whether the grant is of the invoker role, and has no condition.
func isInvoker(grant string) bool { return !strings.Contains(grant, " ") }

// grantsOf returns the policy's grants. A conditional one ends with the title of its condition.
func grantsOf(policy *iampb.Policy) []string {
	var grants []string
	for _, binding := range policy.GetBindings() {
		for _, member := range binding.GetMembers() {
			if condition := binding.GetCondition(); condition != nil {
				member += " if " + condition.GetTitle()
			}
			grants = append(grants, grant(binding.GetRole(), member))
		}
	}
	return grants
}

func rolesCUE(grants []string) string {
	var fields []string
	for _, g := range grants {
		role, member, _ := strings.Cut(g, " ")
		fields = append(fields, fmt.Sprintf("iam: %q: %q: true", role, member))
	}
	return strings.Join(fields, ", ")
}

func (d *dice) editRoles(name string, s spec) spec {
	switch {
	case name != pool && d.chance(0.35):
		s.exclusive = !s.exclusive
	case len(s.roles) > 0 && d.chance(0.5):
		s.roles = s.roles[1:]
	default: // one of these members may also be an invoker
		s.roles = toggle(s.roles, grant(pick(d, otherRoles...), pick(d, "user:ops@example.com", "group:dev@example.com")))
	}
	return s
}

// makeInvokersExclusive has another tool make grants on a service, and then declares exclusiveInvokers, perhaps with wider access.
func (h *history) makeInvokersExclusive() {
	name := pick(h.dice, h.current().services()...)
	h.writeFromOutside(outsideWrite{"grants", (*history).addMember}, name, h.fresh("outside"))
	s := h.current()[name]
	s.exclusive = true
	pick(h.dice, h.serviceEdits(&s)...)()
	h.episode(h.newApply(h.use(h.with(name, s).mended())))
}

// noteExcludedInvokers notes the foreign grants that a command was entitled to remove, and that have gone.
func (h *history) noteExcludedInvokers(outcomes []outcome) {
	for _, b := range h.foreign {
		excludes := func(o outcome) bool { return o.config[b.service].exclusive && o.rollback == nil }
		isGrant := strings.Contains(b.name, ":")
		if isGrant && isInvoker(b.name) && slices.ContainsFunc(outcomes, excludes) && !slices.Contains(h.members(b.service), b.name) {
			h.excluded = append(h.excluded, b)
		}
	}
}

// checkInvokersAreExclusive makes sure that each invoker is accounted for. checkAsConfigured makes sure that none is missing.
func (h *history) checkInvokersAreExclusive(c config, name string) {
	if !c[name].exclusive {
		return
	}
	accounted := slices.Concat(c.members(name), h.grantsAwaitingPrune(command{config: c}, name))
	for _, earlier := range h.configs { // a former caller keeps its grant until runcue can tell that it no longer calls
		accounted = append(accounted, earlier.callers(name)...)
	}
	for _, member := range h.members(name) {
		if isInvoker(member) && !slices.Contains(accounted, member) {
			h.violated("exclusive invokers are all accounted for", "%s still allows %s", name, member)
		}
	}
}
