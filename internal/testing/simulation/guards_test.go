package simulation

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/transport"
)

// This file holds the episodes that lead to a guard which random edits would seldom reach.

// setInvokersByHand ignores the grants of other roles among the members, and keeps those of the policy.
func (w *world) setInvokersByHand(name string, members []string) {
	members = slices.DeleteFunc(members, func(member string) bool { return !isInvoker(member) })
	w.logf("someone sets the invokers of %s to %v", name, members)
	policy := w.cloud.Policy(resource(name))
	policy.Bindings = slices.DeleteFunc(policy.Bindings, func(b *iampb.Binding) bool { return b.Role == invokerRole && b.Condition == nil })
	policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: invokerRole, Members: members})
	if err := w.cloud.PutPolicy(resource(name), policy); err != nil {
		w.t.Errorf("cannot set the invokers of %s: %v", name, err)
	}
}

// widenWithUndeclaredPublicMember has someone grant allUsers on an internal service, and then asks runcue to open its ingress.
func (h *history) widenWithUndeclaredPublicMember() {
	const name = "a"
	s := h.current()[name]
	if s.canary.check { // a check needs the service to be reachable
		return
	}
	s.gates, s.invokers, s.exclusive = gates{ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY}, nil, false
	h.episode(command{name: h.fresh("apply "), config: h.use(h.with(name, s))})
	isInternal := func() bool { return gatesOf(h.cloud.Service(resource(name))).ingress == ingresses[0] }
	if !isInternal() || strings.Contains(h.record(name), "allUsers") {
		return
	}
	h.setInvokersByHand(name, append(h.members(name), "allUsers"))
	s.gates.ingress = runpb.IngressTraffic_INGRESS_TRAFFIC_ALL
	h.afterCall = func(command, transport.Call) {}
	h.run(command{name: h.fresh("apply "), config: h.with(name, s), only: []string{name}}, func(*plan.Plan) {})
	h.rest()
	if !isInternal() {
		h.violated("an undeclared public member stops a widening", "%s is public", name)
	}
	h.setInvokersByHand(name, slices.DeleteFunc(h.members(name), func(member string) bool { return member == "allUsers" }))
	time.Sleep(h.iamDelay)
}

// removeScheduleWithEarlierGrant adds and removes a schedule whose account someone had granted access before.
func (h *history) removeScheduleWithEarlierGrant() {
	const name, account = "a", "earlier-account@acme.iam.gserviceaccount.com"
	live, s := h.cloud.Service(resource(name)), h.current()[name]
	if live == nil {
		return
	}
	h.own(live, "serviceAccount:"+account)
	h.setInvokersByHand(name, append(h.members(name), "serviceAccount:"+account))
	for _, declared := range []schedule{{cron: "0 * * * *", account: account}, {}} {
		s.schedules[1] = declared
		h.episode(h.newApply(h.use(h.with(name, s).mended())))
	}
}

// pruneRunningJob removes a job from the configuration just after someone has started it.
func (h *history) pruneRunningJob() {
	c := maps.Clone(h.current())
	delete(c, plainJob)
	h.runByHand()
	h.episode(command{name: h.fresh("apply "), config: h.use(c), options: plan.Options{Prune: true}})
}

// checkNoRunningJobIsDeleted excuses an execution that started just before the call, since runcue cannot have seen it.
func (h *history) checkNoRunningJobIsDeleted(call emulator.Call) {
	if call.Method != "DeleteJob" {
		return
	}
	for _, e := range h.cloud.Executions(call.Resource) {
		if e.GetCompletionTime() == nil && time.Since(e.GetCreateTime().AsTime()) > 4*latency {
			h.violated("a running job is not deleted", "%s is running", path.Base(e.GetName()))
		}
	}
}
