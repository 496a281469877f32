package logging

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// A Severity is the level of an entry, as Cloud Logging names it. It is empty for an entry that has none.
type Severity string

// Severities lists the levels from the lowest to the highest.
var Severities = []Severity{"DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL", "ALERT", "EMERGENCY"}

// AtLeast reports whether s is the given level or a higher one.
func (s Severity) AtLeast(level Severity) bool {
	return slices.Index(Severities, s) >= slices.Index(Severities, level)
}

// A Query selects the container output, system messages and request logs of some resources.
type Query struct {
	Resources []addr.ID
	// Revision and Execution are short names. Each narrows the query if it is set.
	Revision, Execution string
	// Severity is the lowest level to return. If it is empty, entries without a level are returned too.
	Severity Severity
	// Since is the earliest time to search. An unbounded search may time out without finding anything.
	Since time.Time
	// ReceivedSince, if set, excludes the entries that Cloud Logging received earlier.
	ReceivedSince time.Time
}

// A monitoredResource says how log entries identify one kind of resource.
type monitoredResource struct{ resourceType, nameLabel string }

var monitoredResources = map[*kind.Kind]monitoredResource{
	kind.Service:    {"cloud_run_revision", "service_name"},
	kind.Job:        {"cloud_run_job", "job_name"},
	kind.WorkerPool: {"cloud_run_worker_pool", "worker_pool_name"},
}

const executionLabel = "run.googleapis.com/execution_name"

var auditLogs = []string{
	"cloudaudit.googleapis.com/activity", "cloudaudit.googleapis.com/system_event", "cloudaudit.googleapis.com/data_access",
}

// resourcesPerFilter keeps a filter below the API's limit of 20,000 characters, even if all names have the maximum length.
const resourcesPerFilter = 80

// split returns queries that together are equivalent to q. Each is about one project, and fits in one filter.
func (q Query) split() []Query {
	byProject := map[string][]addr.ID{}
	for _, id := range q.Resources {
		byProject[id.Project] = append(byProject[id.Project], id)
	}
	var parts []Query
	for _, project := range slices.Sorted(maps.Keys(byProject)) {
		for ids := range slices.Chunk(byProject[project], resourcesPerFilter) {
			q.Resources = ids
			parts = append(parts, q)
		}
	}
	return parts
}

func (q Query) filter() string {
	var resources []string
	for _, id := range q.Resources {
		m := monitoredResources[id.Kind]
		resources = append(resources, "(resource.type="+quote(m.resourceType)+" AND resource.labels.location="+quote(id.Region)+
			" AND resource.labels."+m.nameLabel+"="+quote(id.Name)+")")
	}
	terms := []string{"(" + strings.Join(resources, " OR ") + ")", "timestamp>=" + quoteTime(q.Since)}
	if !q.ReceivedSince.IsZero() {
		terms = append(terms, "receiveTimestamp>="+quoteTime(q.ReceivedSince))
	}
	if q.Revision != "" {
		terms = append(terms, "resource.labels.revision_name="+quote(q.Revision))
	}
	if q.Execution != "" {
		terms = append(terms, "labels."+quote(executionLabel)+"="+quote(q.Execution))
	}
	if q.Severity != "" {
		terms = append(terms, "severity>="+quote(string(q.Severity)))
	}
	for _, log := range auditLogs {
		terms = append(terms, "NOT log_id("+quote(log)+")")
	}
	return strings.Join(terms, " AND ")
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// quote returns text as a string literal of the Logging query language.
func quote(text string) string { return `"` + escaper.Replace(text) + `"` }

func quoteTime(t time.Time) string { return quote(t.UTC().Format(time.RFC3339Nano)) }
