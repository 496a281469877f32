package compile

import (
	"fmt"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/diag"
)

// findTopLevel returns the top-level fields by label, hidden ones included.
func (r *reader) findTopLevel() map[string]cue.Value {
	top := map[string]cue.Value{}
	for fields, _ := r.root.Fields(cue.Hidden(true)); fields.Next(); {
		top[fields.Selector().String()] = fields.Value()
	}
	return top
}

// findUnsetTags returns an error for each top-level field that has a @tag attribute and no value, keyed by label.
// The error is reported only if something uses the field.
func (r *reader) findUnsetTags() map[string]diag.Diagnostic {
	unset := map[string]diag.Diagnostic{}
	for label, field := range r.topLevel() {
		attribute := field.Attribute("tag")
		tag, err := attribute.String(0)
		if value, _ := field.Default(); err != nil || value.IsConcrete() {
			continue
		}
		unset[label] = diag.Diagnostic{
			Severity: diag.Error, Rule: checkIncomplete, Pos: r.files.declaredAt(field),
			Message: fmt.Sprintf("%s has no value; pass -t %s=VALUE, or give it a default", label, tag),
		}
	}
	return unset
}

// unsetTagAt returns the error for an unset tag that is declared or referenced at one of the positions.
// The user then sees one error, however many fields are incomplete.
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

// namesAt returns the name of the top-level field that contains p, and the hidden identifiers in the interpolation or condition at p.
func (f *files) namesAt(p token.Pos) []string {
	var names []string
	if labels := f.labelsAt(p); labels != nil {
		names = labels[:1]
	}
	for _, n := range f.enclosing(p) {
		switch n.(type) {
		case *ast.Interpolation, *ast.IfClause, *ast.Ident:
			ast.Walk(n, func(n ast.Node) bool {
				// Skip names without _, such as region, because they may refer to an inner field.
				if ident, ok := n.(*ast.Ident); ok && strings.HasPrefix(ident.Name, "_") {
					names = append(names, ident.Name)
				}
				return true
			}, nil)
		}
	}
	return names
}

// findHelpers returns the declarations of each hidden field, definition, `let`
// and field with an attribute, by name, in whatever scope.
func findHelpers(files []*ast.File) map[string][]ast.Node {
	helpers := map[string][]ast.Node{}
	for _, file := range files {
		ast.Walk(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.LetClause:
				helpers[n.Ident.Name] = append(helpers[n.Ident.Name], n)
			case *ast.Field:
				if isHelper(n.Label) || len(n.Attrs) > 0 {
					name, _, _ := ast.LabelName(n.Label)
					helpers[name] = append(helpers[name], n)
				}
			}
			return true
		}, nil)
	}
	return helpers
}

// namesBehind returns the identifiers that v depends on: those in its declarations, those in the helpers that they name, and so on.
// It reads the syntax, because CUE's API does not expose what a default or a `let` refers to.
func (f *files) namesBehind(v cue.Value) []string {
	var names []string
	seen := map[string]bool{}
	note := func(n ast.Node) bool {
		if ident, ok := n.(*ast.Ident); ok && !seen[ident.Name] {
			seen[ident.Name] = true
			names = append(names, ident.Name)
		}
		return true
	}
	for _, c := range conjuncts(v) {
		if source := c.Source(); source != nil {
			ast.Walk(source, note, nil)
		}
	}
	for next := 0; next != len(names); next++ { // note adds to names
		for _, declaration := range f.helpers()[names[next]] {
			ast.Walk(declaration, note, nil)
		}
	}
	return names
}
