// Package monitoring reads the request counts and latencies of revisions from Cloud Monitoring. Each read is a single
// query, regardless of the number of revisions. The package returns metrics and does not analyze them.
package monitoring

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/transport"
)

const (
	minPeriod = 10 * time.Second
	maxOneOf  = 100 // the maximum number of arguments to one_of
)

// ErrIncomplete is wrapped by the error returned when a response has only partial results.
var ErrIncomplete = errors.New("incomplete")

// A Client is safe for concurrent use.
type Client struct{ api *transport.Caller }

// New returns a client that shares the connection's endpoint and credentials. It sends nothing. Close it before the connection.
func New(conn *transport.Conn) *Client {
	return &Client{conn.Caller(transport.API{
		Host: "monitoring.googleapis.com",
		Role: func(transport.Request, string) string { return "roles/monitoring.viewer on the project" },
	})}
}

// Close cancels the calls in progress.
func (c *Client) Close() { c.api.Close() }

// A Revision identifies a revision by its region and short name. The name is unique within a project and region.
type Revision struct{ Region, Name string }

// A Query requests one point for each revision and period. Periods are counted back from End, so the earliest may
// begin before Start. Period is truncated to whole seconds, with a minimum of ten seconds.
type Query struct {
	Project    string
	Revisions  []Revision
	Start, End time.Time
	Period     time.Duration
}

// parameters returns the query parameters that sum a metric, grouped by revision and by the given labels.
func (q Query) parameters(metric string, labels ...string) url.Values {
	period := max(q.Period.Truncate(time.Second), minPeriod)
	periods := max((q.End.Sub(q.Start)+period-1)/period, 1)
	return url.Values{
		"filter":                         {q.filter(metric)},
		"interval.startTime":             {q.End.Add(-periods * period).UTC().Format(time.RFC3339Nano)},
		"interval.endTime":               {q.End.UTC().Format(time.RFC3339Nano)},
		"aggregation.alignmentPeriod":    {fmt.Sprintf("%ds", period/time.Second)},
		"aggregation.perSeriesAligner":   {"ALIGN_DELTA"},
		"aggregation.crossSeriesReducer": {"REDUCE_SUM"},
		"aggregation.groupByFields":      append([]string{"resource.labels.location", "resource.labels.revision_name"}, labels...),
	}
}

func (q Query) filter(metric string) string {
	// A project's metrics scope may include other projects, whose revisions can have the same names. The project selector
	// accepts an ID or a number, whereas the project_id label holds only the ID.
	filter := fmt.Sprintf(`metric.type=%q AND resource.type="cloud_run_revision" AND project=%q`, metric, q.Project)
	names := map[string]bool{}
	for _, revision := range q.Revisions {
		names[strconv.Quote(revision.Name)] = true
	}
	if len(names) > maxOneOf {
		return filter
	}
	return filter + " AND resource.labels.revision_name=one_of(" + strings.Join(slices.Sorted(maps.Keys(names)), ",") + ")"
}

type page struct {
	TimeSeries      []series
	NextPageToken   string
	ExecutionErrors []struct{ Message string }
	Unreachable     []string
}

// A series is one time series. It may continue on the next page, as another series with the same labels.
type series struct {
	Metric, Resource struct{ Labels map[string]string }
	Points           []point
}

type point struct {
	Interval struct{ StartTime, EndTime time.Time }
	Value    struct {
		Int64Value        int64 `json:",string"`
		DistributionValue distribution
	}
}

func (s series) revision() Revision {
	return Revision{Region: s.Resource.Labels["location"], Name: s.Resource.Labels["revision_name"]}
}

// gaps describes the data that the server omitted from a page.
func (p page) gaps() []string {
	var gaps []string
	for _, failure := range p.ExecutionErrors {
		gaps = append(gaps, failure.Message)
	}
	for _, place := range p.Unreachable {
		gaps = append(gaps, place+" is unreachable")
	}
	return gaps
}

// list reads all time series for the query's revisions. An incomplete response is an error, because missing data could
// make a revision look healthy.
func (c *Client) list(ctx context.Context, q Query, metric string, labels ...string) ([]series, error) {
	if len(q.Revisions) == 0 {
		return nil, nil
	}
	var all []series
	var gaps []string
	parameters := q.parameters(metric, labels...)
	r := transport.Request{
		Method: "ListTimeSeries", Resource: "projects/" + q.Project, Location: addr.Location{Project: q.Project},
		RetryBudget: transport.MaxSilence,
	}
	// Let the server choose the page size. It counts points, so the usual size would fit only a few revisions in each page.
	err := c.api.Pages(ctx, r, func(ctx context.Context, _ int, token string) (string, error) {
		if token != "" {
			parameters.Set("pageToken", token)
		}
		var p page
		if err := c.api.GetJSON(ctx, "/v3/projects/"+url.PathEscape(q.Project)+"/timeSeries?"+parameters.Encode(), &p); err != nil {
			return "", err
		}
		all = append(all, p.TimeSeries...)
		gaps = append(gaps, p.gaps()...)
		return p.NextPageToken, nil
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the metrics of %s: %w", q.Project, err)
	case len(gaps) > 0:
		return nil, fmt.Errorf("the metrics of %s are %w (%s); try again later", q.Project, ErrIncomplete, transport.OneLine(gaps[0]))
	}
	wanted := map[Revision]bool{}
	for _, revision := range q.Revisions {
		wanted[revision] = true
	}
	return slices.DeleteFunc(all, func(s series) bool { return !wanted[s.revision()] }), nil
}
