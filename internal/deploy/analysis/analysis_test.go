package analysis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/deploy/analysis"
)

const ms = time.Millisecond

var limits = canary.Spec{Hold: 5 * time.Minute, MaxErrorPercent: new(1.0), MaxLatency: new(800 * ms)}

func failing(errors, requests int64) analysis.Metrics {
	return analysis.Metrics{Requests: requests, Errors: errors, Timed: requests}
}

func taking(p99 time.Duration, slow int64) analysis.Metrics {
	return analysis.Metrics{Requests: 1000, Timed: 1000, Slow: slow, P99: p99}
}

// wantReason checks that got contains part, or is empty if part is.
func wantReason(t *testing.T, name, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) || part == "" && got != "" {
		t.Errorf("%s: got %q, want %q", name, got, part)
	}
}

func TestFailure(t *testing.T) {
	for name, c := range map[string]struct {
		spec           canary.Spec
		canary, stable analysis.Metrics
		want           string
	}{
		"no requests":              {limits, failing(0, 0), failing(0, 0), ""},
		"errors at the limit":      {limits, failing(10, 1000), failing(0, 9000), ""},
		"errors over the limit":    {limits, failing(11, 1000), failing(0, 9000), "errors are over maxErrorPercent 1"},
		"four errors":              {limits, failing(4, 4), failing(0, 36), "errors"},
		"one error":                {limits, failing(1, 4), failing(0, 36), ""},
		"no stable requests":       {limits, failing(8, 8), failing(0, 0), "errors"},
		"a limit of none":          {canary.Spec{MaxErrorPercent: new(0.0)}, failing(5, 1e6), failing(0, 9e6), "errors"},
		"no limit":                 {canary.Spec{MaxErrorPercent: new(100.0)}, failing(1000, 1000), failing(0, 9000), ""},
		"an outage of both":        {limits, failing(1000, 1000), failing(9000, 9000), ""},
		"bad luck in an outage":    {limits, failing(7, 20), failing(36, 180), ""},
		"a little worse":           {limits, failing(2400, 10000), failing(18000, 90000), ""},
		"worse than an outage":     {limits, failing(2500, 10000), failing(18000, 90000), "errors"},
		"all beside 70%":           {limits, failing(500, 500), failing(3150, 4500), "errors"},
		"all beside 90%":           {limits, failing(500, 500), failing(4050, 4500), "errors"},
		"errors without a limit":   {canary.Spec{MinRequests: 1}, failing(1000, 1000), failing(0, 9000), ""},
		"latency at the limit":     {limits, taking(800*ms, 10), taking(50*ms, 0), ""},
		"latency over the limit":   {limits, taking(801*ms, 11), taking(50*ms, 0), "latency is over maxLatency 800ms"},
		"a few cold starts":        {limits, taking(9000*ms, 4), taking(50*ms, 0), ""},
		"both slow":                {limits, taking(3000*ms, 1000), taking(2000*ms, 1000), ""},
		"slower than a slow other": {limits, taking(3001*ms, 1000), taking(2000*ms, 1000), "latency"},
	} {
		wantReason(t, name, analysis.Failure(c.spec, analysis.Step{Percent: 10, Canary: c.canary, Stable: c.stable}), c.want)
	}
}

func TestInconclusive(t *testing.T) {
	const minute = time.Minute
	hundred, short := canary.Spec{MinRequests: 100}, canary.Spec{Hold: minute}
	for name, c := range map[string]struct {
		spec canary.Spec
		step analysis.Step
		want string
	}{
		"a quiet service":        {limits, analysis.Step{Age: 5 * minute, PriorRequests: 199}, ""},
		"too few requests":       {hundred, analysis.Step{Canary: failing(0, 99)}, "it has had 99 requests, and minRequests is 100"},
		"just enough":            {hundred, analysis.Step{Canary: failing(0, 100)}, ""},
		"none by chance":         {limits, analysis.Step{Stable: failing(0, 179)}, ""},
		"none where 20 are due":  {limits, analysis.Step{Stable: failing(0, 180)}, "no request for it, but 180"},
		"nothing shown yet":      {limits, analysis.Step{Age: 5 * minute, PriorRequests: 200}, "late"},
		"a sliver shown":         {limits, analysis.Step{Age: 5 * minute, PriorRequests: 200, Covered: minute, Canary: failing(2, 10)}, "late"},
		"two minutes shown":      {limits, analysis.Step{Age: 5 * minute, PriorRequests: 200, Covered: 2 * minute, Canary: failing(0, 10)}, ""},
		"half of a short hold":   {short, analysis.Step{Age: minute, PriorRequests: 200, Covered: minute / 2, Canary: failing(0, 10)}, ""},
		"silent past any lag":    {limits, analysis.Step{Age: 9 * minute, PriorRequests: 200}, ""},
		"no evidence":            {canary.Spec{MinRequests: 1}, analysis.Step{}, "it has had no requests"},
		"over with few requests": {limits, analysis.Step{Canary: failing(1, 19), Stable: failing(0, 171)}, "too few requests to be sure"},
		"slow with few requests": {limits, analysis.Step{Canary: analysis.Metrics{Requests: 3, Timed: 3, Slow: 3, P99: minute}}, "too few"},
		"over, and suspicious":   {limits, analysis.Step{Canary: failing(2, 20), Stable: failing(0, 180)}, "too few requests to be sure"},
		"over by chance":         {limits, analysis.Step{Canary: failing(1, 50), Stable: failing(0, 450)}, ""},
		"counts without latency": {limits, analysis.Step{Canary: analysis.Metrics{Requests: 20}}, "no latency"},
	} {
		c.step.Percent = 10
		wantReason(t, name, analysis.Inconclusive(c.spec, c.step), c.want)
	}
}
