package schedule_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/schedule"
)

// A job is work whose attempts take a second each.
type job struct {
	region    string
	quotaFrom time.Time        // it gets no quota before this
	results   []schedule.State // of its first attempts; the next one succeeds
	pause     time.Duration    // after each of those

	failed  schedule.Work
	starts  []time.Time
	reasons []schedule.Reason
}

func (j *job) Open(failed schedule.Work) schedule.State {
	j.failed = failed
	if failed != nil {
		return schedule.Failed
	}
	return schedule.Ready
}

func (j *job) Quota() schedule.Quota {
	return schedule.Quota{Location: addr.Location{Region: j.region}}
}

func (j *job) Reserve() time.Duration         { return max(0, time.Until(j.quotaFrom)) }
func (j *job) Blocked(reason schedule.Reason) { j.reasons = append(j.reasons, reason) }

func (j *job) Attempt(context.Context, func()) (schedule.State, time.Duration) {
	attempt := len(j.starts)
	j.starts = append(j.starts, time.Now())
	time.Sleep(time.Second)
	if attempt < len(j.results) {
		return j.results[attempt], j.pause
	}
	return schedule.Succeeded, 0
}

func node(work schedule.Work, after ...*schedule.Node) *schedule.Node {
	return &schedule.Node{Work: work, After: after, Cost: 1}
}

func TestWorkIsToldWhatBlocksItAndWaitsWithoutASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		first := &job{}
		throttled := &job{region: "busy", quotaFrom: start.Add(time.Minute)}
		retried := &job{results: []schedule.State{schedule.Ready}, pause: 10 * time.Second}
		dependant := &job{}
		head := node(first)
		schedule.Run(t.Context(), []*schedule.Node{node(throttled), node(retried), head, node(dependant, head)}, 1)

		for name, want := range map[string]struct {
			job       *job
			lastStart time.Duration
			reasons   []schedule.Reason
		}{
			"first":     {first, 0, nil},
			"retried":   {retried, 12 * time.Second, []schedule.Reason{schedule.OnSlot, schedule.OnPause}},
			"dependant": {dependant, 2 * time.Second, []schedule.Reason{schedule.OnDependency, schedule.OnSlot}},
			"throttled": {throttled, time.Minute, []schedule.Reason{schedule.OnSlot, schedule.OnQuota}},
		} {
			lastStart := want.job.starts[len(want.job.starts)-1].Sub(start)
			if lastStart != want.lastStart || !slices.Equal(want.job.reasons, want.reasons) {
				t.Errorf("%s last started after %v, and was blocked by %v", name, lastStart, want.job.reasons)
			}
		}
	})
}

func TestAFailureIsPassedOnFromWhereItBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken, last, other := &job{results: []schedule.State{schedule.Failed}}, &job{}, &job{}
		head := node(broken)
		junction := node(nil, head)
		middle := node(&job{}, junction)
		schedule.Run(t.Context(), []*schedule.Node{head, junction, middle, node(last, middle), node(other)}, 1)
		if last.failed != broken || len(last.starts) != 0 || len(other.starts) != 1 {
			t.Errorf("the dependant is %+v, and the other %+v", last, other)
		}
	})
}

func TestDependenciesAreTheNearestWorkThatHasNotEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick, slow := &job{}, &job{quotaFrom: time.Now().Add(time.Minute), region: "busy"}
		far, near := node(slow), node(quick)
		entry := node(nil, far)
		exit := node(nil, entry, near)
		last := node(&job{}, exit)
		for after, want := range map[time.Duration]schedule.Work{time.Second / 2: quick, 2 * time.Second: slow} {
			time.AfterFunc(after, func() {
				if got := last.Dependencies(); !slices.Equal(got, []schedule.Work{want}) {
					t.Errorf("after %v it waits for %v", after, got)
				}
			})
		}
		schedule.Run(t.Context(), []*schedule.Node{far, near, entry, exit, last}, 2)
	})
}

func TestNothingStartsAfterAnInterruption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		running, queued := &job{}, &job{}
		start := time.Now()
		schedule.Run(ctx, []*schedule.Node{node(running), node(queued)}, 1)
		if took := time.Since(start); took != time.Second || len(queued.starts) != 0 {
			t.Errorf("took %v, and the queued work started at %v", took, queued.starts)
		}
	})
}
