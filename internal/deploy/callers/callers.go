// Package callers finds out which resources refer to a service's URL. A grant is not revoked,
// and a service is not deleted, while such a caller remains. The package does no I/O.
package callers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// An Index lists the references in every template, and in every older revision that still has traffic or a tag.
type Index struct {
	// Missing lists the revisions that must be read before the index is complete.
	Missing []snapshot.RevisionID
	// Unlisted holds the locations that could not be listed. They may hide more callers.
	Unlisted []addr.Location

	// byHost also has each deterministic host without its project number.
	byHost   map[string][]Caller
	byMember map[hostAndMember]Caller
	// numbers holds the number of each of the fleet's projects, or "" if that is not known.
	numbers map[string]string
}

type hostAndMember struct{ host, member string }

// A Caller is a template or a revision that refers to a URL.
type Caller struct {
	Resource addr.ID
	// Revision is empty for the template.
	Revision string
	// Member is the service account that it runs as.
	Member string
}

func (c Caller) String() string {
	if c.Revision != "" {
		return "revision " + c.Revision
	}
	return c.Resource.Name
}

// Planned is what a resource will be once a plan has been applied.
type Planned struct {
	// Spec is absent for a resource that will be deleted.
	Spec        kind.Root
	NewRevision bool
}

// NewIndex indexes the resources as they will be after the planned changes, which may be nil.
func NewIndex(f *fleet.Fleet, live snapshot.Snapshot, planned map[addr.ID]Planned) *Index {
	x := &Index{Unlisted: live.Unlisted, byHost: map[string][]Caller{}, byMember: map[hostAndMember]Caller{}, numbers: map[string]string{}}
	for _, r := range f.Resources {
		x.numbers[r.Project] = cmp.Or(x.numbers[r.Project], snapshot.ScopeOf(r.Address, live.Get(r.ID)).Number)
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(live.Resources)), maps.Keys(planned))
	slices.SortFunc(ids, addr.Compare)
	for _, id := range slices.Compact(ids) {
		x.addResource(id, live, planned[id])
	}
	return x
}

func (x *Index) addResource(id addr.ID, read snapshot.Snapshot, planned Planned) {
	live := read.Get(id)
	spec, routing := live, traffic.Serving(live)
	if planned.Spec != nil {
		spec, routing = planned.Spec, traffic.Wanted(planned.Spec)
	}
	// The template describes the newest revision, so that revision need not be read. The exception is a template whose revision
	// has not been created yet.
	described := traffic.Newest(live)
	if readiness.Of(live) == readiness.Reconciling || planned.NewRevision {
		described = ""
	}
	number := cmp.Or(traffic.ProjectNumber(id, live), meaning.DefaultAccountNumber(kind.WorkloadOf(live).GetServiceAccount()))
	memberOf := func(w kind.Workload) string {
		return iam.AccountMember(meaning.Scope{Project: id.Project, Number: number}.Account(w.GetServiceAccount()))
	}
	x.add(Caller{id, "", memberOf(kind.WorkloadOf(spec))}, meaning.Spec(spec))

	for _, name := range routing.Revisions() {
		revisionID := snapshot.RevisionID{Owner: id, Name: name}
		revision, known := read.Revisions[revisionID]
		if !known && name != described {
			x.Missing = append(x.Missing, revisionID)
		}
		x.add(Caller{id, name, memberOf(revision)}, meaning.SpecOfRevision(id.Kind, revision))
	}
}

func (x *Index) add(c Caller, spec kind.Root) {
	for _, mention := range graph.Hosts(spec) {
		hosts := []string{mention.Host}
		if a, deterministic := addr.ParseHost(mention.Host); deterministic {
			a.Number = ""
			hosts = append(hosts, a.Host())
		}
		for _, host := range hosts {
			x.byHost[host] = append(x.byHost[host], c)
			key := hostAndMember{host, iam.Canonical(c.Member)}
			x.byMember[key] = cmp.Or(x.byMember[key], c)
		}
	}
}

// hostsOf returns the hosts of a live service. It includes the default host even while that URL is disabled and Cloud Run does not list it.
func (x *Index) hostsOf(live kind.Root) []string {
	service := kind.AsService(live)
	urls := append(slices.Clone(service.GetUrls()), service.GetUri())
	if id, ok := addr.ParseID(service.GetName()); ok && traffic.ProjectNumber(id, live) == "" {
		a := addr.Address{ID: id, Number: x.numbers[id.Project]} // if the number is not known, a URL with any number matches
		if addr.IsNumber(id.Project) {
			a.Number = id.Project
		}
		urls = append(urls, a.URL())
	}
	for i, url := range urls {
		urls[i] = strings.ToLower(strings.TrimPrefix(url, "https://"))
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}

// Of returns the callers of a live service.
func (x *Index) Of(live kind.Root) []Caller {
	var found []Caller
	for _, host := range x.hostsOf(live) {
		found = append(found, x.byHost[host]...)
	}
	return found
}

// WhyNeeded returns the reason why the member must keep its access to the live service, or "" if there is none.
// grants holds the grants in the service's record.
func (x *Index) WhyNeeded(member string, live kind.Root, grants record.Grants) string {
	for _, host := range x.hostsOf(live) {
		if c, found := x.byMember[hostAndMember{host, iam.Canonical(member)}]; found {
			return c.String() + " still refers to it"
		}
	}
	return x.describeUnlisted(x.FormerLocations(grants, member), "remove the member by hand")
}

// WhyInUse returns the reason why the live service must not be deleted, or "" if there is none. It ignores the callers that are in deleted.
func (x *Index) WhyInUse(live kind.Root, deleted map[addr.ID]bool) string {
	for _, c := range x.Of(live) {
		if !deleted[c.Resource] {
			return c.String() + " still refers to its URL"
		}
	}
	if len(x.Unlisted) == 0 {
		return ""
	}
	grants := record.Of(live).Grants
	return x.describeUnlisted(x.FormerLocations(grants, grants.Callers...), "delete the service by hand")
}

func (x *Index) describeUnlisted(locations []addr.Location, remedy string) string {
	for _, l := range locations {
		if slices.Contains(x.Unlisted, l) {
			return l.Describe() + " cannot be listed, where it had a caller; if that is gone, " + remedy
		}
	}
	return ""
}

// FormerLocations returns where the callers that ran as the members were deployed. They may have left
// the configuration since. If the record does not say, the best guess is any region of the account's own project.
func (x *Index) FormerLocations(grants record.Grants, members ...string) []addr.Location {
	var all []addr.Location
	for _, member := range members {
		locations := grants.LocationsOf(member)
		if project := meaning.AccountProject(iam.AccountOf(member)); len(locations) == 0 && project != "" && !x.isFleetProject(project) {
			locations = []addr.Location{{Project: project, Region: addr.AllRegions}}
		}
		all = append(all, locations...)
	}
	return all
}

// isFleetProject reports whether the project, given by ID or by number, is one of the fleet's projects.
func (x *Index) isFleetProject(project string) bool {
	_, byID := x.numbers[project]
	return byID || slices.Contains(slices.Collect(maps.Values(x.numbers)), project)
}
