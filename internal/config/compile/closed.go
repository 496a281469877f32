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

// A definition closes every struct in it, so one that is meant as a template refuses each field that a resource adds.
// This file reports all of those errors as one.

// A definition is the name and the place of one of the user's definitions.
type definition struct {
	name string
	pos  diag.Pos
}

// A refusal is a field that a definition does not allow.
type refusal struct {
	by    definition
	field string
}

// closingDefinition returns the definition that declares the deepest of the values. It is zero if there is none in the root package.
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

// definitionAt returns the innermost definition that holds the position.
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

// foldRefusals replaces the errors of each definition that refuses several fields by one error at the definition.
func foldRefusals(diags diag.List, refusals map[diag.Diagnostic]refusal) diag.List {
	groups := map[definition]diag.List{}
	var folded diag.List
	for _, d := range diags.Sorted() {
		if by := refusals[d].by; by.name != "" {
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
			if field := refusals[d].field; !seen[field] {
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
