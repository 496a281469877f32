package canaries_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/deploy/canaries"
)

func outcome(err error) string {
	_, inconclusive := errors.AsType[canaries.InconclusiveError](err)
	switch {
	case err == nil:
		return "moves on"
	case errors.Is(err, context.DeadlineExceeded):
		return "waits"
	case inconclusive:
		return "keeps its traffic"
	}
	return "goes back"
}

func TestAMemberWaitsForItsCycle(t *testing.T) {
	failed, inconclusive := errors.New("too many errors"), canaries.InconclusiveError("too few requests")
	for name, test := range map[string]struct {
		percent int32
		others  func(*canaries.Group)
		want    string
	}{
		"one is behind":           {50, func(g *canaries.Group) { g.Pass("b", 50); g.Pass("c", 10) }, "waits"},
		"all have got as far":     {50, func(g *canaries.Group) { g.Pass("b", 50); g.Pass("c", 100) }, "moves on"},
		"one fails":               {50, func(g *canaries.Group) { g.Stop("b", failed) }, "goes back"},
		"one is inconclusive":     {50, func(g *canaries.Group) { g.Stop("b", inconclusive) }, "keeps its traffic"},
		"one fails after passing": {100, func(g *canaries.Group) { g.Pass("b", 100); g.Pass("c", 100); g.Stop("b", failed) }, "moves on"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				g, result := canaries.NewGroup("a", "b", "c"), make(chan error)
				go func() { result <- g.Await(ctx, "a", test.percent, func() {}) }()
				synctest.Wait()
				test.others(g)
				if got := outcome(<-result); got != test.want {
					t.Errorf("it %s, want: %s", got, test.want)
				}
			})
		})
	}
}

func TestAFailureOnTheCycleEndsAStepEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := canaries.NewGroup("a", "b"), time.Now()
		time.AfterFunc(90*time.Second, func() { g.Stop("b", errors.New("too many errors")) })
		first, second := g.Sleep(t.Context(), time.Minute), g.Sleep(t.Context(), time.Minute)
		if took := time.Since(start); first != nil || outcome(second) != "goes back" || took != 90*time.Second {
			t.Errorf("two steps ended with %v and %v, after %v", first, second, took)
		}
	})
}
