// Package analysis decides whether a canary step passes, by comparing the metrics of the canary and the stable revision.
// It does no I/O.
package analysis

import (
	"fmt"
	"math"
	"time"

	"github.com/runcue/runcue/internal/api/canary"
)

const (
	// worseErrors is the factor by which a canary's error rate must exceed the stable revision's for the canary to fail.
	// An outage that affects both revisions therefore does not fail the canary.
	worseErrors = 1.25
	// significance is the p-value below which a canary fails. It is small because each step is tested again at every poll.
	significance = 0.0001
	// inconclusiveSignificance is the p-value below which a canary that is over its error limit is inconclusive instead of passing.
	inconclusiveSignificance = 0.05
	// To fail on latency, a canary must be worseLatency times as slow as the stable revision.
	// It must also have at least slowRequests requests over the limit.
	worseLatency, slowRequests = 1.5, 5
	// minCoverage is how much of a step the metrics of a busy service must cover. For a short step, half of its duration is enough.
	minCoverage = 2 * time.Minute
	// minSample is the smallest request count that gives a meaningful rate.
	// If this many requests are expected, seeing none cannot be chance.
	minSample = 20
)

// Metrics are the measurements of one revision during one step.
type Metrics struct {
	Requests, Errors int64
	// Timed is the number of requests with a known latency. Slow is the number of those that exceeded the latency limit.
	Timed, Slow int64
	P99         time.Duration
}

// ErrorPercent returns the percentage of requests that failed, or 0 if there were no requests.
func (f Metrics) ErrorPercent() float64 { return 100 * float64(f.Errors) / float64(max(1, f.Requests)) }

func (f Metrics) String() string {
	text := fmt.Sprintf("%d requests, %.3g%% errors", f.Requests, f.ErrorPercent())
	if f.Timed > 0 {
		text += fmt.Sprintf(", p99 %v", f.P99.Round(time.Millisecond))
	}
	return text
}

// A Step holds the metrics of a canary at one traffic percentage.
type Step struct {
	Percent int32
	// Age is how long the canary has served that percentage.
	Age time.Duration
	// Covered is how much of the step the metrics cover.
	// It extends to the end of the last period in which either revision had a request.
	Covered        time.Duration
	Canary, Stable Metrics
	// PriorRequests is the number of requests that the service received during the canary.MetricsLag before the step.
	PriorRequests int64
}

// Failure returns a message that names the limit that the canary has exceeded, or "" if the canary has not failed.
func Failure(spec canary.Spec, s Step) string {
	c, stable := s.Canary, s.Stable
	if isOverErrorLimit(spec, c) && c.isWorseThan(stable, significance) {
		return fmt.Sprintf("errors are over maxErrorPercent %g", *spec.MaxErrorPercent)
	}
	if isOverLatencyLimit(spec, c) && c.Slow >= slowRequests && c.P99 > time.Duration(worseLatency*float64(stable.P99)) {
		return fmt.Sprintf("latency is over maxLatency %v", *spec.MaxLatency)
	}
	return ""
}

func isOverErrorLimit(spec canary.Spec, f Metrics) bool {
	return spec.MaxErrorPercent != nil && f.ErrorPercent() > *spec.MaxErrorPercent
}

func isOverLatencyLimit(spec canary.Spec, f Metrics) bool {
	return spec.MaxLatency != nil && f.P99 > *spec.MaxLatency
}

// isWorseThan reports whether f has a clearly higher error rate than other, at the given significance level.
func (f Metrics) isWorseThan(other Metrics, level float64) bool {
	if other.Requests == 0 { // there is no sign of a shared outage, so assume an error-free baseline
		other.Requests = f.Requests
	}
	// An error rate near 100% cannot grow by the factor worseErrors, so a drop in the success rate by that factor counts too.
	rate, otherRate := f.ErrorPercent(), other.ErrorPercent()
	isHigher := rate >= worseErrors*otherRate || 100-otherRate >= worseErrors*(100-rate)
	return rate > otherRate && isHigher && fisher(f, other) < level
}

// fisher computes the one-sided Fisher's exact test. It returns the probability that a has at least a.Errors
// errors, if the errors of both revisions were distributed randomly over all their requests.
func fisher(a, b Metrics) float64 {
	errors, requests := a.Errors+b.Errors, a.Requests+b.Requests
	var p float64
	for k := a.Errors; k <= min(errors, a.Requests); k++ {
		term := math.Exp(logChoose(errors, k) + logChoose(requests-errors, a.Requests-k) - logChoose(requests, a.Requests))
		if p += term; term <= p*1e-9 { // above the expected count, the terms only shrink
			break
		}
	}
	return p
}

func logChoose(n, k int64) float64 {
	logFactorial := func(n int64) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// Inconclusive returns why the metrics are not sufficient to pass the step, or "" if they are.
func Inconclusive(spec canary.Spec, s Step) string {
	share := float64(s.Percent) / 100
	wasBusy := float64(s.PriorRequests)*share >= minSample
	overErrors := isOverErrorLimit(spec, s.Canary)
	switch {
	case s.Canary.Requests == 0 && float64(s.Stable.Requests)*share/(1-share) >= minSample:
		return fmt.Sprintf("the metrics show no request for it, but %d for the stable revision", s.Stable.Requests)
	case wasBusy && s.Covered < min(spec.Hold/2, minCoverage) && s.Age < spec.Hold+canary.MetricsLag:
		return fmt.Sprintf("the metrics are late: they show %d requests before the step, and few or none since", s.PriorRequests)
	case s.Canary.Requests == 0 && spec.MinRequests == 1:
		return "it has had no requests; send it some, declare a check, or declare minRequests: 0"
	case s.Canary.Requests < int64(spec.MinRequests):
		return fmt.Sprintf("it has had %d requests, and minRequests is %d", s.Canary.Requests, spec.MinRequests)
	case spec.MaxLatency != nil && s.Canary.Timed == 0 && s.Canary.Requests >= minSample:
		return fmt.Sprintf("the metrics show %d requests for it, but no latency", s.Canary.Requests)
	case (overErrors || isOverLatencyLimit(spec, s.Canary)) && s.Canary.Requests < minSample,
		overErrors && (s.Stable.Requests < minSample || s.Canary.isWorseThan(s.Stable, inconclusiveSignificance)):
		return fmt.Sprintf("it is over its limit, but there are too few requests to be sure: it has %v, and the stable revision has %v",
			s.Canary, s.Stable)
	}
	return ""
}
