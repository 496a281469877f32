package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/meaning"
)

// Usage says who holds whose URL, in a template or in an older revision that
// still has traffic or a tag. It keeps a grant or a service that is in use.
type Usage struct {
	users map[string][]user // by host
	// Unread lists the revisions that must be read before the answers are complete.
	Unread []RevisionID
	// Unseen lists the locations that could not be listed, and may hold more callers.
	Unseen []fleet.Location
	// numbers holds the number of each of the fleet's projects, or "" if that is not known.
	numbers map[string]string
}

type user struct {
	service  fleet.ID
	revision string // empty for the template
	member   string
}

func (u user) String() string {
	if u.revision != "" {
		return "revision " + u.revision
	}
	return u.service.Name
}

// UsageOf returns the usage among the services as they are.
func UsageOf(f *fleet.Fleet, live Live) *Usage { return usage(f, live, nil) }

// usageAfter returns the usage once the steps and the deletions are done.
func (p *planner) usageAfter(deletions []*Step) *Usage {
	after := map[fleet.ID]*Step{}
	for _, step := range slices.AppendSeq(slices.Clone(deletions), maps.Values(p.steps)) {
		if step.Write != nil || step.Unfinished {
			after[step.ID] = step
		}
	}
	u := usage(p.Fleet, p.Live, after)
	p.Unread = append(p.Unread, u.Unread...)
	return u
}

func usage(f *fleet.Fleet, live Live, steps map[fleet.ID]*Step) *Usage {
	u := &Usage{users: map[string][]user{}, Unseen: live.Unseen, numbers: map[string]string{}}
	for _, s := range f.Services {
		u.numbers[s.Project] = cmp.Or(u.numbers[s.Project], scopeOf(s.Address, live.Services[s.ID]).Number)
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(live.Services)), maps.Keys(steps))
	slices.SortFunc(ids, compareIDs)
	for _, id := range slices.Compact(ids) {
		svc := live.Services[id]
		spec, routing, current := svc, meaning.Serving(svc), meaning.ShortName(svc.GetLatestCreatedRevision())
		if step := steps[id]; step != nil {
			spec, routing = step.after, meaning.RoutingOf(step.after.GetTraffic())
			if step.NewRevision {
				current = ""
			}
		}
		if meaning.Reconciling(svc) {
			current = "" // the template is ahead of the revisions
		}
		number := cmp.Or(id.NumberIn(svc.GetUrls()), meaning.DefaultAccountNumber(svc.GetTemplate().GetServiceAccount()))
		scope := meaning.Scope{Project: id.Project, Number: number}
		u.add(user{id, "", accountMember(scope.Account(spec.GetTemplate().GetServiceAccount()))}, spec)

		for _, name := range revisionsOf(routing) {
			revision, known := live.Revisions[RevisionID{id, name}]
			if !known && name != current {
				u.Unread = append(u.Unread, RevisionID{id, name})
			}
			template := &runpb.RevisionTemplate{Containers: revision.GetContainers(), Annotations: revision.GetAnnotations()}
			u.add(user{id, name, accountMember(scope.Account(revision.GetServiceAccount()))}, &runpb.Service{Template: template})
		}
	}
	return u
}

func (u *Usage) add(who user, spec *runpb.Service) {
	for _, mention := range graph.Hosts(meaning.Spec(spec)) {
		u.users[mention.Host] = append(u.users[mention.Host], who)
	}
}

// inFleet reports whether the fleet has a service in the project with that ID or number.
func (u *Usage) inFleet(project string) bool {
	_, byID := u.numbers[project]
	return byID || slices.Contains(slices.Collect(maps.Values(u.numbers)), project)
}

// of returns those who hold the live service's URL, in either form. That
// counts also while the URL is switched off, and so is not among the service's.
func (u *Usage) of(live *runpb.Service) []user {
	urls := append(slices.Clone(live.GetUrls()), live.GetUri())
	if id, ok := fleet.ParseID(live.GetName()); ok {
		urls = append(urls, fleet.Address{ID: id, Number: cmp.Or(u.numbers[id.Project], id.Project)}.URL())
	}
	slices.Sort(urls)
	var users []user
	for _, url := range slices.Compact(urls) {
		users = append(users, u.users[strings.ToLower(strings.TrimPrefix(url, "https://"))]...)
	}
	return users
}

// Needs says who still calls the live service as the member, or "" if no one does.
func (u *Usage) Needs(member string, live *runpb.Service) string {
	for _, who := range u.of(live) {
		if sameMember(who.member, member) {
			return who.String() + " still refers to it"
		}
	}
	for _, l := range u.callerLocations(member, live) {
		if slices.Contains(u.Unseen, l) {
			return l.Describe() + " cannot be listed, where it had a caller; if that is gone, remove the member by hand"
		}
	}
	return ""
}

// Holds says which service that stays still holds the live service's URL, or "" if none does.
func (u *Usage) Holds(live *runpb.Service, going map[fleet.ID]bool) string {
	for _, who := range u.of(live) {
		if !going[who.service] {
			return who.String() + " still holds its URL"
		}
	}
	return ""
}
