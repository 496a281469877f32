package emulator

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
)

var (
	listTimeSeries = &method{name: "ListTimeSeries", permission: "monitoring.timeSeries.list", callType: metricsCall}
	metricsPath    = regexp.MustCompile(`^/v3/projects/[^/]+/timeSeries$`)

	latencyBuckets = exponentialBuckets{NumFiniteBuckets: 135, GrowthFactor: 1.1, Scale: 10}
)

type metricsResponse struct {
	TimeSeries      []timeSeries     `json:"timeSeries,omitempty"`
	NextPageToken   string           `json:"nextPageToken,omitempty"`
	ExecutionErrors []executionError `json:"executionErrors,omitempty"`
}

type executionError struct {
	Code    codes.Code `json:"code"`
	Message string     `json:"message"`
}

type timeSeries struct {
	Metric     typedLabels `json:"metric"`
	Resource   typedLabels `json:"resource"`
	MetricKind string      `json:"metricKind"`
	ValueType  string      `json:"valueType"`
	Points     []point     `json:"points"`
}

type point struct {
	Interval struct {
		StartTime time.Time `json:"startTime"`
		EndTime   time.Time `json:"endTime"`
	} `json:"interval"`
	Value struct {
		Int64Value        string        `json:"int64Value,omitempty"`
		DistributionValue *distribution `json:"distributionValue,omitempty"`
	} `json:"value"`
}

type distribution struct {
	Count         int64 `json:"count,string,omitempty"`
	BucketOptions struct {
		ExponentialBuckets exponentialBuckets `json:"exponentialBuckets"`
	} `json:"bucketOptions"`
	BucketCounts []string `json:"bucketCounts,omitempty"`
}

type exponentialBuckets struct {
	NumFiniteBuckets int     `json:"numFiniteBuckets"`
	GrowthFactor     float64 `json:"growthFactor"`
	Scale            float64 `json:"scale"` // in milliseconds
}

// index returns the bucket for a latency. The first bucket holds latencies below Scale, and the last is the overflow bucket.
func (b exponentialBuckets) index(latency time.Duration) int {
	ratio := latency.Seconds() * 1000 / b.Scale
	if ratio < 1 {
		return 0
	}
	return min(int(math.Log(ratio)/math.Log(b.GrowthFactor)), b.NumFiniteBuckets) + 1
}

// A group holds the requests that share the same values for a query's group-by labels.
type group struct {
	labels  fields
	periods map[time.Time][]tally // by the end of the period
	first   time.Time             // the end of the oldest period that has requests
}

