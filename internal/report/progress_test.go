package report

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// A screen is a writer that the test can read while the progress writes.
type screen struct {
	sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.Lock()
	defer s.Unlock()
	return s.text.Write(p)
}

func waitFor(steps ...*plan.Step) apply.Wait {
	return apply.Wait{Reason: dispatch.OnDependency, Dependencies: func() []*plan.Step { return steps }}
}

// watch returns the progress output for a thousand services, where one finishes and the next takes a long time.
func watch(t *testing.T, style Style) (shown string) {
	synctest.Test(t, func(*testing.T) {
		p, _ := creating(1000, "")
		var s screen
		v := NewProgress(&s, p, style)
		for i, step := range p.Steps[1:] {
			v.Waiting(step, waitFor(p.Steps[i]))
		}
		v.Started(p.Steps[0])
		v.Finished(apply.Result{Step: p.Steps[0], Outcome: apply.Done, Took: time.Second})
		v.Started(p.Steps[1])
		time.Sleep(heartbeat + time.Millisecond)
		v.Stop()
		shown = strings.ReplaceAll(s.text.String(), "service-with-a-rather-long-key-", "#")
	})
	return shown
}

func TestProgressInCI(t *testing.T) {
	const want = `#0000: creating
#0000: done in 1.0s
#0001: creating
still applying: 1/1000 finished, 30.0s; rolling out: #0001 (30.0s)
`
	if got := watch(t, Style{}); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestProgressOnATerminal(t *testing.T) {
	const erase = "\x1b[8A\r\x1b[J"
	const want = `
[........................] 1/1000 finished, 30.0s
  service-wit...-long-key-0001  creating for 30.0s
  service-wit...-long-key-0002  waits for service-wit...-long-key-0001
  service-wit...-long-key-0003  waits for service-wit...-long-key-0002
  service-wit...-long-key-0004  waits for service-wit...-long-key-0003
  service-wit...-long-key-0005  waits for service-wit...-long-key-0004
  ... and 994 more waiting for other services
`
	frames := strings.Split(watch(t, Style{Terminal: true, Width: 80}), erase)
	if last := len(frames) - 1; last < 1 || frames[last] != "" || frames[last-1] != want {
		t.Errorf("the last frames are %q", frames[max(0, last-1):])
	}
}

func TestAThrottledStepIsNotShownAsRollingOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := creating(1, "")
		var s screen
		v, step := NewProgress(&s, p, Style{Terminal: true}), p.Steps[0]
		v.Started(step)
		v.Waiting(step, apply.Wait{Reason: dispatch.OnQuota})
		time.Sleep(redraw + time.Millisecond)
		v.Stop()
		got := s.text.String()
		if strings.Contains(got, "creating") || !strings.Contains(got, "  1 waiting for the quota of "+step.ID.Region+"\n") {
			t.Errorf("got:\n%s", got)
		}
	})
}

// After a move between regions, the new service and the deletion of the old one have one key.
func TestStepsThatShareAKeyAreShownApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		create, caller := stepOf("api", plan.Create), stepOf("web", plan.Update)
		deletion := stepOf("api", plan.Delete)
		var s screen
		v := NewProgress(&s, &plan.Plan{Steps: []*plan.Step{create, caller, deletion}}, Style{Terminal: true})
		v.Waiting(caller, waitFor(create))
		v.Started(create)
		time.Sleep(redraw + time.Millisecond)
		v.Stop()
		const want = "  api  creating for 0.2s\n  web  waits for api\n  1 waiting for a turn\n"
		if got := s.text.String(); !strings.Contains(got, want) {
			t.Errorf("got:\n%s", got)
		}
	})
}

func stepOf(key string, action plan.Action) *plan.Step {
	return &plan.Step{Key: key, Action: action, Live: kind.Service.Absent()}
}
