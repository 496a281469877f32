package compile

import (
	"fmt"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/diag"
)

// findUnsetTags returns an error for each top-level field, by its label, that
// has a tag and no value. It counts only if something needs that value.
func (r *reader) findUnsetTags() map[string]diag.Diagnostic {
	unset := map[string]diag.Diagnostic{}
	for fields, _ := r.root.Fields(cue.Hidden(true)); fields.Next(); {
		field := fields.Value()
		attribute := field.Attribute("tag")
		tag, err := attribute.String(0)
		if value, _ := field.Default(); err != nil || value.IsConcrete() {
			continue
		}
		label := fields.Selector().String()
		unset[label] = diag.Diagnostic{
			Severity: diag.Error, Rule: checkIncomplete, Pos: r.files.pos(r.files.declaration(field)),
			Message: fmt.Sprintf("%s has no value; pass -t %s=VALUE, or give it a default", label, tag),
		}
	}
	return unset
}

// unsetTagAt returns the error for an unset tag that one of the places declares
// or refers to. That is one mistake, however many fields it leaves incomplete.
func (r *reader) unsetTagAt(places []token.Pos) (diag.Diagnostic, bool) {
	for _, p := range places {
		for _, name := range r.files.namesAt(p) {
			if d, unset := r.unsetTags()[name]; unset {
				return d, true
			}
		}
	}
	return diag.Diagnostic{}, false
}

// namesAt returns the top-level field that holds the position, and the
// identifiers in the interpolation or condition there.
func (f *files) namesAt(p token.Pos) []string {
	var names []string
	if labels := f.labelsAt(p); labels != nil {
		names = labels[:1]
	}
	for _, n := range f.enclosing(p) {
		switch n.(type) {
		case *ast.Interpolation, *ast.IfClause, *ast.Ident:
			ast.Walk(n, func(n ast.Node) bool {
				// A name without _, such as region, may well mean another field here.
				if ident, ok := n.(*ast.Ident); ok && strings.HasPrefix(ident.Name, "_") {
					names = append(names, ident.Name)
				}
				return true
			}, nil)
		}
	}
	return names
}
