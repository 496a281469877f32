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

// CompilePartially returns what is certain of a package that does not compile, for a
// command that must work in an incident. A resource with a mistake is in the fleet
// if its address is certain, with little else, and its key stays in Uncompiled.
// The fleet is nil if a mistake could move any resource to another place.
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
			return // CUE reports only the conflict, which may hide a condition on such a tag or such data
		}
		f = compiled
		if external := lookup(r.root, externalCollection); external.Exists() && isUndecided(external) {
			f.UncompiledExternal = true
		}
		for _, e := range r.entries {
			if e.failed && e.collection != externalCollection && e.hasCertainAddress() && r.isOnlyUseOfKey(e) {
				f.Resources = append(f.Resources, e.salvage())
			}
		}
		sortResources(f)
	})
	return f
}

// salvage returns the entry's address, and those fields without a mistake that matter in an incident.
func (e *entry) salvage() *fleet.Resource {
	r := e.newResource()
	r.RoutingIsCertain = true
	for name, v := range e.structFields(e.value) {
		d := &decoder{reader: e.reader, kind: e.kind, key: e.key}
		switch {
		case slices.Contains(addressFields, name):
		case e.kind.HasOwn(name):
			d.at(name).salvageOwn(r, name, v)
		case e.kind.Descriptor().Fields().ByJSONName(name) == nil: // it may be the routing, misspelt
			r.RoutingIsCertain = false
		case e.kind.HasRevisions() && name == e.kind.SplitPath()[0]:
			d.field(r.Written.ProtoReflect(), name, v)
			r.RoutingIsCertain = r.RoutingIsCertain && d.hasRead(v)
		}
	}
	return r
}

// salvageOwn reads one of runcue's own fields, if it matters in an incident.
func (d *decoder) salvageOwn(r *fleet.Resource, name string, v cue.Value) {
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

// hasRead reports whether the decoder has got all of the value.
func (d *decoder) hasRead(v cue.Value) bool {
	return !d.failed && v.Validate(cue.Concrete(true)) == nil
}

// allowUnusedImports lets a package be evaluated with imports that it does not use, which change no value.
func allowUnusedImports(instance *build.Instance) (restore func()) {
	all := instance.ResolutionErr
	instance.ResolutionErr = nil
	instance.Err = nil // the package loaded, so this is left from an earlier evaluation
	for _, e := range cueerrors.Errors(all) {
		if !strings.HasPrefix(format(e), "imported and not used") {
			instance.ResolutionErr = cueerrors.Append(instance.ResolutionErr, e)
		}
	}
	return func() { instance.ResolutionErr = all }
}

// replaceUnresolved makes each name that is not in scope refer to an incomplete value, which fails only
// what depends on it. As it stands, it stops the whole evaluation, and _ would pass for an empty template.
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
