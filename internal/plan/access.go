package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
)

const invokersField = "invokers"

// A Revocation takes a member's access away.
type Revocation struct {
	Member string
	// Derived is set for a grant of allowCallers, which stays while a caller needs it.
	Derived bool
}

// ManagesAccess reports whether planning the live service takes its IAM policy:
// it declares access, or has declared it before.
func ManagesAccess(s *fleet.Service, live *runpb.Service) bool {
	was := recordOf(live)
	declared := len(s.Invokers)+len(was.members()) > 0 || s.AllowCallers
	return live != nil && declared && !s.Unmanaged.Covers(fieldpath.Path{invokersField})
}

// AdmitsCallers reports whether the service's access depends on other services.
func AdmitsCallers(s *fleet.Service, live *runpb.Service) bool {
	was := recordOf(live)
	return s.AllowCallers || len(was.Callers) > 0
}

// callerMembers returns the member that each caller runs as once it is deployed.
// Callers that are not selected count too.
func (p *planner) callerMembers(s *fleet.Service) map[string][]string {
	if !s.AllowCallers {
		return nil
	}
	keys := p.Graph.Callers(s.Key)
	if p.Graph.RefersToSelf(s.Key) {
		keys = append(slices.Clone(keys), s.Key)
	}
	members := map[string][]string{}
	for _, key := range keys {
		caller := p.Fleet.Service(key)
		if account := Account(caller, p.Live.Services[caller.ID]); account != "" {
			members[accountMember(account)] = append(members[accountMember(account)], key)
		}
	}
	return members
}

// Account returns the service account that s runs as once it is applied. It is
// empty if that is the default one, and the project number is not known.
func Account(s *fleet.Service, live *runpb.Service) string {
	path := fieldpath.Of("template.serviceAccount")
	was := recordOf(live)
	account := s.Written.GetTemplate().GetServiceAccount()
	undeclared := account == "" && !s.Zeros.Covers(path) && !was.declared(path)
	if live != nil && (undeclared || s.Unmanaged.Covers(path)) {
		account = live.GetTemplate().GetServiceAccount()
	}
	return scopeOf(s.Address, live).Account(account)
}

func accountMember(account string) string { return "serviceAccount:" + strings.ToLower(account) }

// planAccess adds the grants and revocations. A member enters the record before
// its grant, and leaves it only after its revocation, or a failure between the
// two writes would leave a service open for good.
func (d *draft) planAccess() {
	granted := invokers(d.policy)
	unmanaged := func(member string) bool { return d.Unmanaged.Covers(fieldpath.Path{invokersField, member}) }
	wanted := slices.Concat(d.Invokers, slices.Collect(maps.Keys(d.callers)))
	slices.Sort(wanted)

	for _, member := range slices.Compact(wanted) {
		if !unmanaged(member) && slices.Contains(d.Invokers, member) {
			d.now.Invokers = append(d.now.Invokers, member)
		}
		if !unmanaged(member) && d.callers[member] != nil {
			d.now.Callers = append(d.now.Callers, member)
		}
		if (d.Live == nil || !unmanaged(member)) && !hasMember(granted, member) && !hasMember(d.Grant, member) {
			d.Grant = append(d.Grant, member)
			d.Changes = append(d.Changes, Change{Path: memberPath(member), Impact: Access, Callers: d.callers[member], after: quote(invokerRole)})
		}
	}

	for _, member := range d.was.members() {
		if hasMember(wanted, member) || unmanaged(member) || hasMember(d.lapsed, member) {
			continue
		}
		derived := slices.Contains(d.was.Callers, member)
		if derived {
			d.now.Callers = append(d.now.Callers, member)
		}
		if slices.Contains(d.was.Invokers, member) {
			d.now.Invokers = append(d.now.Invokers, member)
		}
		if why := d.held[member]; why != "" {
			d.warnf("%s keeps its access while %s", member, why)
			continue
		}
		d.Revoke = append(d.Revoke, Revocation{member, derived})
		d.Changes = append(d.Changes, Change{Path: memberPath(member), Impact: Access, before: quote(invokerRole)})
	}
}

