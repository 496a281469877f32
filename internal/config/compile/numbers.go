package compile

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// NeededNumbers finds the resources that depend on a placeholder project number.
// It maps each such resource's key to the sorted projects whose numbers it needs.
// It evaluates the package again with those numbers left incomplete, so it also detects uses in hashes and conditions.
//
// The result includes every such resource, and no project that is not needed. However, one unknown number can hide the
// need for another, as in a hash of two URLs. Call NeededNumbers again once the reported numbers are known.
func (s *Source) NeededNumbers(f *fleet.Fleet) map[string][]string {
	numbers, placeholders := numbersOf(f)
	needed := map[string][]string{}
	if len(placeholders) == 0 {
		return needed
	}
	open := slices.Sorted(maps.Values(placeholders))

	var untraced []string
	for key, blamed := range s.trace(f, numbers, open) {
		projects := slices.Concat(blamed, placeholderProjects(f.Resource(key), placeholders))
		if len(open) == 1 {
			projects = open
		}
		if len(projects) == 0 {
			untraced = append(untraced, key)
		}
		needed[key] = slices.Compact(slices.Sorted(slices.Values(projects)))
	}
	if len(untraced) > 0 {
		s.traceEach(f, numbers, open, untraced, needed)
	}
	return needed
}

// traceEach tries the unknown projects one at a time.
// It is for resources that changed without an error that identifies the project, which happens when the CUE tests for _|_.
func (s *Source) traceEach(f *fleet.Fleet, numbers map[string]string, open, keys []string, needed map[string][]string) {
	for _, project := range open {
		affected := s.trace(f, numbers, []string{project})
		for _, key := range keys {
			if _, ok := affected[key]; ok {
				needed[key] = append(needed[key], project)
			}
		}
	}
	for _, key := range keys {
		if len(needed[key]) == 0 { // no single number makes the difference
			needed[key] = open
		}
	}
}

// numbersOf returns a map from project to number, and a map from placeholder number to project.
func numbersOf(f *fleet.Fleet) (numbers, placeholders map[string]string) {
	numbers, placeholders = map[string]string{}, map[string]string{}
	note := func(a addr.Address) {
		numbers[a.Project] = a.Number
		if a.NumberIsPlaceholder {
			placeholders[a.Number] = a.Project
		}
	}
	for _, resource := range f.Resources {
		note(resource.Address)
	}
	for _, external := range f.External {
		note(external.Address)
	}
	return numbers, placeholders
}

// trace evaluates the package without the numbers of the open projects.
// It returns the keys of the resources that change as a result, each with the projects that its errors point to.
func (s *Source) trace(f *fleet.Fleet, numbers map[string]string, open []string) map[string][]string {
	table := maps.Clone(numbers)
	for _, project := range open {
		table[project] = unknownNumber
	}
	lines := slices.Sorted(maps.Keys(table))

	without := &fleet.Fleet{} // if evaluation fails, every resource counts as affected
	var blamedByAll []string
	blamed := map[string][]string{}
	s.opts.guard(new(diag.List), func() {
		r := s.newReader(s.evaluate(table))
		r.purpose = tracing
		r.readAddresses(numbers)
		above := r.aboveResources()
		if i := slices.IndexFunc(above, func(v cue.Value) bool { return v.Err() != nil }); i >= 0 {
			blamedByAll = projectsBehind(above[i].Err(), lines, open)
		} else if r.evaluated() {
			without = r.readFleet()
		}
		for _, e := range r.entries {
			if e.collection != externalCollection {
				blamed[e.key] = projectsBehind(e.invalid, lines, open)
			}
		}
	})

	affected := map[string][]string{}
	for _, resource := range f.Resources {
		if other := without.Resource(resource.Key); other == nil || without.Name != f.Name || !same(resource, other) {
			affected[resource.Key] = slices.Concat(blamedByAll, blamed[resource.Key])
		}
	}
	return affected
}

// projectsBehind returns the open projects whose lines in the number table are among the error's positions.
func projectsBehind(err error, lines, open []string) []string {
	var projects []string
	for _, e := range cueerrors.Errors(err) {
		for _, p := range cueerrors.Positions(e) {
			if p.Filename() == numbersName && slices.Contains(open, lines[p.Line()-1]) {
				projects = append(projects, lines[p.Line()-1])
			}
		}
	}
	return projects
}

var numberInHost = regexp.MustCompile(`-(\d+)\.`)

// placeholderProjects returns the projects whose placeholder numbers appear in host names in the resource.
func placeholderProjects(resource *fleet.Resource, placeholders map[string]string) []string {
	wire, _ := proto.Marshal(resource.Written) // the wire format contains strings verbatim; CUE's are valid UTF-8
	texts := []string{string(wire)}
	own := resource.Own
	for _, field := range own.Texts() {
		texts = append(texts, field...)
	}
	var projects []string
	for _, match := range numberInHost.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
		if project, ok := placeholders[match[1]]; ok {
			projects = append(projects, project)
		}
	}
	return projects
}

// same reports whether two resources would be deployed identically.
func same(a, b *fleet.Resource) bool {
	return a.ID == b.ID && proto.Equal(a.Written, b.Written) && slices.EqualFunc(a.Zeros, b.Zeros, slices.Equal) &&
		reflect.DeepEqual(a.Own, b.Own)
}
