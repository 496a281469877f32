package metrics

import (
	"testing"
	"time"

	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/deploy/analysis"
	"github.com/runcue/runcue/internal/google/monitoring"
)

const ms = time.Millisecond

var began = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return began.Add(time.Duration(n) * time.Second) }

// count returns a data point with one error, or with none if it has no requests.
func count(from, to int, requests int64) monitoring.Count {
	return monitoring.Count{Start: second(from), End: second(to), Requests: requests, Errors: min(requests, 1)}
}

func TestWhichPointsBelongToAStep(t *testing.T) {
	type counts = []monitoring.Count
	for name, c := range map[string]struct {
		hold                    time.Duration
		age, covered            int // in seconds
		points                  counts
		requests, errors, usual int64
	}{
		"no points":                  {time.Hour, 120, 0, nil, 0, 0, 0},
		"whole periods":              {time.Hour, 120, 120, counts{count(-60, 0, 1), count(0, 60, 10), count(60, 120, 100)}, 110, 2, 1},
		"one across the start":       {time.Hour, 90, 90, counts{count(-30, 30, 1), count(30, 90, 10)}, 10, 1, 1},
		"a long step waits for more": {time.Hour, 5, 0, counts{count(-55, 5, 10)}, 0, 0, 10},
		"a short one cannot":         {time.Second, 5, 5, counts{count(-115, -55, 1), count(-55, 5, 10)}, 10, 1, 1},
		"until it has a period":      {time.Second, 65, 65, counts{count(-55, 5, 1), count(5, 65, 10)}, 10, 1, 1},
		"a zero shows nothing":       {time.Hour, 120, 60, counts{count(0, 60, 10), count(60, 120, 0)}, 10, 1, 0},
		"long before":                {time.Hour, 60, 0, counts{count(-300, -240, 1), count(-240, -180, 10)}, 0, 0, 10},
	} {
		s := &Subject{Spec: canary.Spec{Hold: c.hold}, Revision: "new", Stable: "old", Since: began}
		a := sample{taken: second(c.age), counts: map[monitoring.Revision]counts{
			s.named("new"): c.points, {Region: "elsewhere", Name: "old"}: c.points,
		}}
		want := analysis.Step{
			Age: second(c.age).Sub(began), Covered: second(c.covered).Sub(began), PriorRequests: c.usual,
			Canary: analysis.Metrics{Requests: c.requests, Errors: c.errors},
		}
		if got := a.stepOf(s); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestPeriodsLastAMinute(t *testing.T) {
	short, long := &Subject{Spec: canary.Spec{Hold: time.Second}, Since: began}, &Subject{Spec: canary.Spec{Hold: time.Hour}, Since: began}
	for name, c := range map[string]struct {
		subjects []*Subject
		end      int
	}{
		"a long step":                       {[]*Subject{long}, 5},
		"a short one has its own period":    {[]*Subject{short}, 60},
		"a short one shares that of others": {[]*Subject{short, long}, 5},
	} {
		a := sample{taken: second(5), subjects: c.subjects}
		if q := a.query(); q.Period != time.Minute || !q.End.Equal(second(c.end)) {
			t.Errorf("%s: got periods of %v up to %v", name, q.Period, q.End)
		}
	}
}

func TestLatencyMetrics(t *testing.T) {
	type period = []monitoring.Bucket
	bucket := func(low, high time.Duration, n int64) monitoring.Bucket {
		return monitoring.Bucket{Low: low, High: high, Count: n}
	}
	for name, c := range map[string]struct {
		periods     []period
		timed, slow int64
		p99         time.Duration
	}{
		"none":             {nil, 0, 0, 0},
		"all fast":         {[]period{{bucket(0, 100*ms, 100)}}, 100, 0, 99 * ms},
		"across the limit": {[]period{{bucket(700*ms, 900*ms, 100)}}, 100, 50, 898 * ms},
		"one in a hundred": {[]period{{bucket(0, 100*ms, 99), bucket(900*ms, 1000*ms, 1)}}, 100, 1, 100 * ms},
		"beyond the last":  {[]period{{bucket(0, 100*ms, 90), bucket(time.Hour, monitoring.Unbounded, 10)}}, 100, 10, time.Hour},
		"periods are merged": {
			[]period{{bucket(900*ms, 1000*ms, 1)}, {bucket(0, 100*ms, 98), bucket(900*ms, 1000*ms, 1)}}, 100, 2, 950 * ms,
		},
	} {
		s := &Subject{Spec: canary.Spec{MaxLatency: new(800 * ms)}, Revision: "new", Since: began}
		var points []monitoring.Latency
		for i, buckets := range c.periods {
			points = append(points, monitoring.Latency{Start: second(60 * i), End: second(60 * (i + 1)), Buckets: buckets})
		}
		a := sample{taken: second(300), latencies: map[monitoring.Revision][]monitoring.Latency{s.named("new"): points}}
		if got := a.stepOf(s).Canary; got != (analysis.Metrics{Timed: c.timed, Slow: c.slow, P99: c.p99}) {
			t.Errorf("%s: got %#v, want %d timed, %d slow and a p99 of %v", name, got, c.timed, c.slow, c.p99)
		}
	}
}
