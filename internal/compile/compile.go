// Package compile turns a CUE package into a fleet. It is the only package that
// evaluates CUE.
//
// A prelude adds #url and the other derived fields to the user's package. The
// result is then read by walking the API's descriptors, which is several times
// faster than unifying it with the schema and gives shorter messages.
//
// The package checks shape: names, types and completeness. It never judges a
// value, which is for the rules, and it never calls Cloud Run.
package compile

import (
	"maps"
	"slices"
	"time"

	"cuelang.org/go/cue/build"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/fleet"
)

// Options adjust loading and evaluation.
type Options struct {
	Tags    []string      // as for cue -t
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
}

// Compile evaluates the package. Numbers maps project IDs to numbers that were
// learnt elsewhere. A declared number outranks them, and a project with neither
// gets a stand-in.
//
// It returns the services that compiled along with the errors of all. The fleet
// is nil only if nothing could be evaluated.
func (s *Source) Compile(numbers map[string]string) (f *fleet.Fleet, diags diag.List) {
	s.opts.guard(&diags, func() {
		f, diags = s.compile(numbers, s.evaluate)
		if diags.HasErrors() && s.schema() != nil {
			if plain, better := s.compile(numbers, s.evaluateWithoutSchema); plain != nil {
				diags = prefer(better, plain.Broken, diags)
			}
		}
	})
	return f, diags.Sorted()
}

// compile evaluates once, or twice if the first evaluation shows numbers that
// the prelude could not know: one service's that serves another, or a second stand-in.
func (s *Source) compile(learnt map[string]string, evaluate evaluator) (*fleet.Fleet, diag.List) {
	r := s.newReader(evaluate(learnt))
	if !r.readAddresses(learnt) {
		return nil, r.diags
	}
	if slices.ContainsFunc(r.entries, (*entry).hostDiffers) {
		r = s.newReader(evaluate(r.numbers))
		if !r.readAddresses(learnt) {
			return nil, r.diags
		}
	}
	f := r.readFleet()
	return f, r.diags
}

// prefer returns the better diagnostics for the services that they show to be
// broken, and the others for the rest. An error in a template is told through its services.
func prefer(better diag.List, broken []string, others diag.List) diag.List {
	explained := map[string]bool{}
	for _, d := range better {
		if d.Severity == diag.Error {
			explained[d.Service], explained[""] = true, true
		}
	}
	for _, key := range broken {
		explained[key] = true
	}
	return append(better, slices.DeleteFunc(others, func(d diag.Diagnostic) bool { return explained[d.Service] })...)
}

// NeededNumbers returns, for the key of each service that depends on a stand-in
// number, the projects concerned, sorted. It evaluates once more for each such
// project with its number left open, so it sees through hashes and conditions.
func (s *Source) NeededNumbers(f *fleet.Fleet) map[string][]string {
	numbers, open := map[string]string{}, map[string]bool{}
	note := func(a fleet.Address) {
		numbers[a.Project] = a.Number
		if a.StandIn {
			open[a.Project] = true
		}
	}
	for _, service := range f.Services {
		note(service.Address)
	}
	for _, external := range f.External {
		note(external.Address)
	}

	needed := map[string][]string{}
	for _, project := range slices.Sorted(maps.Keys(open)) {
		probe := maps.Clone(numbers)
		probe[project] = unknownNumber
		without := &fleet.Fleet{} // if nothing evaluates, everything needs the number
		s.opts.guard(new(diag.List), func() {
			r := s.newReader(s.evaluate(probe))
			r.probing = true
			if r.readAddresses(numbers) {
				without = r.readFleet()
			}
		})
		for _, service := range f.Services {
			if other := without.Service(service.Key); other == nil || without.Name != f.Name || !same(service, other) {
				needed[service.Key] = append(needed[service.Key], project)
			}
		}
	}
	return needed
}

// same reports whether two services would be deployed alike.
func same(a, b *fleet.Service) bool {
	return a.ID == b.ID && proto.Equal(a.Written, b.Written) &&
		slices.EqualFunc(a.Zeros, b.Zeros, slices.Equal) && slices.EqualFunc(a.Unmanaged, b.Unmanaged, slices.Equal) &&
		slices.Equal(a.DependsOn, b.DependsOn) && slices.Equal(a.Invokers, b.Invokers) &&
		a.AllowCallers == b.AllowCallers && a.PreventDelete == b.PreventDelete
}
