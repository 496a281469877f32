package compile

import (
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"
)

// An evaluator evaluates the package with the given project numbers in the prelude.
type evaluator func(numbers map[string]string) cue.Value

func (s *Source) evaluate(numbers map[string]string) cue.Value {
	if len(s.shortcut.replacements) > 0 {
		undo := s.shortcut.apply(s.schema)
		defer undo()
	}
	return s.build(cuecontext.New(), numbers)
}

// The file names of the CUE that the compiler adds.
const (
	preludeName = "<runcue>"
	numbersName = "<project numbers>"
)

func (s *Source) build(ctx *cue.Context, numbers map[string]string) cue.Value {
	instance := *s.instance
	instance.Files = append(slices.Clone(instance.Files), s.parse(preludeName, Prelude()), s.parse(numbersName, numberTable(numbers)))
	return ctx.BuildInstance(&instance)
}

// parse parses CUE that the compiler generates as a file of the user's package.
// The package clause goes on the first line, so line numbers do not change.
func (s *Source) parse(filename, text string) *ast.File {
	if name := s.instance.PkgName; name != "" && name != "_" {
		text = "package " + name + ", " + text
	}
	file, err := parser.ParseFile(filename, text, parser.Version(defaultLanguage))
	if err != nil {
		panic(err) // unreachable: the text consists of constants and quoted strings
	}
	return file
}

// quote returns text as a CUE string literal.
func quote(text string) string { return literal.String.Quote(text) }
