package simulation

import (
	"path"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
)

// A sender is a live schedule or subscription, with the access that it has to its target.
type sender struct {
	// isGranted is set if the stored policy lets it call. isEnforced is set if every policy that may still be enforced does.
	isGranted, isEnforced bool
	// hasSettled is set if the target's policy has no change that is still taking effect.
	hasSettled bool
	// isUnrecorded is set for a subscription that runcue does not answer for.
	isUnrecorded bool
	// isAnonymous is set for a subscription that sends no token. Only another tool creates one, and no grant can apply to it.
	isAnonymous bool
}

// newSender describes a sender for which any one of the grants is enough.
func (w *world) newSender(target string, grants ...string) sender {
	refuses := func(policy *iampb.Policy) bool {
		return !slices.ContainsFunc(grantsOf(policy), func(g string) bool { return slices.Contains(grants, g) })
	}
	policies := w.cloud.EnforcedPolicies(resource(target))
	return sender{
		isGranted: !refuses(policies[len(policies)-1]), isEnforced: !slices.ContainsFunc(policies, refuses), hasSettled: len(policies) == 1,
	}
}

// senders returns the schedules that runcue answers for and the subscriptions that push to the fleet, by full name.
func (h *history) senders() map[string]sender {
	all := map[string]sender{}
	for _, fullName := range h.ownSchedules() {
		live := h.cloud.Schedule(fullName)
		member := "serviceAccount:" + accountOf(live)
		grants := []string{grant(overridesRole, member)}
		if overridesOf(live) == nil {
			grants = append(grants, member)
		}
		all[fullName] = h.newSender(targetOf(fullName), grants...)
	}
	for _, fullName := range h.cloud.SubscriptionNames() {
		if live := h.cloud.Subscription(fullName); live != nil && pushesToTarget(live) {
			s := h.newSender(targetOf(fullName), pusherOf(live))
			_, s.isUnrecorded = h.subscriptions.unrecorded.Load(fullName)
			s.isAnonymous = live.GetPushConfig().GetOidcToken() == nil
			all[fullName] = s
		}
	}
	return all
}

// checkSendersKeepAccess looks at the state after an apply that ran alone. Only a sender that had no access before may lack it.
func (h *history) checkSendersKeepAccess(before snapshot) {
	for fullName, now := range h.senders() {
		was, existed := before.senders[fullName]
		needsAccess := was.isGranted || !existed && !now.isAnonymous
		if needsAccess && !now.isGranted && !now.isUnrecorded {
			h.violated("a schedule or a subscription keeps its access", "%s cannot invoke %s", path.Base(fullName), targetOf(fullName))
		}
	}
}

// checkNoSenderIsLockedOut looks at the state during a command that runs alone. It skips what the command is to delete.
// A command cannot know that an earlier one's grant is still taking effect, so the IAM delay counts only if the policy had settled.
func (h *history) checkNoSenderIsLockedOut(c command, before snapshot) {
	for fullName, now := range h.senders() {
		was := before.senders[fullName]
		isLockedOut := was.isGranted && (!now.isGranted || was.hasSettled && !now.isEnforced)
		if isLockedOut && !now.isUnrecorded && c.keeps(fullName) && !h.t.Failed() {
			h.violated("a schedule or a subscription is never locked out", "%s cannot invoke %s", path.Base(fullName), targetOf(fullName))
		}
	}
}

// keeps reports whether the schedule or the subscription is to outlast the command.
func (c command) keeps(fullName string) bool {
	target := targetOf(fullName)
	_, isSchedule := c.config[target].schedulesOf(target)[fullName]
	_, isSubscription := c.config[target].subscriptionsOf(target)[fullName]
	awaitsPrune := path.Base(path.Dir(fullName)) == "subscriptions" && !c.options.Prune
	return !c.destroy && (isSchedule || isSubscription || awaitsPrune)
}
