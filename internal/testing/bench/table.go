//go:build unix

package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// A result is a measured row: what each tool took, and how runcue did against its targets.
type result struct {
	work     string
	costs    map[tool]cost
	verdicts []string
}

// atMost checks a figure, which the format describes, against a target.
func (r *result) atMost(figure, target float64, format string) {
	r.addVerdict(figure <= target, fmt.Sprintf(format+" (at most %g)", figure, target))
}

func (r *result) atLeast(figure, target float64, format string) {
	r.addVerdict(figure >= target, fmt.Sprintf(format+" (at least %g)", figure, target))
}

func (r *result) addVerdict(met bool, verdict string) {
	if !met {
		verdict += " **missed**"
	}
	r.verdicts = append(r.verdicts, verdict)
}

func writeHeader(w io.Writer) {
	fmt.Fprint(w, "| Work | Tool | Wall s | CPU s | Peak MiB | Requests | Result (target) |\n|---|---|--:|--:|--:|--:|---|\n")
}

// write gives a line to each tool, with the work and the verdicts on the first.
func (r *result) write(w io.Writer) {
	work, verdicts := r.work, strings.Join(r.verdicts, "; ")
	for _, t := range []tool{runcue, cue, tofu} {
		if c, ok := r.costs[t]; ok {
			fmt.Fprintf(w, "| %s | %s | %s | %s | %d | %d | %s |\n", work, t, seconds(c.Wall), seconds(c.CPU), c.PeakMiB, c.requests(), verdicts)
			work, verdicts = "", ""
		}
	}
}

// seconds gives three significant digits, and no more than milliseconds.
func seconds(d time.Duration) string {
	if d >= 100*time.Second {
		return fmt.Sprintf("%.0f", d.Seconds())
	}
	return fmt.Sprintf("%.3g", d.Round(time.Millisecond).Seconds())
}
