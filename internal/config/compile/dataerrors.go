package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/diag"
)

// This file builds the errors for --data input that is missing or lacks a field.

// missingData returns an error for each hidden field that is only a placeholder for --data, keyed by label.
// The error is reported only if something uses the field.
func (f *files) missingData(declared map[string][]*ast.Field) map[string]diag.Diagnostic {
	missing := map[string]diag.Diagnostic{}
	for label, fields := range declared {
		if slices.ContainsFunc(fields, hasValueOrAttribute) {
			continue
		}
		missing[label] = diag.Diagnostic{
			Severity: diag.Error, Rule: checkIncomplete, Pos: f.pos(fields[0].Pos()),
			Message: fmt.Sprintf("%s has no value; pass --data %s=FILE with a JSON or YAML file", label, label[1:]),
		}
	}
	return missing
}

// hasValueOrAttribute reports whether the field has an attribute, or a value other than _, {...} or [...].
func hasValueOrAttribute(field *ast.Field) bool {
	var only ast.Node
	switch value := field.Value.(type) {
	case *ast.Ident:
		return value.Name != "_" || len(field.Attrs) > 0
	case *ast.StructLit:
		if len(value.Elts) == 1 {
			only = value.Elts[0]
		}
	case *ast.ListLit:
		if len(value.Elts) == 1 {
			only = value.Elts[0]
		}
	}
	_, isOpen := only.(*ast.Ellipsis)
	return !isOpen || len(field.Attrs) > 0
}

// missingDataBehind returns the error for missing --data input, if the field or an expression at one of the positions
// depends on that input. The user then sees one error, however many fields are incomplete.
func (r *reader) missingDataBehind(places []token.Pos, field cue.Value) (diag.Diagnostic, bool) {
	if len(r.source.missingData) == 0 {
		return diag.Diagnostic{}, false
	}
	var names []string
	for _, p := range places {
		names = append(names, r.files.namesAt(p)...)
		if chain := referenceAt(r.files.enclosing(p)); chain != nil {
			names = append(names, chain[0])
		}
	}
	for _, name := range append(names, r.files.namesBehind(field)...) {
		if d, missing := r.source.missingData[name]; missing {
			return d, true
		}
	}
	return diag.Diagnostic{}, false
}

// absentFromData returns an error if one of the positions refers to a field that a data file does not have.
func (r *reader) absentFromData(places []token.Pos) (diag.Diagnostic, bool) {
	for _, p := range places {
		chain := referenceAt(r.files.enclosing(p))
		if len(chain) < 2 || r.files.dataFields[chain[0]] == "" {
			continue
		}
		trail, complete := descend(r.topLevel()[chain[0]], chain[1:])
		parent, name := trail[len(trail)-1], chain[len(chain)-1]
		if complete && len(trail) == len(chain) || len(trail) < len(chain)-1 || parent.Kind() != cue.StructKind {
			continue
		}
		known := labels(parent)
		hint := cmp.Or(diag.DidYouMean(name, known), "; it has "+cmp.Or(diag.Abridge(known, 5), "none"))
		return diag.Diagnostic{
			Severity: diag.Error, Rule: checkReference, Pos: r.files.pos(p),
			Message: fmt.Sprintf("%s has no field %q in %s%s",
				strings.Join(chain[:len(chain)-1], "."), name, r.files.dataFields[chain[0]], oneLine(hint)),
		}, true
	}
	return diag.Diagnostic{}, false
}
