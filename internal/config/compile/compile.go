// Package compile turns a CUE package into a fleet. It is the only package that
// evaluates CUE.
//
// A prelude adds #url and the other derived fields to the user's package. The
// result is then read by walking the API's descriptors, which is several times
// faster than unifying it with the schema and gives shorter messages.
//
// The package checks shape: names, types and completeness. It leaves values to
// package rules, and it never calls Cloud Run.
package compile

import (
	"slices"
	"strings"
	"time"

	"cuelang.org/go/cue/build"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// Options adjust loading and evaluation.
type Options struct {
	Tags    []string      // as for cue -t
	Data    []string      // each NAME=FILE, to fill the hidden field _NAME from JSON or YAML
	Timeout time.Duration // for each call that loads or evaluates
	Memory  int64         // in bytes
	// Abort is called, on another goroutine, when a limit is passed. It should
	// end the process. Without it there are no limits.
	Abort func(diag.Diagnostic)
}

// A Source is a parsed package, ready to be evaluated any number of times. It
// is not safe for concurrent use.
type Source struct {
	opts     Options
	path     string // as the user named it
	instance *build.Instance
	files    *files
	schema   *build.Instance // nil unless the package imports it
	mode     schemaMode

	refusals    map[diag.Diagnostic]refusal // the errors that come from a closed definition
	missingData map[string]diag.Diagnostic  // by hidden field
	credentials []string                    // those of the data files
	redactor    *strings.Replacer           // hides them
}

// Compile evaluates the package. Numbers maps project IDs to numbers that were
// learnt elsewhere. A declared number outranks them, and a project with neither
// gets a stand-in.
//
// It returns the resources that compiled along with the errors of all. The fleet
// is nil only if nothing could be evaluated.
func (s *Source) Compile(numbers map[string]string) (f *fleet.Fleet, diags diag.List) {
	s.opts.guard(&diags, func() {
		if s.mode != schemaAbsent {
			f, diags = s.compileWithSchema(numbers)
			return
		}
		var r *reader
		f, r = s.compile(numbers, s.evaluate)
		diags = r.diags
	})
	return f, s.Redact(foldRefusals(diags, s.refusals)).Sorted()
}

// compile evaluates once, or twice if the first evaluation shows numbers that
// the prelude could not know: one that only another service declares, or a second stand-in.
func (s *Source) compile(learnt map[string]string, evaluate evaluator) (*fleet.Fleet, *reader) {
	r := s.newReader(evaluate(learnt))
	r.readAddresses(learnt)
	if slices.ContainsFunc(r.entries, (*entry).addressDiffers) {
		r = s.newReader(evaluate(r.numbers))
		r.readAddresses(learnt)
	}
	if !r.evaluated() {
		return nil, r
	}
	return r.readFleet(), r
}
