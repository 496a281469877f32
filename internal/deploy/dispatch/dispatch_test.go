package dispatch_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/dispatch"
)

// A job is work whose attempts take a second each.
type job struct {
	region    string
	quotaFrom time.Time        // it gets no quota before this
	results   []dispatch.State // of its first attempts; the next one succeeds
	pause     time.Duration    // after each of those

	failed  dispatch.Work
	starts  []time.Time
	reasons []dispatch.Reason
}

func (j *job) Open(failed dispatch.Work) dispatch.State {
	j.failed = failed
	if failed != nil {
		return dispatch.Failed
	}
	return dispatch.Ready
}

func (j *job) Quota() dispatch.Quota {
	return dispatch.Quota{Location: addr.Location{Region: j.region}}
}

func (j *job) Reserve() time.Duration         { return max(0, time.Until(j.quotaFrom)) }
func (j *job) Blocked(reason dispatch.Reason) { j.reasons = append(j.reasons, reason) }

func (j *job) Attempt(context.Context, func()) (dispatch.State, time.Duration) {
	attempt := len(j.starts)
	j.starts = append(j.starts, time.Now())
	time.Sleep(time.Second)
	if attempt < len(j.results) {
		return j.results[attempt], j.pause
	}
	return dispatch.Succeeded, 0
}

func node(work dispatch.Work, after ...*dispatch.Node) *dispatch.Node {
	return &dispatch.Node{Work: work, After: after, Cost: 1}
}

func TestWorkIsToldWhatBlocksItAndWaitsWithoutASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		first := &job{}
		throttled := &job{region: "busy", quotaFrom: start.Add(time.Minute)}
		retried := &job{results: []dispatch.State{dispatch.Ready}, pause: 10 * time.Second}
		dependant := &job{}
		head := node(first)
		dispatch.Run(t.Context(), []*dispatch.Node{node(throttled), node(retried), head, node(dependant, head)}, 1)

		for name, want := range map[string]struct {
			job       *job
			lastStart time.Duration
			reasons   []dispatch.Reason
		}{
			"first":     {first, 0, nil},
			"retried":   {retried, 12 * time.Second, []dispatch.Reason{dispatch.OnSlot, dispatch.OnPause}},
			"dependant": {dependant, 2 * time.Second, []dispatch.Reason{dispatch.OnDependency, dispatch.OnSlot}},
			"throttled": {throttled, time.Minute, []dispatch.Reason{dispatch.OnSlot, dispatch.OnQuota}},
		} {
			lastStart := want.job.starts[len(want.job.starts)-1].Sub(start)
			if lastStart != want.lastStart || !slices.Equal(want.job.reasons, want.reasons) {
				t.Errorf("%s last started after %v, and was blocked by %v", name, lastStart, want.job.reasons)
			}
		}
	})
}

func TestDependentsReceiveTheOriginalFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken, last, other := &job{results: []dispatch.State{dispatch.Failed}}, &job{}, &job{}
		head := node(broken)
		barrier := node(nil, head)
		middle := node(&job{}, barrier)
		dispatch.Run(t.Context(), []*dispatch.Node{head, barrier, middle, node(last, middle), node(other)}, 1)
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
		for after, want := range map[time.Duration]dispatch.Work{time.Second / 2: quick, 2 * time.Second: slow} {
			time.AfterFunc(after, func() {
				if got := last.Dependencies(); !slices.Equal(got, []dispatch.Work{want}) {
					t.Errorf("after %v it waits for %v", after, got)
				}
			})
		}
		dispatch.Run(t.Context(), []*dispatch.Node{far, near, entry, exit, last}, 2)
	})
}

func TestNothingStartsAfterAnInterruption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		running, queued := &job{}, &job{}
		start := time.Now()
		dispatch.Run(ctx, []*dispatch.Node{node(running), node(queued)}, 1)
		if took := time.Since(start); took != time.Second || len(queued.starts) != 0 {
			t.Errorf("took %v, and the queued work started at %v", took, queued.starts)
		}
	})
}