func memberPath(member string) string { return invokersField + "." + strconv.Quote(member) }

// holdGrants plans again each service that would revoke a grant still in use afterwards.
func (p *planner) holdGrants(deletions []*Step) {
	var usage *Usage
	for _, key := range p.Selected {
		step, held := p.steps[key], map[string]string{}
		if step == nil {
			continue
		}
		for _, r := range step.Revoke {
			if !r.Derived {
				continue
			}
			if usage == nil {
				usage = p.usageAfter(deletions)
			}
			if why := usage.Needs(r.Member, step.Live); why != "" {
				held[r.Member] = why
			}
		}
		if len(held) > 0 {
			p.intents[key].held = held
			p.planService(key)
		}
	}
}

// warnOfMissingGrants tells the selected callers of an unselected service if it does not admit them yet.
func (p *planner) warnOfMissingGrants(callee *fleet.Service) {
	was := recordOf(p.Live.Services[callee.ID])
	for member, keys := range p.callerMembers(callee) {
		if hasMember(was.members(), member) || callee.Unmanaged.Covers(fieldpath.Path{invokersField, member}) {
			continue
		}
		for _, key := range keys {
			if step := p.steps[key]; step != nil {
				step.warnf("%s is not selected, so it will not admit %s yet; add it to --only, or use --with-deps", callee.Key, member)
			}
		}
	}
}

func (d *draft) warnIfPublic() {
	open := func(svc *runpb.Service, members []string) bool {
		return svc.GetInvokerIamDisabled() || hasMember(members, "allUsers") || hasMember(members, "allAuthenticatedUsers")
	}
	reachable := func(svc *runpb.Service) bool {
		const all = runpb.IngressTraffic_INGRESS_TRAFFIC_ALL
		return cmp.Or(svc.GetIngress(), all) == all && !svc.GetDefaultUriDisabled()
	}
	staying := slices.DeleteFunc(invokers(d.policy), func(member string) bool {
		return slices.ContainsFunc(d.Revoke, func(r Revocation) bool { return r.Member == member })
	})
	switch {
	case hasMember(d.Grant, "allUsers"):
		d.warnf("becomes public: allUsers may call it without signing in")
	case hasMember(d.Grant, "allAuthenticatedUsers"):
		d.warnf("becomes public: anyone with a Google account may call it")
	case d.want.GetInvokerIamDisabled() && !d.live.GetInvokerIamDisabled():
		d.warnf("becomes public: callers are no longer checked")
	case open(d.want, staying) && reachable(d.want) && !reachable(d.live):
		d.warnf("becomes public: it admits anyone, and is opened to the internet")
	case open(d.want, staying) && !d.want.GetIapEnabled() && d.live.GetIapEnabled():
		d.warnf("becomes public: it admits anyone, and IAP no longer stands in front of it")
	}
}

// Forget returns the step that takes members out of the record once they are revoked.
func (s *Step) Forget(members []string, version string) *Step {
	var again func(*runpb.Service) (*Step, *refusal)
	again = func(live *runpb.Service) (*Step, *refusal) {
		step := &Step{Key: s.Key, ID: s.ID, Action: Adopt, Live: live, again: again}
		was, refused := readRecord(live)
		now := was
		revoked := func(member string) bool { return hasMember(members, member) }
		now.Invokers = slices.DeleteFunc(slices.Clone(was.Invokers), revoked)
		now.Callers = slices.DeleteFunc(slices.Clone(was.Callers), revoked)
		if step.Stored = now.String() == was.String(); !step.Stored {
			step.Write = rerecord(live, now, nil, version)
		}
		return step, refused
	}
	step, _ := again(s.Live) // s.Live has been claimed already
	return step
}
