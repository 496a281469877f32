package schedule

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// A Target is the job or the service that a schedule belongs to.
type Target struct {
	addr.Address
	// URLs lists the URLs of the live service, including the legacy URL.
	URLs []string
	// Account is the service account that the target declares, or "".
	Account string
}

// AccountOf returns the email of the account that the schedule calls as, or "" if none is declared.
func (t Target) AccountOf(s Schedule) string {
	return meaning.Scope{Project: t.Project}.Account(cmp.Or(s.ServiceAccount, t.Account))
}

// runForms match the URIs that run a job, in v2 and v1 of the API.
var runForms = []*regexp.Regexp{
	regexp.MustCompile(`^https://(?:[a-z0-9-]+-)?run\.googleapis\.com/v2/projects/(?P<project>[^/]+)/locations/(?P<region>[^/]+)` +
		`/jobs/(?P<name>[^/]+):run$`),
	regexp.MustCompile(`^https://(?P<region>[a-z0-9-]+)-run\.googleapis\.com/apis/run\.googleapis\.com/v1/namespaces/(?P<project>[^/]+)` +
		`/jobs/(?P<name>[^/]+):run$`),
}

// IsCalledBy reports whether the Scheduler job points at the target.
func (t Target) IsCalledBy(job *schedulerpb.Job) bool {
	uri := job.GetHttpTarget().GetUri()
	if t.Kind == kind.Job {
		return slices.ContainsFunc(runForms, func(form *regexp.Regexp) bool { return t.isRunBy(form, uri) })
	}
	called, err := url.Parse(uri)
	if err != nil {
		return false
	}
	host := strings.ToLower(called.Host)
	_, untagged, _ := strings.Cut(host, addr.TagSeparator)
	return t.hasHost(host) || t.hasHost(untagged)
}

func (t Target) hasHost(host string) bool {
	a, deterministic := addr.ParseHost(host)
	return deterministic && a.Name == t.Name && a.Region == t.Region && t.mayBeIn(a.Number) || slices.Contains(t.URLs, "https://"+host)
}

// mayBeIn reports whether the target could be in the project, given as an ID or a number.
// If the target's project number is unknown, any number matches.
// The Scheduler job is in the target's project, so the number most likely belongs to that project.
func (t Target) mayBeIn(project string) bool {
	return project == t.Project || project == t.Number || addr.IsNumber(project) && (t.NumberIsPlaceholder || t.Number == "")
}

func (t Target) isRunBy(form *regexp.Regexp, uri string) bool {
	m := form.FindStringSubmatch(uri)
	part := func(name string) string { return m[form.SubexpIndex(name)] }
	return m != nil && t.mayBeIn(part("project")) && part("region") == t.Region && part("name") == t.Name
}
