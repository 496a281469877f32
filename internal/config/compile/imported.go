package compile

import (
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/schema"
)

// A schemaMode says what part the schema has in an evaluation.
type schemaMode int

const (
	schemaAbsent  schemaMode = iota // the package does not import it
	schemaSkipped                   // so far, it adds nothing to the decoder's checks
	schemaUnified
)

// compileWithSchema compiles a package that imports the schema.
//
// Unifying the schema in triples the time. Where it is applied to whole services
// alone, it checks what the decoder checks anyway, so it is left out at first.
// That result stands if it satisfies the schema. If not, the schema is unified in,
// since it may refuse a value or rule out the alternative that was at fault.
func (s *Source) compileWithSchema(numbers map[string]string) (*fleet.Fleet, diag.List) {
	if s.mode == schemaSkipped {
		f, r := s.compile(numbers, s.evaluate)
		if f != nil && !slices.ContainsFunc(r.diags, schemaMayMend) && s.withinLimits(r.integers) {
			return f, r.diags
		}
		s.mode = schemaUnified
	}
	f, r := s.compile(numbers, s.evaluate)
	if r.diags.HasErrors() {
		if plain, better := s.compile(numbers, s.evaluateForMessages); plain != nil {
			return f, prefer(better.diags, plain.Uncompiled, r.diags)
		}
	}
	return f, r.diags
}

// schemaMayMend is false for a reference to nothing, since the schema adds no field.
func schemaMayMend(d diag.Diagnostic) bool {
	return d.Severity == diag.Error && d.Rule != checkReference
}

// evaluateForMessages evaluates as if the schema allowed everything. The
// schema turns one mistake into a cascade of failed alternatives, whereas
// without it the mistake reaches the decoder, which can name the fix.
func (s *Source) evaluateForMessages(numbers map[string]string) cue.Value {
	// A user's definition that extends the schema would now close over its own few fields.
	return s.buildWithOpenSchema(cuecontext.New(cuecontext.CUE_DEBUG("opendef")), numbers)
}

// buildWithOpenSchema builds the package with _ for each of the schema's definitions.
func (s *Source) buildWithOpenSchema(ctx *cue.Context, numbers map[string]string) cue.Value {
	strict := s.schema.Files
	defer func() { s.schema.Files = strict }()

	open := &ast.File{Filename: preludeName, Decls: []ast.Decl{&ast.Package{Name: ast.NewIdent(s.schema.PkgName)}}}
	for _, file := range strict {
		for _, decl := range file.Decls {
			if field, ok := decl.(*ast.Field); ok {
				name, _, _ := ast.LabelName(field.Label)
				open.Decls = append(open.Decls, &ast.Field{Label: ast.NewIdent(name), Value: ast.NewIdent("_")})
			}
		}
	}
	s.schema.Files = []*ast.File{open}
	return s.build(ctx, numbers)
}

// prefer returns the better diagnostics, and the others only for resources that compiled
// without the schema. An error in a template is reported through the resources that use it.
func prefer(better diag.List, uncompiled []string, others diag.List) diag.List {
	explained := map[string]bool{}
	for _, d := range better {
		if d.Severity == diag.Error {
			explained[d.Service], explained[""] = true, true
		}
	}
	for _, key := range uncompiled {
		explained[key] = true
	}
	return append(better, slices.DeleteFunc(others, func(d diag.Diagnostic) bool { return explained[d.Service] })...)
}

// An integer is a value that some service gives to a field.
type integer struct {
	field protoreflect.FieldDescriptor
	value int64
}

// withinLimits reports whether the schema allows each of the integers.
// Their bounds are all that it checks and the decoder does not.
func (s *Source) withinLimits(integers map[integer]bool) bool {
	definitions := cuecontext.New().BuildInstance(s.schema)
	for i := range integers {
		message, field := cue.Def(string(i.field.Parent().Name())), cue.Str(i.field.JSONName()).Optional()
		if definitions.LookupPath(cue.MakePath(message, field)).FillPath(cue.Path{}, i.value).Err() != nil {
			return false
		}
	}
	return true
}

// importedSchema returns the schema's package if the instance imports it, directly or not.
func importedSchema(instance *build.Instance) *build.Instance {
	for _, imported := range instance.Dependencies() {
		if isSchema(imported.ImportPath) {
			return imported
		}
	}
	return nil
}

func isSchema(importPath string) bool {
	return ast.ParseImportPath(importPath).Path == schema.ImportPath
}

// firstMode skips the schema if each use of it has the form `services: KEY: schema.#Service & ...`.
// Any other use, such as a definition that extends it, can mean something else without it.
func firstMode(instance *build.Instance) schemaMode {
	if importedSchema(instance) == nil {
		return schemaAbsent
	}
	for _, imported := range instance.Dependencies() {
		if importedSchema(imported) != nil {
			return schemaUnified
		}
	}
	for _, file := range instance.Files {
		if schemaUses(file) != resourceSchemas(file.Decls) {
			return schemaUnified
		}
	}
	return schemaSkipped
}

// schemaUses counts the file's references to the schema's package.
func schemaUses(file *ast.File) (n int) {
	ast.Walk(file, func(node ast.Node) bool {
		if ident, ok := node.(*ast.Ident); ok && namesSchema(ident) {
			n++
		}
		_, isImport := node.(*ast.ImportDecl)
		return !isImport
	}, nil)
	return n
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
	path, _ := literal.Unquote(spec.Path.Value) // the loader has read it
	return isSchema(path)
}

// resourceSchemas counts the resources among a file's declarations that name their kind's definition.
func resourceSchemas(decls []ast.Decl) (n int) {
	for _, top := range fieldsIn(decls) {
		k := declaredKind(top)
		collection, ok := top.Value.(*ast.StructLit)
		if !ok || k == nil {
			continue
		}
		for _, resource := range fieldsIn(collection.Elts) {
			if !isHelper(resource.Label) {
				n += schemaConjuncts(resource.Value, "#"+string(k.Descriptor().Name()))
			}
		}
	}
	return n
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

// schemaConjuncts counts the operands of a & b & ... that are that definition of the schema.
func schemaConjuncts(e ast.Expr, definition string) int {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		if e.Op == token.AND {
			return schemaConjuncts(e.X, definition) + schemaConjuncts(e.Y, definition)
		}
	case *ast.SelectorExpr:
		if name, _, _ := ast.LabelName(e.Sel); name == definition && namesSchema(e.X) {
			return 1
		}
	}
	return 0
}
