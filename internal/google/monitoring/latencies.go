package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"
)

// Unbounded is the High value of the overflow bucket.
const Unbounded = time.Duration(math.MaxInt64)

// A Latency is how long a revision's requests took in one period. Its buckets are in ascending order, and none is empty.
type Latency struct {
	Start, End time.Time
	Buckets    []Bucket
}

// A Bucket counts the requests that took at least Low, and less than High.
type Bucket struct {
	Low, High time.Duration
	Count     int64
}

// Latencies returns each revision's latencies, oldest first. A revision or a period without data is omitted.
func (c *Client) Latencies(ctx context.Context, q Query) (map[Revision][]Latency, error) {
	all, err := c.list(ctx, q, "run.googleapis.com/request_latencies")
	if err != nil {
		return nil, err
	}
	latencies := map[Revision][]Latency{}
	for _, s := range all {
		for _, p := range s.Points {
			buckets, err := p.Value.DistributionValue.buckets()
			if err != nil {
				return nil, fmt.Errorf("cannot read the latencies of %s: %w", q.Project, err)
			}
			latencies[s.revision()] = append(latencies[s.revision()], Latency{p.Interval.StartTime, p.Interval.EndTime, buckets})
		}
	}
	for _, periods := range latencies {
		slices.SortFunc(periods, func(a, b Latency) int { return a.End.Compare(b.End) })
	}
	return latencies, nil
}

// A distribution is a histogram of latencies in milliseconds. The first bucket has no lower bound, and the last has no
// upper bound. Trailing zero counts may be omitted.
type distribution struct {
	BucketCounts  []json.Number
	BucketOptions struct {
		ExponentialBuckets *struct {
			NumFiniteBuckets    int
			GrowthFactor, Scale float64
		}
		LinearBuckets *struct {
			NumFiniteBuckets int
			Width, Offset    float64
		}
		ExplicitBuckets *struct{ Bounds []float64 }
	}
}

func (d distribution) buckets() ([]Bucket, error) {
	var buckets []Bucket
	var low time.Duration
	for i, text := range d.BucketCounts {
		count, err := text.Int64()
		if err != nil {
			return nil, err
		}
		high := d.upperBound(i)
		if count > 0 {
			buckets = append(buckets, Bucket{Low: low, High: high, Count: count})
		}
		low = high
	}
	return buckets, nil
}

func (d distribution) upperBound(bucket int) time.Duration {
	exponential, linear, explicit := d.BucketOptions.ExponentialBuckets, d.BucketOptions.LinearBuckets, d.BucketOptions.ExplicitBuckets
	switch {
	case exponential != nil && bucket <= exponential.NumFiniteBuckets:
		return milliseconds(exponential.Scale * math.Pow(exponential.GrowthFactor, float64(bucket)))
	case linear != nil && bucket <= linear.NumFiniteBuckets:
		return milliseconds(linear.Offset + linear.Width*float64(bucket))
	case explicit != nil && bucket < len(explicit.Bounds):
		return milliseconds(explicit.Bounds[bucket])
	}
	return Unbounded
}

func milliseconds(n float64) time.Duration {
	nanoseconds := math.Round(n * float64(time.Millisecond))
	if nanoseconds >= float64(Unbounded) {
		return Unbounded
	}
	return time.Duration(max(nanoseconds, 0))
}
