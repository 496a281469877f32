package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/runcue/runcue/internal/emulator"
)

// A finding is the answer about one switch.
type finding struct {
	about emulator.Switches
	answer
}

// A report holds the results of a run.
type report struct {
	findings       []finding
	checks         []checkResult
	stages         []stageResult
	lookups        []lookupResult
	stopped        error // why the run stopped early, or nil
	failedRemovals []failedRemoval
}

// switches returns the switches that were found to have the value v.
func (r *report) switches(v value) emulator.Switches {
	var found emulator.Switches
	for _, f := range r.findings {
		if f.value == v {
			found |= f.about
		}
	}
	return found
}

// problems returns the results that fail the test. A switch that is on is not a problem, because runcue is
// tested with both settings.
func (r *report) problems() []string {
	var problems []string
	if len(r.failedRemovals) > 0 {
		problems = append(problems, "the clean-up")
	}
	if r.stopped != nil {
		return append(problems, "the early stop")
	}
	if slices.ContainsFunc(r.stages, func(s stageResult) bool { return s.err != nil }) {
		problems = append(problems, "the fleet")
	}
	if r.hasWrongLookup() {
		problems = append(problems, "the lookups")
	}
	for _, c := range r.checks {
		if c.needsAttention() {
			problems = append(problems, c.name)
		}
	}
	for _, f := range r.findings {
		if f.needsAttention() {
			problems = append(problems, f.about.String())
		}
	}
	return problems
}

func (s stageResult) outcome() string {
	switch {
	case errors.Is(s.err, errSkipped):
		return "skipped"
	case s.err != nil:
		return "failed"
	}
	return "passed"
}

func (r *report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FLEET\tRESULT\tSEEN")
	for _, s := range r.stages {
		detail := s.detail
		if s.err != nil {
			detail = strings.ReplaceAll(strings.TrimSpace(s.err.Error()), "\n", "\n\t\t") // the error includes runcue's multi-line output
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.name, s.outcome(), detail)
	}
	fmt.Fprintln(table, "\nLOOKUP\tRESULT\tSEEN")
	for _, l := range r.lookups {
		fmt.Fprintf(table, "%s\t%s\t%s\n", l.name, l.outcome(), l.got.Detail)
	}
	fmt.Fprintln(table, "\nCHECK\tRESULT\tSEEN")
	for _, c := range r.checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.name, c.checkOutcome(), c.detail)
	}
	fmt.Fprintln(table, "\nSWITCH\tVALUE\tSEEN")
	for _, f := range slices.Concat(r.findings, unobservable) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", f.about, f.value, f.detail)
	}
	_ = table.Flush() // A strings.Builder does not fail.

	fmt.Fprintln(&text)
	if r.stopped != nil {
		fmt.Fprintf(&text, "The run stopped early: %v.\n", r.stopped)
	}
	if found := r.switches(isOn); found != 0 {
		fmt.Fprintf(&text, "The emulator comes closest with: --switch %s\n", found)
	} else {
		fmt.Fprintln(&text, "No switch was seen to be on.")
	}
	if len(r.failedRemovals) == 0 {
		fmt.Fprintln(&text, "Everything that the run created has been removed.")
	}
	for _, left := range r.failedRemovals {
		fmt.Fprintf(&text, "DELETE BY HAND: %s (%s)\n", left.resource, describe(left.err))
	}
	return text.String()
}
