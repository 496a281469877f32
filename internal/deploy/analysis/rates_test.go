package analysis_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/runcue/runcue/internal/deploy/analysis"
)

var releases = flag.Int("releases", 1000, "how many releases to simulate for each case")

// Apply polls ten times during a step. With the default step duration and timeout, it polls an inconclusive step twenty more times.
const pollsInStep, pollsAfterStep = 10, 20

// A service has true error rates, and a number of requests in each step, of which the canary gets its share.
type service struct {
	canaryRate, stableRate float64
	requests               int
}

type rates struct{ failed, inconclusive float64 }

// simulate runs many releases with the given steps. It returns the percentages that failed and that were inconclusive.
func (s service) simulate(steps ...int32) rates {
	random := rand.New(rand.NewPCG(1, uint64(s.requests)))
	var r rates
	for range *releases {
		for _, percent := range steps {
			failed, passed := s.step(random, percent)
			if failed {
				r.failed += 100 / float64(*releases)
			} else if !passed {
				r.inconclusive += 100 / float64(*releases)
			}
			if !passed {
				break
			}
		}
	}
	return r
}

func (s service) step(random *rand.Rand, percent int32) (failed, passed bool) {
	spec := limits
	spec.MaxLatency, spec.MinRequests = nil, 1
	step := analysis.Step{Percent: percent}
	for poll := 1; poll <= pollsInStep+pollsAfterStep; poll++ {
		requests := int64(s.requests / pollsInStep)
		toCanary := binomial(random, requests, float64(percent)/100)
		step.Canary.Requests += toCanary
		step.Canary.Errors += binomial(random, toCanary, s.canaryRate)
		step.Stable.Requests += requests - toCanary
		step.Stable.Errors += binomial(random, requests-toCanary, s.stableRate)
		if analysis.Failure(spec, step) != "" {
			return true, false
		}
		if poll >= pollsInStep && analysis.Inconclusive(spec, step) == "" {
			return false, true
		}
	}
	return false, false
}

// binomial draws the number of successes in n trials. It is exact for small counts, and uses the normal distribution for large ones.
func binomial(random *rand.Rand, n int64, p float64) int64 {
	mean := float64(n) * p
	if variance := mean * (1 - p); variance > 30 {
		return min(max(int64(math.Round(mean+random.NormFloat64()*math.Sqrt(variance))), 0), n)
	}
	var successes int64
	for trial := 0.0; ; successes++ { // each round skips the failures up to the next success
		if trial += math.Floor(random.ExpFloat64()/-math.Log1p(-p)) + 1; trial > float64(n) {
			return successes
		}
	}
}

func TestAnEqualCanaryFailsInUnderOnePercentOfReleases(t *testing.T) {
	for _, rate := range []float64{0.001, 0.01, 0.1, 0.7} {
		for _, requests := range []int{10, 100, 1000, 10_000, 100_000} {
			r := service{rate, rate, requests}.simulate(10, 50)
			t.Logf("%g%% errors, %d requests a step: %.2f%% fail, %.1f%% are inconclusive", 100*rate, requests, r.failed, r.inconclusive)
			if r.failed >= 1 {
				t.Errorf("%g%% errors in %d requests fail in %.2f%% of releases", 100*rate, requests, r.failed)
			}
		}
	}
}

func TestAWorseCanaryFailsInOverNinetyNinePercentOfReleases(t *testing.T) {
	for _, s := range []service{{0.05, 0.001, 5000}, {1, 0.7, 5000}} {
		r := s.simulate(10)
		t.Logf("%+v: %.2f%% fail", s, r.failed)
		if r.failed <= 99 {
			t.Errorf("%+v fails in only %.2f%% of releases", s, r.failed)
		}
	}
}

func TestACanaryOverItsLimitNeverPassesOnFewRequests(t *testing.T) {
	for requests := int64(1); requests < 20; requests++ {
		for errors := int64(1); errors <= requests; errors++ {
			for _, stable := range []int64{0, 1, 9 * requests, 100_000} {
				step := analysis.Step{Percent: 10, Canary: failing(errors, requests), Stable: failing(stable/200, stable)}
				if analysis.Failure(limits, step) == "" && analysis.Inconclusive(limits, step) == "" {
					t.Errorf("%+v passes", step)
				}
			}
		}
	}
}
