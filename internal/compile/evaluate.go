package compile

import (
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"

	"github.com/runcue/runcue/schema"
)

// An evaluator gives the package's value, with the project numbers in the prelude.
type evaluator func(numbers map[string]string) cue.Value

func (s *Source) evaluate(numbers map[string]string) cue.Value {
	return s.build(cuecontext.New(), numbers)
}

// evaluateWithoutSchema evaluates as if the schema allowed everything. The
// schema turns one mistake into a cascade of failed alternatives, whereas
// without it the mistake reaches the decoder, which can name the fix.
func (s *Source) evaluateWithoutSchema(numbers map[string]string) cue.Value {
	imported := s.schema()
	strict := imported.Files
	defer func() { imported.Files = strict }()

	open := &ast.File{Filename: preludeName, Decls: []ast.Decl{&ast.Package{Name: ast.NewIdent(imported.PkgName)}}}
	for _, file := range strict {
		for _, decl := range file.Decls {
			if field, ok := decl.(*ast.Field); ok {
				name, _, _ := ast.LabelName(field.Label)
				open.Decls = append(open.Decls, &ast.Field{Label: ast.NewIdent(name), Value: ast.NewIdent("_")})
			}
		}
	}
	imported.Files = []*ast.File{open}
	// A user's definition that extends the schema would now close over its own few fields.
	return s.build(cuecontext.New(cuecontext.CUE_DEBUG("opendef")), numbers)
}

// schema returns the schema's package if the user's imports it, directly or not.
func (s *Source) schema() *build.Instance {
	for _, imported := range s.instance.Dependencies() {
		if ast.ParseImportPath(imported.ImportPath).Path == schema.ImportPath {
			return imported
		}
	}
	return nil
}

// preludeName is the file name of the CUE that the compiler adds.
const preludeName = "<runcue>"

func (s *Source) build(ctx *cue.Context, numbers map[string]string) cue.Value {
	text := prelude(numbers)
	if name := s.instance.PkgName; name != "" && name != "_" {
		text = "package " + name + "\n" + text
	}
	file, err := parser.ParseFile(preludeName, text)
	if err != nil {
		panic(err) // the prelude is fixed text and quoted strings
	}
	instance := *s.instance
	instance.Files = append(slices.Clone(instance.Files), file)
	return ctx.BuildInstance(&instance)
}

// quote gives a string as a CUE literal.
func quote(text string) string { return literal.String.Quote(text) }
