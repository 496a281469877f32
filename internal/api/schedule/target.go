package schedule

import (
	"regexp"
	"slices"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
)

// runForms match the URIs that run a job, in v2 and v1 of the API.
var runForms = []*regexp.Regexp{
	regexp.MustCompile(`^https://(?:[a-z0-9-]+-)?run\.googleapis\.com/v2/projects/(?P<project>[^/]+)/locations/(?P<region>[^/]+)` +
		`/jobs/(?P<name>[^/]+):run$`),
	regexp.MustCompile(`^https://(?P<region>[a-z0-9-]+)-run\.googleapis\.com/apis/run\.googleapis\.com/v1/namespaces/(?P<project>[^/]+)` +
		`/jobs/(?P<name>[^/]+):run$`),
}

// Calls reports whether the Scheduler job, which may be nil, points at the target.
func Calls(job *schedulerpb.Job, t invoke.Target) bool {
	uri := job.GetHttpTarget().GetUri()
	if t.Kind != kind.Job {
		return t.IsAt(uri)
	}
	return slices.ContainsFunc(runForms, func(form *regexp.Regexp) bool {
		m := form.FindStringSubmatch(uri)
		part := func(name string) string { return m[form.SubexpIndex(name)] }
		return m != nil && t.MayBeIn(part("project")) && part("region") == t.Region && part("name") == t.Name
	})
}
