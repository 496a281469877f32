package compile

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	cueerrors "cuelang.org/go/cue/errors"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// Salvage returns what is certain of a package that does not compile, for a
// command that must work in an incident. A broken service whose address is
// certain is in the fleet with nothing but that, and its key stays in Broken.
// The fleet is nil if a mistake could move any service to another place.
func (s *Source) Salvage(numbers map[string]string) (f *fleet.Fleet) {
	s.opts.guard(new(diag.List), func() {
		restore := s.blankUnresolved(s.evaluate(numbers))
		defer restore()
		compiled, r := s.compile(numbers, s.evaluate)
		if compiled == nil || isUndecided(r.root) || isUndecided(lookup(r.root, "services")) {
			return
		}
		if r.root.Err() != nil && len(r.unsetTags()) > 0 {
			return // CUE reports only the conflict, which may hide a condition on such a tag
		}
		f = compiled
		for _, e := range r.entries {
			if e.failed && !e.external && e.hasCertainAddress() {
				source := locator{files: e.files, value: e.value, top: e.root}
				f.Resources = append(f.Resources, &fleet.Resource{Key: e.key, Address: e.address, Written: &runpb.Service{}, Source: source})
			}
		}
		slices.SortFunc(f.Resources, func(a, b *fleet.Resource) int { return strings.Compare(a.Key, b.Key) })
	})
	return f
}

// blankUnresolved turns each name that is not in scope into _, which leaves only
// its own field without a value. As it stands, it stops the whole evaluation.
func (s *Source) blankUnresolved(root cue.Value) (restore func()) {
	names := map[*ast.Ident]string{}
	for _, e := range cueerrors.Errors(root.Err()) {
		nodes := s.files.enclosing(e.Position())
		if !isUnresolved(e) || len(nodes) == 0 {
			continue
		}
		if ident, ok := nodes[len(nodes)-1].(*ast.Ident); ok && ident.Name != "_" {
			names[ident], ident.Name = ident.Name, "_"
		}
	}
	return func() {
		for ident, name := range names {
			ident.Name = name
		}
	}
}

// isUndecided reports whether the struct itself has an error, such as an `if` that
// cannot be decided, and so may lack any field. An error in one of its fields does not count.
func isUndecided(v cue.Value) bool {
	depth := len(v.Path().Selectors())
	return slices.ContainsFunc(cueerrors.Errors(v.Err()), func(e cueerrors.Error) bool { return len(e.Path()) <= depth })
}

func (e *entry) hasCertainAddress() bool {
	host, err := e.host()
	project, _ := lookup(selectFrom(e.value, cue.Def("resolved")), "project").String()
	return err == nil && host == e.address.Host() && project == e.address.Project && project != "" && !isUndecided(e.value)
}
