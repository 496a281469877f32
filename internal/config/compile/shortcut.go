package compile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/api/kind"
)

// A shortcut is a set of edits to the syntax tree that take the schema off whole resources. The decoder makes the same checks.
//
// In `services: web: schema.#Service & {...}` it replaces the schema with _. In `services: web: #Web & {...}`, where #Web
// extends the schema, it replaces #Web with a copy that is not a definition and lacks the schema. #Web itself stays, so CUE
// still checks it once. Such a definition allows exactly the fields that the schema allows, so nothing is lost by opening it.
type shortcut struct {
	replacements map[*ast.Expr]ast.Expr
	copies       map[*ast.File][]ast.Decl
}

// uncheckedName is a definition that allows anything. It is added to the schema's package, so that each import of that stays in use.
const uncheckedName = "#RuncueUnchecked"

// apply makes the edits. The caller must undo them as soon as the package has been built.
func (c shortcut) apply(schema *build.Instance) (undo func()) {
	originals, lengths, schemaFiles := map[*ast.Expr]ast.Expr{}, map[*ast.File]int{}, schema.Files
	for slot, replacement := range c.replacements {
		originals[slot], *slot = *slot, replacement
	}
	for file, copies := range c.copies {
		lengths[file], file.Decls = len(file.Decls), append(file.Decls, copies...)
	}
	schema.Files = append(slices.Clone(schemaFiles), &ast.File{Filename: preludeName, Decls: []ast.Decl{
		&ast.Package{Name: ast.NewIdent(schema.PkgName)}, &ast.Field{Label: ast.NewIdent(uncheckedName), Value: ast.NewIdent("_")},
	}})
	return func() {
		for slot, original := range originals {
			*slot = original
		}
		for file, length := range lengths {
			file.Decls = file.Decls[:length]
		}
		schema.Files = schemaFiles
	}
}

// A declaration is a top-level field, with its file.
type declaration struct {
	file  *ast.File
	field *ast.Field
}

// A shortcutFinder finds the edits for one package.
type shortcutFinder struct {
	shortcut
	// definitions holds the declarations of each top-level definition that can be copied.
	definitions map[string][]declaration
	// extended remembers which kind's schema each definition extends, or nil.
	extended map[string]*kind.Kind
}

func findShortcut(files []*ast.File) shortcut {
	f := shortcutFinder{
		shortcut:    shortcut{map[*ast.Expr]ast.Expr{}, map[*ast.File][]ast.Decl{}},
		definitions: copyableDefinitions(files), extended: map[string]*kind.Kind{},
	}
	for _, file := range files {
		for _, top := range fieldsIn(file.Decls) {
			if collection, ok := top.Value.(*ast.StructLit); ok && declaredKind(top) != nil {
				f.replaceInResources(collection, declaredKind(top))
			}
		}
	}
	return f.shortcut
}

func (f *shortcutFinder) replaceInResources(collection *ast.StructLit, k *kind.Kind) {
	for _, resource := range fieldsIn(collection.Elts) {
		for _, slot := range operands(&resource.Value) {
			if replacement, of := f.withoutSchema(*slot); of == k && !isHelper(resource.Label) {
				f.replacements[slot] = replacement
			}
		}
	}
}

// withoutSchema returns the replacement for a reference to a kind's schema, or to a definition that extends it, and that kind.
// For any other expression it returns the expression itself, and no kind.
func (f *shortcutFinder) withoutSchema(e ast.Expr) (ast.Expr, *kind.Kind) {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		name, _, _ := ast.LabelName(e.Sel)
		i := slices.IndexFunc(kind.All, func(k *kind.Kind) bool { return name == "#"+string(k.Descriptor().Name()) })
		if i >= 0 && namesSchema(e.X) {
			return ast.NewSel(e.X, uncheckedName), kind.All[i]
		}
	case *ast.Ident:
		if isTopLevel(e) && f.copyDefinition(e.Name) != nil {
			return &ast.Ident{NamePos: e.NamePos, Name: copyName(e.Name)}, f.extended[e.Name]
		}
	}
	return e, nil
}

func copyName(definition string) string {
	return "_runcueOpen" + strings.ReplaceAll(definition, "#", "") + "_"
}

