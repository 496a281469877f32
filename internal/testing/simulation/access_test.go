package simulation

import (
	"encoding/json"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
)

// gates are the fields of a service that stand in front of its policy.
type gates struct {
	ingress               runpb.IngressTraffic
	iap, noURL, unchecked bool
}

// ingresses is in the order of what each lets in.
var ingresses = []runpb.IngressTraffic{
	runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY,
	runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER,
	runpb.IngressTraffic_INGRESS_TRAFFIC_ALL,
}

// An access is who can call a service, and how.
type access struct {
	gates
	members []string
}

// A request is a caller and its way to a service.
type request struct {
	caller   string
	from     int  // the narrowest of ingresses that lets it in
	byURL    bool // and not by another domain
	skipsIAP bool
}

func (a access) admits(r request) bool {
	authorized := a.unchecked || slices.Contains(a.members, r.caller) || slices.Contains(a.members, "allUsers") ||
		slices.Contains(a.members, "allAuthenticatedUsers") && r.caller != "allUsers"
	if !isInvoker(r.caller) { // being public gives no one another role
		authorized = slices.Contains(a.members, r.caller)
	}
	stopped := r.from > slices.Index(ingresses, a.ingress) || r.byURL && a.noURL || r.skipsIAP && a.iap
	return authorized && !stopped
}

// beyond returns a request that a admits and none of the others does.
func (a access) beyond(others []access) (request, bool) {
	for _, caller := range append([]string{"allUsers"}, a.members...) {
		for way := range 4 * len(ingresses) {
			r := request{caller, way / 4, way&1 != 0, way&2 != 0}
			if a.admits(r) && !slices.ContainsFunc(others, func(other access) bool { return other.admits(r) }) {
				return r, true
			}
		}
	}
	return request{}, false
}

func gatesOf(live *runpb.Service) gates {
	return gates{live.GetIngress(), live.GetIapEnabled(), live.GetDefaultUriDisabled(), live.GetInvokerIamDisabled()}
}

func (w *world) members(name string) []string { return grantsOf(w.cloud.Policy(resource(name))) }

// enforcedMembers returns the members of every policy that may still be enforced, since IAM is not instant.
func (w *world) enforcedMembers(name string) []string {
	var members []string
	for _, policy := range w.cloud.EnforcedPolicies(resource(name)) {
		members = append(members, grantsOf(policy)...)
	}
	return members
}

// accessOf leaves out the members that runcue does not answer for. A service that has never served admits no one.
func (h *history) accessOf(name string) access {
	live := h.cloud.Service(resource(name))
	if isService(name) && len(live.GetTrafficStatuses()) == 0 {
		return access{}
	}
	members := slices.DeleteFunc(h.enforcedMembers(name), func(member string) bool { return h.isForeign(name, member) })
	if !isService(name) {
		return access{gates{ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_ALL}, members}
	}
	return access{gatesOf(live), members}
}

// allowedAccess returns, for each service, the access that it has and those that the commands ask for.
func (h *history) allowedAccess(commands []command) map[string][]access {
	allowed := map[string][]access{}
	for _, name := range h.roster {
		before := h.accessOf(name)
		allowed[name] = []access{before}
		// Every configuration keeps a grant of allowCallers while it is in use.
		kept := h.grantsInUse(name)
		if live := h.cloud.Service(resource(name)); live != nil && len(live.GetTrafficStatuses()) == 0 {
			allowed[name] = []access{{gatesOf(live), h.enforcedMembers(name)}}
		}
		for _, c := range commands {
			switch s, present := c.config[name]; {
			case present && c.rollback == nil:
				members := slices.Concat(c.config.members(name), kept, h.grantsAwaitingPrune(c, name))
				allowed[name] = append(allowed[name], access{s.gates, members})
			case s.allowCallers:
				allowed[name] = append(allowed[name], access{before.gates, h.formerCallersOf(name)})
			}
		}
	}
	return allowed
}

// formerCallersOf returns the member of each revision that holds the service's URL. A rollback may go to any of them.
func (w *world) formerCallersOf(name string) []string {
	var members []string
	for caller := range homes {
		for _, r := range w.cloud.Revisions(resource(caller)) {
			if envOf(r.GetContainers())["URL_"+name] != "" {
				members = append(members, "serviceAccount:"+r.GetServiceAccount())
			}
		}
	}
	return members
}

// crossed adds each access that one's gates and another's members would give.
// Two applies that race can show such a mix for a moment.
func crossed(allowed map[string][]access) map[string][]access {
	mixed := map[string][]access{}
	for name, accesses := range allowed {
		for _, one := range accesses {
			for _, other := range accesses {
				mixed[name] = append(mixed[name], access{one.gates, other.members})
			}
		}
	}
	return mixed
}

func (h *history) checkAccess(allowed map[string][]access) {
	for _, name := range h.roster {
		if r, found := h.accessOf(name).beyond(allowed[name]); found && !h.t.Failed() {
			h.violated("nothing opens by accident", "%s admits %+v", name, r)
		}
	}
}

// checkFailuresOpenNothing makes sure that the old revision of a service whose
// rollout has failed admits no one new, but for the callers on its cycle.
func (h *history) checkFailuresOpenNothing(o outcome, before snapshot) {
	for _, name := range o.config.names() {
		revisions := h.cloud.Revisions(resource(name))
		if len(revisions) == before.revisions[name] || isReady(revisions[len(revisions)-1]) || len(before.serving[name]) == 0 {
			continue
		}
		old := o.config.withCallersOnCycle(name, before.access[name])
		if r, found := h.accessOf(name).beyond([]access{old}); found {
			h.violated("a failed rollout opens nothing", "%s admits %+v", name, r)
		}
	}
}

// withCallersOnCycle adds the members that a service admits before its rollout has ended.
func (c config) withCallersOnCycle(name string, a access) access {
	for peer, s := range c {
		if c.reaches(name, peer) && slices.Contains(s.calls, name) {
			a.members = append(slices.Clone(a.members), "serviceAccount:"+s.account)
		}
	}
	return a
}

// grantsInUse returns the granted accounts that a running revision or a template calls the service as.
// A grant that only a schedule has asked for goes with that schedule, whoever else has used it.
func (h *history) grantsInUse(name string) []string {
	granted := h.members(name)
	var stored struct{ Callers, AttachmentMembers []string }
	_ = json.Unmarshal([]byte(h.record(name)), &stored) // without a record, no grant is a schedule's
	return slices.DeleteFunc(h.callersOf(name), func(member string) bool {
		onlyForSchedule := slices.Contains(stored.AttachmentMembers, member) && !slices.Contains(stored.Callers, member)
		return !slices.Contains(granted, member) || onlyForSchedule
	})
}

// checkCallersKeepAccess makes sure that no grant of allowCallers has gone while it is in use.
func (h *history) checkCallersKeepAccess(before snapshot) {
	for name, members := range before.grantsInUse {
		for _, member := range members {
			lost := h.cloud.Service(resource(name)) != nil && !slices.Contains(h.members(name), member)
			if lost && slices.Contains(h.callersOf(name), member) {
				h.violated("a caller keeps its access", "%s has lost %s", name, member)
			}
		}
	}
}

// strandedMembers returns those of the service's members that no plan would ever revoke.
func (h *history) strandedMembers(name string) []string {
	record := h.record(name)
	return slices.DeleteFunc(h.members(name), func(member string) bool {
		return h.isForeign(name, member) || strings.Contains(record, `"`+member+`"`)
	})
}
