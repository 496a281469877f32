package plan

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

// AdmitsCallers reports whether the service's access depends on other services.
func AdmitsCallers(s *fleet.Service, live *runpb.Service) bool {
	return s.AllowCallers || len(recordOf(live).Callers) > 0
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

const accountPrefix = "serviceAccount:"

func accountMember(account string) string { return accountPrefix + strings.ToLower(account) }

// byMember groups the services by the member that each runs as once it is deployed.
func (p *planner) byMember(keys []string) map[string][]*fleet.Service {
	members := map[string][]*fleet.Service{}
	for _, key := range keys {
		s := p.Fleet.Service(key)
		if account := Account(s, p.Live.Services[s.ID]); account != "" {
			member := accountMember(account)
			members[member] = append(members[member], s)
		}
	}
	return members
}

// admittedCallers returns the callers that allowCallers admits, selected or not, by member.
func (p *planner) admittedCallers(s *fleet.Service) map[string][]*fleet.Service {
	if !s.AllowCallers {
		return nil
	}
	keys := p.Graph.Callers(s.Key)
	if p.Graph.RefersToSelf(s.Key) {
		keys = append(slices.Clone(keys), s.Key)
	}
	return p.byMember(keys)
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
			if len(openedGates(step.Live, step.after)) > 0 { // its moment depends on who calls now
				p.Unread = append(p.Unread, p.usageNow().Unread...)
			}
			p.seekCallers(usage.callerLocations(r.Member, step.Live))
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

// seekCallers notes that a decision rests on who calls a service, and where such callers were.
func (p *planner) seekCallers(locations []fleet.Location) {
	p.RestsOnCallers = true
	p.CallerLocations = append(p.CallerLocations, locations...)
}

// callerLocations returns where the services that called the live one as the
// member were deployed. They may have left the configuration since. If the record
// does not say, the best guess is any region of the account's own project.
func (u *Usage) callerLocations(member string, live *runpb.Service) []fleet.Location {
	var locations []fleet.Location
	for _, text := range recordOf(live).CallerLocations[member] {
		project, region, _ := strings.Cut(text, "/")
		locations = append(locations, fleet.Location{Project: project, Region: region})
	}
	project := meaning.AccountProject(strings.TrimPrefix(member, accountPrefix))
	if len(locations) == 0 && project != "" && !u.inFleet(project) {
		return []fleet.Location{{Project: project, Region: fleet.AllRegions}}
	}
	return locations
}

// locationText gives a location as the record holds it.
func locationText(l fleet.Location) string { return l.Project + "/" + l.Region }

// warnOfMissingGrants tells the selected callers of an unselected service if it does not admit them yet.
func (p *planner) warnOfMissingGrants(callee *fleet.Service) {
	was := recordOf(p.Live.Services[callee.ID])
	for member, callers := range p.admittedCallers(callee) {
		if hasMember(was.members(), member) || callee.Unmanaged.Covers(fieldpath.Path{invokersField, member}) {
			continue
		}
		for _, caller := range callers {
			if step := p.steps[caller.Key]; step != nil {
				step.warnf("%s is not selected, so it will not admit %s yet; add it to --only, or use --with-deps", callee.Key, member)
			}
		}
	}
}
