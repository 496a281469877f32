// Package metrics reads canary metrics from Cloud Monitoring.
// All watched canaries in a project share one query per metric, so the number of queries does not grow with the fleet.
package metrics

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/deploy/analysis"
	"github.com/runcue/runcue/internal/google/monitoring"
)

// A Subject identifies the canary step to read metrics for.
type Subject struct {
	addr.Location
	Spec             canary.Spec
	Revision, Stable string
	Percent          int32
	Since            time.Time
}

// A Reader reads the metrics of canaries. It is safe for concurrent use.
type Reader struct {
	client *monitoring.Client

	mu       sync.Mutex
	projects map[string]*project
}

// A project holds the subjects that share queries. Its fields are guarded by Reader.mu.
type project struct {
	subjects []*Subject
	latest   *sample
}

// A sample is the result of one round of queries. The fields after done may be read only after done is closed.
type sample struct {
	taken    time.Time
	subjects []*Subject
	done     chan struct{}

	counts    map[monitoring.Revision][]monitoring.Count
	latencies map[monitoring.Revision][]monitoring.Latency
	err       error
}

// NewReader returns a Reader with no watched subjects.
func NewReader(client *monitoring.Client) *Reader {
	return &Reader{client: client, projects: map[string]*project{}}
}

// Watch includes the subject in its project's shared queries until stop is called.
func (m *Reader) Watch(s *Subject) (stop func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.projects[s.Project] == nil {
		m.projects[s.Project] = &project{}
	}
	p := m.projects[s.Project]
	p.subjects = append(p.subjects, s)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		p.subjects = slices.DeleteFunc(p.subjects, func(other *Subject) bool { return other == s })
	}
}

// Read returns the metrics of a watched subject, from a shared query that is at most maxAge old.
// During the first minute of a short step, they may include requests from before the step.
func (m *Reader) Read(ctx context.Context, s *Subject, maxAge time.Duration) (analysis.Step, error) {
	latest := m.sampleFor(ctx, s, maxAge)
	select {
	case <-latest.done:
		return latest.stepOf(s), latest.err
	case <-ctx.Done():
		return analysis.Step{}, context.Cause(ctx)
	}
}

// ReadAlone is like Read, but sends a separate query that excludes requests from before the step. The subject need not be watched.
func (m *Reader) ReadAlone(ctx context.Context, s *Subject) (analysis.Step, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	own := &sample{taken: time.Now(), subjects: []*Subject{s}}
	err := own.fetch(ctx, m.client)
	return own.stepOf(s), err
}

// queryTimeout limits a round of queries. A shared round cannot use the context of the caller that started
// it, because other callers may still be waiting after that caller has returned.
const queryTimeout = 30 * time.Second

// sampleFor returns the project's latest sample. It starts a new one if the latest is too old or does not include s.
func (m *Reader) sampleFor(ctx context.Context, s *Subject, maxAge time.Duration) *sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.projects[s.Project]
	if p.latest != nil && time.Since(p.latest.taken) <= maxAge && slices.Contains(p.latest.subjects, s) {
		return p.latest
	}
	fresh := &sample{taken: time.Now(), subjects: slices.Clone(p.subjects), done: make(chan struct{})}
	p.latest = fresh
	go func() {
		defer close(fresh.done)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
		defer cancel()
		fresh.err = fresh.fetch(ctx, m.client)
	}()
	return fresh
}

func (a *sample) fetch(ctx context.Context, client *monitoring.Client) error {
	q := a.query()
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		a.counts, err = client.Counts(ctx, q)
		return err
	})
	if slices.ContainsFunc(a.subjects, func(s *Subject) bool { return s.Spec.MaxLatency != nil }) {
		g.Go(func() (err error) {
			a.latencies, err = client.Latencies(ctx, q)
			return err
		})
	}
	return g.Wait()
}

// query returns a query that covers each subject's step. It starts a little earlier, to show how busy the service was before the step.
func (a *sample) query() monitoring.Query {
	q := monitoring.Query{Project: a.subjects[0].Project, Start: a.taken, End: a.taken, Period: period}
	for _, s := range a.subjects {
		q.Revisions = append(q.Revisions, s.named(s.Revision), s.named(s.Stable))
		if start := s.Since.Add(-canary.MetricsLag); start.Before(q.Start) {
			q.Start = start
		}
	}
	if s := a.subjects[0]; len(a.subjects) == 1 && s.isYoung(a.taken) {
		q.End = s.Since.Add(period) // periods are aligned to the end, so this aligns one with the step's start
	}
	return q
}

// period is the shortest alignment period that Cloud Monitoring documents.
const period = time.Minute

// isYoung reports whether the step is still in its first period at the given time, and is too short to wait for a full period of data.
func (s *Subject) isYoung(at time.Time) bool {
	return s.Spec.Hold < canary.MetricsLag && at.Sub(s.Since) < period
}

func (s *Subject) named(revision string) monitoring.Revision {
	return monitoring.Revision{Region: s.Region, Name: revision}
}