// copyDefinition returns the kind whose schema the definition extends, or nil. The first time, it adds the definition's copy.
func (f *shortcutFinder) copyDefinition(name string) *kind.Kind {
	if k, isKnown := f.extended[name]; isKnown {
		return k
	}
	f.extended[name] = nil // a definition may refer to itself
	var extends *kind.Kind
	copies := make([]ast.Decl, len(f.definitions[name]))
	for i, d := range f.definitions[name] {
		var parts []ast.Expr
		for _, slot := range operands(&d.field.Value) {
			part, k := f.withoutSchema(*slot)
			if k != nil && extends != nil && k != extends {
				return nil
			}
			parts, extends = append(parts, part), cmp.Or(extends, k)
		}
		copies[i] = &ast.Field{Label: ast.NewIdent(copyName(name)), Value: ast.NewBinExpr(token.AND, parts...)}
	}
	for i, d := range f.definitions[name] {
		if extends != nil {
			f.copies[d.file] = append(f.copies[d.file], copies[i])
		}
	}
	f.extended[name] = extends
	return extends
}

// copyableDefinitions returns the top-level definitions whose declarations are all plain top-level fields.
//
// It returns none if a file embeds a value, which could add to any definition. It also returns none if a helper has a
// hidden field inside it, because a definition closes hidden fields too, and the decoder does not check those.
func copyableDefinitions(files []*ast.File) map[string][]declaration {
	definitions, excluded := map[string][]declaration{}, map[string]bool{}
	for _, file := range files {
		if embedsValue(file.Decls) {
			return nil
		}
		for _, field := range fieldsIn(file.Decls) {
			name, _, _ := ast.LabelName(field.Label)
			_, isIdent := field.Label.(*ast.Ident)
			switch {
			case !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, "_"):
			case hasHiddenField(field.Value):
				return nil
			case !isIdent || field.Alias != nil || field.Constraint != token.ILLEGAL || !slices.Contains(file.Decls, ast.Decl(field)):
				excluded[name] = true
			case strings.HasPrefix(name, "#"):
				definitions[name] = append(definitions[name], declaration{file, field})
			}
		}
	}
	maps.DeleteFunc(definitions, func(name string, _ []declaration) bool { return excluded[name] })
	return definitions
}

func embedsValue(decls []ast.Decl) bool {
	return slices.ContainsFunc(decls, func(decl ast.Decl) bool {
		switch decl := decl.(type) {
		case *ast.EmbedDecl:
			return true
		case *ast.Comprehension:
			body, ok := decl.Value.(*ast.StructLit)
			return !ok || decl.Fallback != nil || embedsValue(body.Elts)
		}
		return false
	})
}

func hasHiddenField(e ast.Expr) (found bool) {
	ast.Walk(e, func(n ast.Node) bool {
		if field, ok := n.(*ast.Field); ok {
			name, isIdent, _ := ast.LabelName(field.Label)
			found = found || isIdent && strings.HasPrefix(name, "_")
		}
		return !found
	}, nil)
	return found
}

// operands returns the places of the operands of a & b & ..., or of e itself if it is anything else.
func operands(e *ast.Expr) []*ast.Expr {
	if binary, ok := (*e).(*ast.BinaryExpr); ok && binary.Op == token.AND {
		return append(operands(&binary.X), operands(&binary.Y)...)
	}
	return []*ast.Expr{e}
}

func namesSchema(e ast.Expr) bool {
	ident, ok := e.(*ast.Ident)
	if !ok {
		return false
	}
	spec, ok := ident.Node.(*ast.ImportSpec)
	if !ok {
		return false
	}
	path, _ := literal.Unquote(spec.Path.Value) // the loader has already validated it
	return isSchema(path)
}

// fieldsIn returns the fields among the declarations, and those under each `for` and `if`.
func fieldsIn(decls []ast.Decl) []*ast.Field {
	var fields []*ast.Field
	for _, decl := range decls {
		switch decl := decl.(type) {
		case *ast.Field:
			fields = append(fields, decl)
		case *ast.Comprehension:
			if body, ok := decl.Value.(*ast.StructLit); ok {
				fields = append(fields, fieldsIn(body.Elts)...)
			}
		}
	}
	return fields
}
