package compile

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	cueerrors "cuelang.org/go/cue/errors"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// CompilePartially returns the reliable parts of a package that does not compile. It is for commands that must work
// during an incident. A resource with an error is included if its address is certain. It then has few other fields, and
// its key also stays in Uncompiled. The fleet is nil if an error could change the address of any resource.
func (s *Source) CompilePartially(numbers map[string]string) (f *fleet.Fleet) {
	s.opts.guard(new(diag.List), func() {
		for _, instance := range append(s.instance.Dependencies(), s.instance) {
			restore := allowUnusedImports(instance)
			defer restore()
		}
		restore := s.replaceUnresolved(s.evaluate(numbers))
		defer restore()
		compiled, r := s.compile(numbers, s.evaluate)
		if compiled == nil || slices.ContainsFunc(r.aboveResources(), isUndecided) {
			return
		}
		if r.root.Err() != nil && len(r.unsetTags())+len(s.missingData) > 0 {
			return // CUE reports only the conflict, which may hide a condition on an unset tag or missing data
		}
		f = compiled
		if external := lookup(r.root, externalCollection); external.Exists() && isUndecided(external) {
			f.UncompiledExternal = true
		}
		for _, e := range r.entries {
			if e.failed && e.collection != externalCollection && e.hasCertainAddress() && r.isOnlyUseOfKey(e) {
				f.Resources = append(f.Resources, e.partialResource())
			}
		}
		sortResources(f)
	})
	return f
}

// partialResource returns a resource with the entry's address and the error-free fields that matter during an incident.
func (e *entry) partialResource() *fleet.Resource {
	r := e.newResource()
	r.RoutingIsCertain = true
	for name, v := range e.structFields(e.value) {
		d := &decoder{reader: e.reader, kind: e.kind, key: e.key}
		switch {
		case slices.Contains(addressFields, name):
		case e.kind.HasOwn(name):
			d.at(name).partialOwnField(r, name, v)
		case e.kind.Descriptor().Fields().ByJSONName(name) == nil: // the unknown field may be a misspelling of the traffic field
			r.RoutingIsCertain = false
		case e.kind.HasRevisions() && name == e.kind.SplitPath()[0]:
			d.field(r.Written.ProtoReflect(), name, v)
			r.RoutingIsCertain = r.RoutingIsCertain && d.hasRead(v)
		}
	}
	return r
}

// partialOwnField reads one of runcue's own fields, if it matters during an incident.
func (d *decoder) partialOwnField(r *fleet.Resource, name string, v cue.Value) {
	if !slices.Contains([]string{"dependsOn", "preventDelete", "unmanaged", "canary"}, name) {
		return
	}
	d.ownField(&r.Own, name, v)
	switch {
	case d.hasRead(v):
	case name == "preventDelete":
		r.PreventDelete = true
	case name == "unmanaged":
		r.RoutingIsCertain = false
	case name == "canary":
		r.Canary, r.CanaryUncompiled = nil, true
	}
}

// hasRead reports whether v is concrete and was decoded without errors.
func (d *decoder) hasRead(v cue.Value) bool {
	return !d.failed && v.Validate(cue.Concrete(true)) == nil
}

// allowUnusedImports lets a package be evaluated despite unused imports, which do not affect any value.
func allowUnusedImports(instance *build.Instance) (restore func()) {
	all := instance.ResolutionErr
	instance.ResolutionErr = nil
	instance.Err = nil // the package loaded, so any error here is from an earlier evaluation
	for _, e := range cueerrors.Errors(all) {
		if !strings.HasPrefix(format(e), "imported and not used") {
			instance.ResolutionErr = cueerrors.Append(instance.ResolutionErr, e)
		}
	}
	return func() { instance.ResolutionErr = all }
}

// replaceUnresolved points each unresolved identifier at an incomplete value, so that only the fields that depend on it fail.
// An unresolved identifier would stop the whole evaluation.
// Replacing it with _ would not work, because _ looks like an empty template.
func (s *Source) replaceUnresolved(root cue.Value) (restore func()) {
	const unknown = "_runcueUnknown"
	files := s.instance.Files
	s.instance.Files = append(slices.Clone(files), s.parse(preludeName, unknown+": {}.unknown"))
	names := map[*ast.Ident]string{}
	for _, e := range cueerrors.Errors(root.Err()) {
		nodes := s.files.enclosing(e.Position())
		if !isUnresolved(e) || len(nodes) == 0 {
			continue
		}
		if ident, ok := nodes[len(nodes)-1].(*ast.Ident); ok && ident.Name != unknown {
			names[ident] = ident.Name
			ident.Name = unknown
		}
	}
	return func() {
		s.instance.Files = files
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
	got, want, err := e.derivedAddress()
	project, _ := lookup(selectFrom(e.value, cue.Def("resolved")), "project").String()
	complete := e.address.Project != "" && e.address.Region != ""
	return complete && err == nil && got == want && project == e.address.Project && !isUndecided(e.value)
}

func (r *reader) isOnlyUseOfKey(e *entry) bool {
	return !slices.ContainsFunc(kind.All, func(k *kind.Kind) bool {
		return k != e.kind && lookup(lookup(r.root, k.Collection), e.key).Exists()
	})
}
