package emulator

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	requestCount     = "run.googleapis.com/request_count"
	requestLatencies = "run.googleapis.com/request_latencies"
	startupLatencies = "run.googleapis.com/container/startup_latencies"

	projectSelector = "project"
	projectLabel    = "resource.labels.project_id"

	minPeriod  = 10 * time.Second
	maxPeriods = 100_000 // the emulator's own limit
	maxOneOf   = 100     // strings in one one_of
	maxPoints  = 100_000 // on a page
)

var (
	metricParameters = []string{
		"filter", "interval.startTime", "interval.endTime", "pageSize", "pageToken", "alt", "prettyPrint",
		"aggregation.alignmentPeriod", "aggregation.perSeriesAligner", "aggregation.crossSeriesReducer", "aggregation.groupByFields",
	}
	metricLabels = []string{
		projectLabel, "resource.labels.location", "resource.labels.service_name", "resource.labels.revision_name",
		"resource.labels.configuration_name", "metric.labels.response_code", "metric.labels.response_code_class", "metric.labels.route",
	}
)

// A metricsQuery asks for the sums of one metric, for each period and group.
type metricsQuery struct {
	metric     string
	filter     filter
	start, end time.Time
	period     time.Duration
	groupBy    []string
	pageSize   int
	pageToken  string
}

func parseMetricsQuery(parameters url.Values) (metricsQuery, error) {
	for key := range parameters {
		if !slices.Contains(metricParameters, key) {
			return metricsQuery{}, status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. Cannot bind query parameter %q.", key)
		}
	}
	size, err := strconv.Atoi(cmp.Or(parameters.Get("pageSize"), "0"))
	if err != nil || size < 0 {
		return metricsQuery{}, errInvalid("page_size", "must be a number that is not negative")
	}
	q := metricsQuery{pageSize: min(cmp.Or(size, maxPoints), maxPoints), pageToken: parameters.Get("pageToken")}
	for _, read := range []func(url.Values) error{q.readFilter, q.readWindow, q.readAggregation} {
		if err := read(parameters); err != nil {
			return metricsQuery{}, err
		}
	}
	return q, nil
}

func (q *metricsQuery) readFilter(parameters url.Values) (err error) {
	q.filter, err = parseFilter(parameters.Get("filter"))
	if err != nil {
		return err
	}
	for _, t := range q.filter {
		switch {
		case len(t.values) > maxOneOf:
			return errInvalid("filter", "one_of takes at most 100 strings")
		case t.field == "metric.type" && t.operator == "=" && !t.negated && len(t.values) == 1:
			q.metric = t.values[0]
		case t.field == "resource.type", t.field == projectSelector, slices.Contains(metricLabels, t.field):
		case strings.HasPrefix(t.field, "metric.labels."):
			return status.Errorf(codes.NotFound, "Cannot find metric(s) that match label = %q.", strings.TrimPrefix(t.field, "metric.labels."))
		default:
			return errInvalid("filter", "cannot select by "+t.field)
		}
	}
	switch q.metric {
	case requestCount, requestLatencies, startupLatencies:
		return nil
	case "":
		return errInvalid("filter", "must name a single metric type")
	}
	return status.Errorf(codes.NotFound, "Cannot find metric(s) that match type = %q.", q.metric)
}

func (q *metricsQuery) readWindow(parameters url.Values) error {
	start, startErr := time.Parse(time.RFC3339, parameters.Get("interval.startTime"))
	end, endErr := time.Parse(time.RFC3339, parameters.Get("interval.endTime"))
	seconds, inSeconds := strings.CutSuffix(parameters.Get("aggregation.alignmentPeriod"), "s")
	n, periodErr := strconv.ParseInt(seconds, 10, 32)
	q.start, q.end, q.period = start, end, time.Duration(n)*time.Second
	switch {
	case startErr != nil || endErr != nil || !start.Before(end):
		return errInvalid("interval", "needs a start time, and an end time after it, both in RFC 3339")
	case !inSeconds || periodErr != nil || q.period < minPeriod:
		return errInvalid("aggregation.alignment_period", "must be whole seconds, and at least 10s")
	case end.Sub(start)/q.period > maxPeriods:
		return errInvalid("interval", "has more periods than the emulator supports")
	}
	return nil
}

func (q *metricsQuery) readAggregation(parameters url.Values) error {
	if parameters.Get("aggregation.perSeriesAligner") != "ALIGN_DELTA" || parameters.Get("aggregation.crossSeriesReducer") != "REDUCE_SUM" {
		return status.Error(codes.Unimplemented, "The emulator implements only ALIGN_DELTA with REDUCE_SUM.")
	}
	q.groupBy = parameters["aggregation.groupByFields"]
	for _, field := range q.groupBy {
		if !slices.Contains(metricLabels, field) {
			return errInvalid("aggregation.group_by_fields", "has the unknown field "+field)
		}
	}
	return nil
}
