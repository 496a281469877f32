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

// A schemaMode says how an evaluation uses the schema.
type schemaMode int

const (
	schemaAbsent  schemaMode = iota // the package does not import it
	schemaSkipped                   // imported but not unified, because the decoder's checks cover it so far
	schemaUnified
)

// compileWithSchema compiles a package that imports the schema.
//
// Unifying with the schema triples the evaluation time. If the schema is applied only to whole resources,
// it checks the same things as the decoder, so the first attempt skips it. That result is used if it
// satisfies the schema. Otherwise the package is evaluated again with the schema, which may reject a value
// or eliminate the alternative that caused the error.
func (s *Source) compileWithSchema(numbers map[string]string) (*fleet.Fleet, diag.List) {
	if s.mode == schemaSkipped {
		f, r := s.compile(numbers, s.evaluate)
		if f != nil && !slices.ContainsFunc(r.diags, schemaMayFix) && s.withinLimits(r.integers) {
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

// schemaMayFix reports whether unifying with the schema could remove the error.
// It cannot fix an undefined reference, because the schema adds no fields.
func schemaMayFix(d diag.Diagnostic) bool {
	return d.Severity == diag.Error && d.Rule != checkReference
}

// evaluateForMessages evaluates as if the schema allowed everything. The schema turns one error into a cascade of
// failed alternatives. Without it, the error reaches the decoder, which can suggest a fix.
func (s *Source) evaluateForMessages(numbers map[string]string) cue.Value {
	// Open all definitions. Otherwise a user's definition that extends the schema would allow only the few fields that it adds.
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

// prefer returns the better diagnostics, plus those of others that concern resources that compiled without the schema.
// An error in a template is reported through the resources that use it.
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

// An integer is a value that some resource assigns to an integer field.
type integer struct {
	field protoreflect.FieldDescriptor
	value int64
}

// withinLimits reports whether the schema allows each of the integers.
// Integer bounds are the only thing that the schema checks and the decoder does not.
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

// firstMode returns the initial schema mode.
// The schema is skipped if every use of it has the form `services: KEY: schema.#Service & ...`.
// Any other use, such as a definition that extends the schema, could evaluate differently without it.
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
	path, _ := literal.Unquote(spec.Path.Value) // the loader has already validated it
	return isSchema(path)
}

// resourceSchemas counts the resources in decls that are unified with the schema's definition for their kind.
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

// schemaConjuncts counts the operands of a & b & ... that refer to the named schema definition.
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
