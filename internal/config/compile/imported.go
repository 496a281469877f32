package compile

import (
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/schema"
)

// compileWithSchema compiles a package that imports the schema.
//
// Unifying each resource with the schema triples the evaluation time, and checks the same things as the
// decoder. So the first attempt takes the shortcut, which leaves that out. Its result is used if it
// satisfies the schema. Otherwise the package is evaluated again with the schema, which may reject a value
// or eliminate the alternative that caused the error.
func (s *Source) compileWithSchema(numbers map[string]string) (*fleet.Fleet, diag.List) {
	if len(s.shortcut.replacements) > 0 {
		f, r := s.compile(numbers, s.evaluate)
		if f != nil && !slices.ContainsFunc(r.diags, s.needsSchema) && s.withinLimits(r.integers) {
			return f, r.diags
		}
		s.shortcut = shortcut{}
	}
	f, r := s.compile(numbers, s.evaluate)
	if r.diags.HasErrors() {
		if plain, better := s.compile(numbers, s.evaluateForMessages); plain != nil {
			return f, prefer(better.diags, plain.Uncompiled, r.diags)
		}
	}
	return f, r.diags
}

// needsSchema reports whether the error could be different without the shortcut. An undefined reference stays as it is,
// because the schema adds no fields. But if it is in a definition that has a copy, it would be reported twice.
func (s *Source) needsSchema(d diag.Diagnostic) bool {
	return d.Severity == diag.Error && (d.Rule != checkReference || len(s.shortcut.copies) > 0)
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
