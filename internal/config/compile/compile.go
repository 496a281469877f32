// Package compile turns a CUE package into a fleet. It is the only package that
// evaluates CUE.
//
// A prelude adds #url and the other derived fields to the user's package. The
// result is then read by walking the API's descriptors, which is several times
// faster than unifying it with the schema and gives shorter messages.
//
// The package checks structure: field names, types and completeness. Package rules checks the values.
// This package never calls Cloud Run.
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
	// Located, if it is set, is called as soon as the fleet's name and addresses are known, which may be several times.
	// The outline has nothing else, and the package may still turn out to have errors.
	Located func(outline *fleet.Fleet)
	// Abort is called on another goroutine when a limit is exceeded. It should end the process. If it is nil, the limits are not enforced.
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
	// shortcut is empty if the package has none, or once it has failed.
	shortcut shortcut

	disallowed  map[diag.Diagnostic]disallowedField // the errors that come from a closed definition
	missingData map[string]diag.Diagnostic          // by hidden field
	credentials []string                            // the credentials found in the data files
	redactor    *strings.Replacer                   // hides the credentials
}

// Compile evaluates the package. numbers maps project IDs to project numbers that were discovered elsewhere.
// A number declared in the CUE overrides them, and a project with no known number gets a placeholder.
//
// Compile returns the resources that compiled, and the diagnostics of all resources.
// The fleet is nil only if nothing could be evaluated.
func (s *Source) Compile(numbers map[string]string) (f *fleet.Fleet, diags diag.List) {
	s.opts.guard(&diags, func() {
		if s.schema != nil {
			f, diags = s.compileWithSchema(numbers)
			return
		}
		var r *reader
		f, r = s.compile(numbers, s.evaluate)
		diags = r.diags
	})
	return f, s.Redact(mergeDisallowed(diags, s.disallowed)).Sorted()
}

// compile evaluates the package. It evaluates a second time if the first pass reveals project numbers that the prelude
// could not know, such as a number that only another service declares, or a second placeholder.
func (s *Source) compile(discovered map[string]string, evaluate evaluator) (*fleet.Fleet, *reader) {
	r := s.newReader(evaluate(discovered))
	r.readAddresses(discovered)
	if slices.ContainsFunc(r.entries, (*entry).addressDiffers) {
		r = s.newReader(evaluate(r.numbers))
		r.readAddresses(discovered)
	}
	if !r.evaluated() {
		return nil, r
	}
	if s.opts.Located != nil && !r.diags.HasErrors() {
		s.opts.Located(r.outline())
	}
	return r.readFleet(), r
}
