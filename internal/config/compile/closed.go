package compile

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/diag"
)

// A definition closes every struct in it. If it is used as a template, it rejects every field that a resource adds.
// This file merges those errors into one.

// A definition is the name and position of one of the user's CUE definitions.
type definition struct {
	name string
	pos  diag.Pos
}

// A disallowedField is a field that a closed definition does not allow.
type disallowedField struct {
	by    definition
	field string
}

// closingDefinition returns the definition that declares the deepest value in trail.
// It returns the zero definition if the root package has none.
func (f *files) closingDefinition(trail []cue.Value) definition {
	for _, v := range slices.Backward(trail) {
		for _, c := range conjuncts(v) {
			if found := f.definitionAt(c.Pos()); found.name != "" {
				return found
			}
		}
		for _, name := range f.namesBehind(v) {
			if declarations := f.helpers()[name]; strings.HasPrefix(name, "#") && len(declarations) > 0 {
				return definition{name, f.pos(declarations[0].Pos())}
			}
		}
	}
	return definition{}
}

// definitionAt returns the innermost definition that encloses p.
func (f *files) definitionAt(p token.Pos) definition {
	for _, n := range slices.Backward(f.enclosing(p)) {
		if field, ok := n.(*ast.Field); ok {
			if ident, ok := field.Label.(*ast.Ident); ok && strings.HasPrefix(strings.TrimPrefix(ident.Name, "_"), "#") {
				return definition{ident.Name, f.pos(f.helpers()[ident.Name][0].Pos())}
			}
		}
	}
	return definition{}
}

// mergeDisallowed merges the errors about all the fields that a definition does not allow into one error at the definition.
func mergeDisallowed(diags diag.List, disallowed map[diag.Diagnostic]disallowedField) diag.List {
	groups := map[definition]diag.List{}
	var folded diag.List
	for _, d := range diags.Sorted() {
		if by := disallowed[d].by; by.name != "" {
			groups[by] = append(groups[by], d)
		} else {
			folded = append(folded, d)
		}
	}
	for by, group := range groups {
		if len(group) == 1 {
			folded = append(folded, group[0])
			continue
		}
		var fields []string
		seen := map[string]bool{}
		for _, d := range group {
			if field := disallowed[d].field; !seen[field] {
				seen[field] = true
				fields = append(fields, field)
			}
		}
		first := diag.Pos{File: group[0].File, Line: group[0].Line}
		folded.Errorf(checkUnknownField, by.pos, "", "%s is a closed definition, so it does not allow %s (see %s); %s",
			by.name, diag.Abridge(fields, 3), first, openingAdvice(by.name))
	}
	return folded
}

func openingAdvice(name string) string {
	return fmt.Sprintf("rename it to _%s to use it as a template, or end each struct in it with `...`", strings.TrimLeft(name, "_#"))
}
