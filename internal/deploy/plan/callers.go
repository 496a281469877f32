package plan

import (
	"slices"
	"sync"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
)

// AdmitsCallers reports whether the resource's access depends on who calls it.
func AdmitsCallers(r *fleet.Resource, live kind.Root) bool {
	return r.AllowCallers || len(record.Of(live).Callers) > 0
}

// Account returns the service account that r runs as once it is applied. It is
// empty if that is the default one, and the project number is not known.
func Account(r *fleet.Resource, live kind.Root) string {
	path := r.Kind.WorkloadPath("serviceAccount")
	account := kind.WorkloadOf(r.Written).GetServiceAccount()
	undeclared := account == "" && !r.Zeros.Covers(path) && !record.Of(live).Declares(path)
	if kind.Exists(live) && (undeclared || r.Unmanaged.Covers(path)) {
		account = kind.WorkloadOf(live).GetServiceAccount()
	}
	return scopeOf(r.Address, live).Account(account)
}

// byMember groups the resources by the member that each runs as once it is deployed.
func (p *planner) byMember(keys []string) map[string][]*fleet.Resource {
	members := map[string][]*fleet.Resource{}
	for _, key := range keys {
		s := p.Fleet.Resource(key)
		if account := Account(s, p.Live.Get(s.ID)); account != "" {
			member := access.AccountMember(account)
			members[member] = append(members[member], s)
		}
	}
	return members
}

// admittedCallers returns the callers that allowCallers admits, selected or not, by member.
func (p *planner) admittedCallers(s *fleet.Resource) map[string][]*fleet.Resource {
	if !s.AllowCallers {
		return nil
	}
	return p.byMember(p.Graph.Holders(s.Key))
}

// callersOnCycle returns the keys of the service's callers that roll out together with it.
func (p *planner) callersOnCycle(key string) []string {
	return slices.DeleteFunc(slices.Clone(p.Graph.Callers(key)), func(caller string) bool { return p.groupOf[caller] != p.groupOf[key] })
}

func (in *intent) callerKeys(member string) []string {
	var keys []string
	for _, caller := range in.callers[member] {
		keys = append(keys, caller.Key)
	}
	return keys
}

// holdGrants plans again each resource that would revoke a grant still in use afterwards.
func (p *planner) holdGrants(deletions []*Step) {
	usageAfter := sync.OnceValue(func() *Usage { return p.usageAfter(deletions) })
	for _, key := range p.Selected {
		step := p.steps[key]
		if step == nil {
			continue
		}
		if held := p.grantsInUse(step, usageAfter); len(held) > 0 {
			p.intents[key].held = held
			p.planResource(key)
		}
	}
}

// grantsInUse says why each derived grant that the step would revoke must stay, if it must.
func (p *planner) grantsInUse(step *Step, usageAfter func() *Usage) map[string]string {
	held := map[string]string{}
	for _, r := range step.Revoke {
		if !r.Derived {
			continue
		}
		usage := usageAfter()
		p.seekCallers(usage.callerLocations(r.Member, step.Live))
		if len(access.OpenedGates(step.Live, step.after)) > 0 {
			p.plan.Unread = append(p.plan.Unread, p.usageNow().Unread...)
			if p.usageNow().Needs(r.Member, step.Live) == "" {
				continue // behind a gate that opens, it stays only for a caller that already runs
			}
		}
		if why := usage.Needs(r.Member, step.Live); why != "" {
			held[r.Member] = why
		}
	}
	return held
}

// seekCallers notes that a decision rests on who calls a service, and where such callers were.
func (p *planner) seekCallers(locations []addr.Location) {
	p.plan.RestsOnCallers = true
	p.plan.CallerLocations = append(p.plan.CallerLocations, locations...)
}

// warnOfMissingGrants tells the selected callers of an unselected service if it does not admit them yet.
func (p *planner) warnOfMissingGrants(callee *fleet.Resource) {
	was := record.Of(p.Live.Get(callee.ID))
	for member, callers := range p.admittedCallers(callee) {
		if access.Has(was.Members(), member) || callee.Unmanaged.Covers(fieldpath.Path{invokersField, member}) {
			continue
		}
		for _, caller := range callers {
			if step := p.steps[caller.Key]; step != nil {
				step.warnf("%s is not selected, so it will not admit %s yet; add it to --only, or use --with-deps", callee.Key, member)
			}
		}
	}
}
