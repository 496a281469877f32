package transport

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func mustAwait(t *testing.T, q *quota) *Permit {
	t.Helper()
	permit, err := q.await(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return permit
}

func TestWhenAQuotaLetsCallsStart(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	for _, test := range []struct {
		name    string
		rate    int
		latency time.Duration
		refused int // the number of initial calls that get a 429
		starts  []time.Duration
	}{
		{name: "no limit", starts: []time.Duration{0, 0, 0, 0}},
		{name: "the rate at once, and again after a window", rate: 2, starts: []time.Duration{0, 0, 60 * s, 60 * s, 120 * s}},
		{name: "the window starts at the answer", rate: 1, latency: 5 * s, starts: []time.Duration{0, 65 * s, 130 * s}},
		{name: "a refused call does not count", rate: 1, refused: 1, starts: []time.Duration{0, 0, 60 * s}},
		{name: "refusals widen the gap", refused: 5, starts: []time.Duration{0, 0, 20 * ms, 60 * ms, 140 * ms}},
		{name: "answers close it again", refused: 2, starts: []time.Duration{0, 0, 20 * ms, 60 * ms, 80 * ms, 80 * ms}},
	} {
		synctest.Test(t, func(t *testing.T) {
			q, begin := &quota{rate: test.rate}, time.Now()
			var starts []time.Duration
			for i := range test.starts {
				permit := mustAwait(t, q)
				starts = append(starts, time.Since(begin))
				time.Sleep(test.latency)
				permit.spend(i < test.refused)
			}
			if !slices.Equal(starts, test.starts) {
				t.Errorf("%s: calls start at %v, want %v", test.name, starts, test.starts)
			}
		})
	}
}

func TestWhenAQuotaGivesUp(t *testing.T) {
	for _, test := range []struct {
		name     string
		every    time.Duration
		answered int // the number of the only call that is not throttled, or 0
		givesUp  int // the number of the call at which the quota gives up, or 0
	}{
		{name: "refused for five minutes", every: time.Minute, givesUp: 7},
		{name: "an answer starts the time anew", every: time.Minute, answered: 4, givesUp: 11},
		{name: "refusals that are far apart", every: 2 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			q, gaveUp := &quota{}, 0
			for call := 1; call <= 20 && gaveUp == 0; call++ {
				if mustAwait(t, q).spend(call != test.answered) {
					gaveUp = call
				}
				time.Sleep(test.every)
			}
			if gaveUp != test.givesUp {
				t.Errorf("%s: gave up at call %d, want %d", test.name, gaveUp, test.givesUp)
			}
		})
	}
}

func TestAPermitComesBackOnlyIfUnused(t *testing.T) {
	for _, test := range []struct {
		name string
		use  func(*Permit)
		free int
	}{
		{"held", func(*Permit) {}, 1},
		{"returned", (*Permit).Return, 2},
		{"returned twice", func(p *Permit) { p.Return(); p.Return() }, 2},
		{"returned after use", func(p *Permit) { p.spend(false); p.Return() }, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			q := &quota{rate: 2}
			test.use(mustAwait(t, q))
			free := 0
			for q.delay(free) == 0 {
				free++
			}
			if free != test.free {
				t.Errorf("%s: %d permits are free, want %d", test.name, free, test.free)
			}
		})
	}
}