func (e *Emulator) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	call := &Call{Resource: strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v3/"), "/timeSeries")}
	var response metricsResponse
	err := e.receiveHTTP(r, listTimeSeries, call, func() error {
		q, err := parseMetricsQuery(r.URL.Query())
		if err != nil {
			return err
		}
		response, err = e.listMetrics(call, q)
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(response)
}

func (e *Emulator) listMetrics(call *Call, q metricsQuery) (metricsResponse, error) {
	project, visible := parseAddress(call.Resource).project, time.Now().Add(-e.load.lag)
	e.resolveProjectNumber(q.filter, project)
	groups := map[string]*group{}
	for _, s := range e.allServices() {
		for _, rev := range s.resource.revisions {
			if s.resource.address.project == project && !e.workloadHasProblem(NoMetrics, rev.template) {
				q.collect(groups, s.resource.address, rev, visible)
			}
		}
	}
	var response metricsResponse
	if e.hasProblem(PartialMetrics, project) {
		// Drop the 5xx series, so that a client that ignores the warning wrongly sees a healthy service.
		maps.DeleteFunc(groups, func(_ string, g *group) bool { return g.labels["metric.labels.response_code_class"] == "5xx" })
		response.ExecutionErrors = []executionError{{codes.Unavailable, "Query results don't include data from all regions."}}
	}

	// The page size counts points, so a series can continue on the next page.
	type groupPeriod struct {
		group *group
		end   time.Time
	}
	var all []groupPeriod
	keys, ends := slices.Sorted(maps.Keys(groups)), q.periodEnds(visible)
	for _, key := range keys {
		for _, end := range ends {
			if !end.Before(groups[key].first) {
				all = append(all, groupPeriod{groups[key], end})
			}
		}
	}
	page, token, err := pageAt(call, all, q.pageSize, q.pageToken)
	for i, item := range page {
		if i == 0 || item.group != page[i-1].group {
			response.TimeSeries = append(response.TimeSeries, q.series(item.group.labels))
		}
		series := &response.TimeSeries[len(response.TimeSeries)-1]
		series.Points = append(series.Points, q.point(item.end, item.group.periods[item.end]))
	}
	response.NextPageToken = token
	return response, err
}

// projectID returns a project's ID. If project is a number, the emulator does not know the ID and invents one.
func projectID(project string) string {
	if isDigits(project) {
		return "project-" + project
	}
	return project
}

// resolveProjectNumber replaces the project number with the project ID in the filter terms that accept both.
func (e *Emulator) resolveProjectNumber(f filter, project string) {
	for _, t := range f {
		takesNumber := t.field == projectSelector || t.field == projectLabel && e.config.has(LabelMatchesProjectNumber)
		if i := slices.Index(t.values, e.config.projectNumber(project)); takesNumber && i >= 0 {
			t.values[i] = projectID(project)
		}
	}
}

// periodEnds returns the ends of the periods that began before visible, newest first.
func (q metricsQuery) periodEnds(visible time.Time) []time.Time {
	var ends []time.Time
	periods := (q.end.Sub(q.start)-1)/q.period + 1
	for i := range periods {
		end := q.end.Add(-i * q.period)
		if end.Add(-q.period).Before(visible) {
			ends = append(ends, end)
		}
	}
	return ends
}

// collect adds the revision's requests up to the time visible to groups, if the filter selects them.
func (q metricsQuery) collect(groups map[string]*group, a address, rev *revision, visible time.Time) {
	for _, failed := range []bool{false, true} {
		labels := q.labelsOf(a, rev, failed)
		if !q.filter.matches(labels) {
			continue
		}
		maps.DeleteFunc(labels, func(key, _ string) bool {
			return key != projectLabel && !slices.Contains(q.groupBy, key)
		})
		key := fmt.Sprint(labels)
		for _, end := range q.periodEnds(visible) {
			tallies := q.tallies(rev, end.Add(-q.period), earlier(end, visible))
			tallies = slices.DeleteFunc(tallies, func(t tally) bool { return t.failed != failed })
			if len(tallies) == 0 {
				continue
			}
			if groups[key] == nil {
				groups[key] = &group{labels: labels, periods: map[time.Time][]tally{}, first: end}
			}
			g := groups[key]
			g.periods[end] = append(g.periods[end], tallies...)
			g.first = earlier(g.first, end)
		}
	}
}

// tallies returns the metric's events for a revision between two times: its requests, or for
// startupLatencies its single startup.
func (q metricsQuery) tallies(rev *revision, from, to time.Time) []tally {
	if q.metric != startupLatencies {
		return rev.answered(from, to)
	}
	if started := rev.settled.AsTime(); rev.failure == nil && started.After(from) && !started.After(to) {
		return []tally{{latency: started.Sub(rev.created.AsTime()), count: 1}}
	}
	return nil
}

func (q metricsQuery) labelsOf(a address, rev *revision, failed bool) fields {
	code, class := "200", "2xx"
	if failed {
		code, class = "500", "5xx"
	}
	return fields{
		"metric.type": q.metric, "metric.labels.response_code": code, "metric.labels.response_code_class": class, "metric.labels.route": "",
		"resource.type": "cloud_run_revision", projectSelector: projectID(a.project), projectLabel: projectID(a.project),
		"resource.labels.location":     a.region,
		"resource.labels.service_name": a.id, "resource.labels.configuration_name": a.id, "resource.labels.revision_name": rev.id,
	}
}

// series makes a series without points.
func (q metricsQuery) series(labels fields) timeSeries {
	s := timeSeries{
		Metric:     typedLabels{Type: q.metric, Labels: labels.under("metric.labels.")},
		Resource:   typedLabels{Type: "cloud_run_revision", Labels: labels.under("resource.labels.")},
		MetricKind: "DELTA", ValueType: "INT64",
	}
	if q.metric != requestCount {
		s.ValueType = "DISTRIBUTION"
	}
	return s
}

func (q metricsQuery) point(end time.Time, tallies []tally) point {
	var total int64
	var byBucket []int64
	for _, t := range tallies {
		i := latencyBuckets.index(t.latency)
		byBucket = append(byBucket, make([]int64, max(0, i+1-len(byBucket)))...)
		byBucket[i] += t.count
		total += t.count
	}
	var p point
	p.Interval.StartTime, p.Interval.EndTime = end.Add(-q.period).UTC(), end.UTC()
	if q.metric == requestCount {
		p.Value.Int64Value = strconv.FormatInt(total, 10)
		return p
	}
	d := &distribution{Count: total}
	d.BucketOptions.ExponentialBuckets = latencyBuckets
	for _, count := range byBucket {
		d.BucketCounts = append(d.BucketCounts, strconv.FormatInt(count, 10))
	}
	p.Value.DistributionValue = d
	return p
}
