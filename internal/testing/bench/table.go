//go:build unix

package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// A result holds the measurements of one row: each tool's cost, and whether runcue met its targets.
type result struct {
	work   string
	costs  map[tool]cost
	checks []string
}

// atMost records whether a measurement is at most the target. The format string describes the measurement.
func (r *result) atMost(value, target float64, format string) {
	r.addCheck(value <= target, fmt.Sprintf(format+" (at most %g)", value, target))
}

func (r *result) atLeast(value, target float64, format string) {
	r.addCheck(value >= target, fmt.Sprintf(format+" (at least %g)", value, target))
}

func (r *result) addCheck(met bool, text string) {
	if !met {
		text += " **missed**"
	}
	r.checks = append(r.checks, text)
}

func writeHeader(w io.Writer) {
	fmt.Fprint(w, "| Work | Tool | Wall s | CPU s | Peak MiB | Requests | Result (target) |\n|---|---|--:|--:|--:|--:|---|\n")
}

// write prints one table line for each tool. Only the first line shows the work and the target checks.
func (r *result) write(w io.Writer) {
	work, checks := r.work, strings.Join(r.checks, "; ")
	for _, t := range []tool{runcue, cue, tofu} {
		if c, ok := r.costs[t]; ok {
			fmt.Fprintf(w, "| %s | %s | %s | %s | %d | %d | %s |\n", work, t, seconds(c.Wall), seconds(c.CPU), c.PeakMiB, c.requests(), checks)
			work, checks = "", ""
		}
	}
}

// seconds formats d in seconds with three significant digits, to at most millisecond precision.
func seconds(d time.Duration) string {
	if d >= 100*time.Second {
		return fmt.Sprintf("%.0f", d.Seconds())
	}
	return fmt.Sprintf("%.3g", d.Round(time.Millisecond).Seconds())
}
