package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
)

// Usage says who holds whose URL, in a template or in an older revision that
// still has traffic or a tag. It keeps a grant or a service that is in use.
type Usage struct {
	// users goes by host. A deterministic host is also there without its project number.
	users map[string][]user
	// Unread lists the revisions that must be read before the answers are complete.
	Unread []RevisionID
	// Unseen lists the locations that could not be listed, and may hold more callers.
	Unseen []addr.Location
	// numbers holds the number of each of the fleet's projects, or "" if that is not known.
	numbers map[string]string
}

type user struct {
	resource addr.ID
	revision string // empty for the template
	member   string
}

func (u user) String() string {
	if u.revision != "" {
		return "revision " + u.revision
	}
	return u.resource.Name
}

// UsageOf returns the usage among the resources as they are.
func UsageOf(f *fleet.Fleet, live Live) *Usage { return usage(f, live, nil) }

// usageAfter returns the usage once the steps and the deletions are done.
func (p *planner) usageAfter(deletions []*Step) *Usage {
	after := map[addr.ID]*Step{}
	for _, step := range slices.AppendSeq(slices.Clone(deletions), maps.Values(p.steps)) {
		if step.Write != nil || step.Unfinished || step.Rollout.Moves() {
			after[step.ID] = step
		}
	}
	u := usage(p.Fleet, p.Live, after)
	p.plan.Unread = append(p.plan.Unread, u.Unread...)
	return u
}

func usage(f *fleet.Fleet, live Live, steps map[addr.ID]*Step) *Usage {
	u := &Usage{users: map[string][]user{}, Unseen: live.Unseen, numbers: map[string]string{}}
	for _, s := range f.Resources {
		u.numbers[s.Project] = cmp.Or(u.numbers[s.Project], scopeOf(s.Address, live.Get(s.ID)).Number)
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(live.Resources)), maps.Keys(steps))
	slices.SortFunc(ids, addr.Compare)
	for _, id := range slices.Compact(ids) {
		u.addResource(id, live, steps[id])
	}
	return u
}

// addResource adds the URLs that a resource holds once the step is done. The step may be nil.
func (u *Usage) addResource(id addr.ID, read Live, step *Step) {
	live := read.Get(id)
	spec, routing := live, traffic.Serving(live)
	if step != nil {
		spec, routing = step.after, traffic.Wanted(step.after)
	}
	// The newest revision need not be read, unless the template is ahead of it.
	described := traffic.Newest(live)
	if readiness.Of(live) == readiness.Reconciling || step != nil && step.NewRevision {
		described = ""
	}
	number := cmp.Or(traffic.ProjectNumber(id, live), meaning.DefaultAccountNumber(kind.WorkloadOf(live).GetServiceAccount()))
	memberOf := func(w kind.Workload) string {
		return access.AccountMember(meaning.Scope{Project: id.Project, Number: number}.Account(w.GetServiceAccount()))
	}
	u.add(user{id, "", memberOf(kind.WorkloadOf(spec))}, meaning.Spec(spec))

	for _, name := range routing.Revisions() {
		revision, known := read.Revisions[RevisionID{id, name}]
		if !known && name != described {
			u.Unread = append(u.Unread, RevisionID{id, name})
		}
		u.add(user{id, name, memberOf(revision)}, meaning.SpecOfRevision(id.Kind, revision))
	}
}

func (u *Usage) add(who user, spec kind.Root) {
	for _, mention := range graph.Hosts(spec) {
		u.users[mention.Host] = append(u.users[mention.Host], who)
		if a, deterministic := addr.ParseHost(mention.Host); deterministic {
			a.Number = ""
			u.users[a.Host()] = append(u.users[a.Host()], who)
		}
	}
}

// inFleet reports whether the fleet has a service in the project with that ID or number.
func (u *Usage) inFleet(project string) bool {
	_, byID := u.numbers[project]
	return byID || slices.Contains(slices.Collect(maps.Values(u.numbers)), project)
}

// of returns those who hold the live service's URL, in either form. That
// counts also while the URL is switched off, and so is not among the service's.
func (u *Usage) of(live kind.Root) []user {
	svc := kind.AsService(live)
	urls := append(slices.Clone(svc.GetUrls()), svc.GetUri())
	if id, ok := addr.ParseID(svc.GetName()); ok && traffic.ProjectNumber(id, live) == "" {
		a := addr.Address{ID: id, Number: u.numbers[id.Project]} // if that is not known, a URL with any number may be this one
		if addr.IsNumber(id.Project) {
			a.Number = id.Project
		}
		urls = append(urls, a.URL())
	}
	slices.Sort(urls)
	var users []user
	for _, url := range slices.Compact(urls) {
		users = append(users, u.users[strings.ToLower(strings.TrimPrefix(url, "https://"))]...)
	}
	return users
}

// Needs says who still calls the live service as the member, or "" if no one does.
func (u *Usage) Needs(member string, live kind.Root) string {
	for _, who := range u.of(live) {
		if access.Same(who.member, member) {
			return who.String() + " still refers to it"
		}
	}
	return u.unseenAmong(u.callerLocations(member, live), "remove the member by hand")
}

// unseenAmong says which of the locations of former callers could not be listed, or "" if all could.
func (u *Usage) unseenAmong(locations []addr.Location, remedy string) string {
	for _, l := range locations {
		if slices.Contains(u.Unseen, l) {
			return l.Describe() + " cannot be listed, where it had a caller; if that is gone, " + remedy
		}
	}
	return ""
}

// Spare says why each of the deletions must not be made, if it must not. What
// stays keeps what it calls, so sparing one may spare another.
func (u *Usage) Spare(deletions []*Step) map[addr.ID]string {
	going, spared := map[addr.ID]bool{}, map[addr.ID]string{}
	for _, step := range deletions {
		going[step.ID] = true
	}
	for {
		before := len(spared)
		for _, step := range deletions {
			if why := u.holder(step.Live, going); going[step.ID] && why != "" {
				spared[step.ID] = why
				delete(going, step.ID)
			}
		}
		if len(spared) == before {
			return spared
		}
	}
}

// holder says which resource that stays still holds the live service's URL, or may, or "" if none does.
func (u *Usage) holder(live kind.Root, going map[addr.ID]bool) string {
	for _, who := range u.of(live) {
		if !going[who.resource] {
			return who.String() + " still holds its URL"
		}
	}
	return u.unseenAmong(u.formerCallerLocations(live), "delete the service by hand")
}

// formerCallerLocations returns where all the callers that a live service admits were deployed.
func (u *Usage) formerCallerLocations(live kind.Root) []addr.Location {
	var locations []addr.Location
	for _, member := range record.Of(live).Callers {
		locations = append(locations, u.callerLocations(member, live)...)
	}
	return locations
}

// callerLocations returns where the services that called the live one as the
// member were deployed. They may have left the configuration since. If the record
// does not say, the best guess is any region of the account's own project.
func (u *Usage) callerLocations(member string, live kind.Root) []addr.Location {
	locations := record.Of(live).LocationsOf(member)
	project := meaning.AccountProject(access.AccountOf(member))
	if len(locations) == 0 && project != "" && !u.inFleet(project) {
		return []addr.Location{{Project: project, Region: addr.AllRegions}}
	}
	return locations
}
