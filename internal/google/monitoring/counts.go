package monitoring

import (
	"context"
	"slices"
	"time"
)

// A Count holds the number of requests that a revision served in one period. Errors counts those with a 5xx status.
type Count struct {
	Start, End       time.Time
	Requests, Errors int64
}

// Counts returns each revision's counts, oldest first. A revision or a period without data is omitted.
func (c *Client) Counts(ctx context.Context, q Query) (map[Revision][]Count, error) {
	all, err := c.list(ctx, q, "run.googleapis.com/request_count", "metric.labels.response_code_class")
	if err != nil {
		return nil, err
	}
	counts := map[Revision][]Count{}
	for _, s := range all {
		for _, p := range s.Points {
			count := Count{Start: p.Interval.StartTime, End: p.Interval.EndTime, Requests: p.Value.Int64Value}
			if s.Metric.Labels["response_code_class"] == "5xx" {
				count.Errors = count.Requests
			}
			counts[s.revision()] = append(counts[s.revision()], count)
		}
	}
	for revision, byClass := range counts {
		counts[revision] = sumPeriods(byClass)
	}
	return counts, nil
}

// sumPeriods sorts the counts, and adds up those of the same period.
func sumPeriods(counts []Count) []Count {
	slices.SortFunc(counts, func(a, b Count) int { return a.End.Compare(b.End) })
	var sums []Count
	for _, count := range counts {
		last := len(sums) - 1
		if last < 0 || !sums[last].End.Equal(count.End) {
			sums = append(sums, count)
			continue
		}
		sums[last].Requests += count.Requests
		sums[last].Errors += count.Errors
	}
	return sums
}
