package metrics

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/deploy/analysis"
	"github.com/runcue/runcue/internal/google/monitoring"
)

// stepOf adds up the points of a subject's two revisions.
func (a *sample) stepOf(s *Subject) analysis.Step {
	step := analysis.Step{Percent: s.Percent, Age: a.taken.Sub(s.Since), Canary: a.metricsOf(s, s.Revision), Stable: a.metricsOf(s, s.Stable)}
	for _, c := range slices.Concat(a.counts[s.named(s.Revision)], a.counts[s.named(s.Stable)]) {
		switch {
		case c.Requests == 0:
		case a.isDuring(s, c.Start, c.End):
			step.Covered = max(step.Covered, c.End.Sub(s.Since))
		case c.End.After(s.Since.Add(-canary.MetricsLag)):
			step.PriorRequests += c.Requests
		}
	}
	return step
}

// isDuring reports whether a data point belongs to the subject's step.
// A point that starts before the step includes earlier requests, so it counts only if there is no time to wait for the next point.
func (a *sample) isDuring(s *Subject, start, end time.Time) bool {
	return !start.Before(s.Since) || end.After(s.Since) && s.isYoung(a.taken)
}

func (a *sample) metricsOf(s *Subject, revision string) analysis.Metrics {
	var f analysis.Metrics
	for _, c := range a.counts[s.named(revision)] {
		if a.isDuring(s, c.Start, c.End) {
			f.Requests += c.Requests
			f.Errors += c.Errors
		}
	}
	if s.Spec.MaxLatency == nil {
		return f
	}
	var h histogram
	for _, l := range a.latencies[s.named(revision)] {
		if a.isDuring(s, l.Start, l.End) {
			h = h.with(l.Buckets)
		}
	}
	f.Timed, f.Slow, f.P99 = h.total(), h.above(*s.Spec.MaxLatency), h.percentile(99)
	return f
}

// A histogram holds latency buckets, fastest first. Latencies are assumed to be evenly distributed within a bucket.
type histogram []monitoring.Bucket

func (h histogram) with(buckets []monitoring.Bucket) histogram {
	for _, b := range buckets {
		i, found := slices.BinarySearchFunc(h, b, func(x, y monitoring.Bucket) int { return cmp.Compare(x.Low, y.Low) })
		if found {
			h[i].Count += b.Count
		} else {
			h = slices.Insert(h, i, b)
		}
	}
	return h
}

func (h histogram) total() (n int64) {
	for _, b := range h {
		n += b.Count
	}
	return n
}

func (h histogram) above(limit time.Duration) int64 {
	var n float64
	for _, b := range h {
		switch {
		case b.Low >= limit:
			n += float64(b.Count)
		case b.High > limit:
			n += float64(b.Count) * float64(b.High-limit) / float64(b.High-b.Low)
		}
	}
	return int64(math.Round(n))
}

func (h histogram) percentile(p float64) time.Duration {
	rank := float64(h.total()) * p / 100
	for _, b := range h {
		if b.High == monitoring.Unbounded {
			return b.Low
		}
		if rank <= float64(b.Count) {
			return b.Low + time.Duration(float64(b.High-b.Low)*rank/float64(b.Count))
		}
		rank -= float64(b.Count)
	}
	return 0
}
