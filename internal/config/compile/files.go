package compile

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/schema"
)

// files interprets positions in the user's files.
// It formats them, and tells whether a position is in one resource's declaration or in code that several resources share.
type files struct {
	workDir string
	module  string               // the module root; CUE names embedded files relative to it
	syntax  map[string]*ast.File // the root package's files
	// shared maps each of those files to the sorted spans of its pattern constraints, definitions and hidden fields.
	shared  map[string]func() []span
	helpers func() map[string][]ast.Node // see findHelpers
	lines   map[string][]string          // caches the files that lineAt has read

	alternatives func() []*ast.SelectorExpr // see findAlternatives
	labels       func() map[string]bool     // see findLabels

	// originalText holds the source text of each number or boolean in a data file that CUE would format differently.
	originalText map[token.Pos]string
	dataFiles    map[string]bool   // by absolute name
	dataFields   map[string]string // the display name of the file that fills each hidden field
}

// readFile returns a file's content as CUE's loader sees it, without a byte order mark.
// It refuses a file that is too large, and a pipe or a device, which could block.
func readFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := document.ReadAll(file)
	return bytes.TrimPrefix(content, []byte("\uFEFF")), err
}

type span struct{ start, end int }

func newFiles() *files {
	workDir, _ := os.Getwd() // on error, file names are not shortened
	return &files{
		workDir: workDir, syntax: map[string]*ast.File{}, shared: map[string]func() []span{}, lines: map[string][]string{},
		dataFiles: map[string]bool{}, dataFields: map[string]string{}, originalText: map[token.Pos]string{},
	}
}

// setPackage records the root package's files.
func (f *files) setPackage(instance *build.Instance) {
	f.module = instance.Root
	written := instance.Files // data files are appended later
	f.helpers = sync.OnceValue(func() map[string][]ast.Node { return findHelpers(written) })
	f.alternatives = sync.OnceValue(func() []*ast.SelectorExpr { return findAlternatives(written) })
	f.labels = sync.OnceValue(func() map[string]bool { return findLabels(written) })
	for _, file := range instance.Files {
		f.syntax[file.Filename] = file
		f.shared[file.Filename] = sync.OnceValue(func() []span { return sharedSpans(file) })
	}
}

// addData records a data file. A file that is merged at the top level counts as the resources' own declarations.
// A file that fills a hidden field counts as shared.
func (f *files) addData(file dataFile) {
	f.dataFiles[file.filename] = true
	if file.field == "" {
		f.shared[file.filename] = func() []span { return nil }
	} else {
		f.dataFields[file.field] = f.relative(file.filename)
	}
}

func (f *files) isData(p token.Pos) bool { return f.dataFiles[p.Filename()] }

func (f *files) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(f.workDir, name)
}

// relative returns name relative to the working directory, unless the relative path would go through the root directory.
func (f *files) relative(name string) string {
	short, err := filepath.Rel(f.workDir, name)
	if err != nil || strings.HasSuffix(short, name) {
		return name
	}
	return short
}

func (f *files) pos(p token.Pos) diag.Pos {
	if !p.IsValid() {
		return diag.Pos{}
	}
	position := p.Position()
	if !filepath.IsAbs(position.Filename) {
		position.Filename = filepath.Join(f.module, position.Filename)
	}
	return diag.Pos{File: f.relative(position.Filename), Line: position.Line, Column: position.Column}
}

// inUserFile reports whether the position is in one of the user's files, and not in the prelude, the schema or CUE's standard library.
func inUserFile(p token.Pos) bool {
	name := p.Filename()
	if extension := filepath.Ext(name); extension != ".cue" {
		return extension != "" || filepath.IsAbs(name) // a data file or an @embed file
	}
	return filepath.IsAbs(name) && !strings.HasSuffix(filepath.ToSlash(filepath.Dir(name)), "/"+schema.ImportPath)
}

// userPositions returns the positions of an error that are in the user's files.
func userPositions(err error) []token.Pos {
	return slices.DeleteFunc(cueerrors.Positions(err), func(p token.Pos) bool { return !inUserFile(p) })
}

// isOwn reports whether the position is in a resource's own declaration, and not
// in a template, a policy or an imported package.
func (f *files) isOwn(p token.Pos) bool {
	spans, ok := f.shared[p.Filename()]
	if !ok {
		return false
	}
	_, shared := slices.BinarySearchFunc(spans(), p.Offset(), func(s span, offset int) int {
		switch {
		case s.end <= offset:
			return -1
		case s.start > offset:
			return 1
		}
		return 0
	})
	return !shared
}

func sharedSpans(file *ast.File) []span {
	var spans []span
	ast.Walk(file, func(n ast.Node) bool {
		if !isShared(n) {
			return true
		}
		spans = append(spans, span{n.Pos().Offset(), n.End().Offset()})
		return false
	}, nil)
	return spans
}

func isShared(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.Ellipsis, *ast.LetClause:
		return true
	case *ast.Field:
		_, pattern := n.Label.(*ast.ListLit)
		return pattern || isHelper(n.Label)
	}
	return false
}

// isHelper reports whether the label names a helper, which is a hidden field or a definition.
func isHelper(label ast.Label) bool {
	ident, ok := label.(*ast.Ident)
	return ok && (strings.HasPrefix(ident.Name, "_") || strings.HasPrefix(ident.Name, "#"))
}

// labelsAt returns the labels of the fields that enclose p, outermost first. A pattern constraint's label is anyLabel.
func (f *files) labelsAt(p token.Pos) []string {
	var labels []string
	for _, n := range f.enclosing(p) {
		if field, ok := n.(*ast.Field); ok {
			name, _, _ := ast.LabelName(field.Label)
			if _, pattern := field.Label.(*ast.ListLit); pattern {
				name = anyLabel
			}
			labels = append(labels, name)
		}
	}
	return labels
}

const anyLabel = "[_]"

// within returns the positions that are inside the field at path, which starts at the top level.
func (f *files) within(places []token.Pos, path ...string) []token.Pos {
	return slices.DeleteFunc(slices.Clone(places), func(p token.Pos) bool {
		labels := f.labelsAt(p)
		return len(labels) < len(path) || !slices.Equal(labels[:len(path)], path)
	})
}

// enclosing returns the nodes that contain p, outermost first.
func (f *files) enclosing(p token.Pos) []ast.Node {
	file := f.syntax[p.Filename()]
	if file == nil {
		return nil
	}
	var nodes []ast.Node
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		if n != file && (p.Offset() < n.Pos().Offset() || n.End().Offset() <= p.Offset()) {
			return false
		}
		nodes = append(nodes, n)
		var decls []ast.Decl
		switch n := n.(type) {
		case *ast.File:
			decls = n.Decls
		case *ast.StructLit:
			decls = n.Elts
		default:
			return true
		}
		// Use binary search, because a file or a struct may declare thousands of services.
		if i := sort.Search(len(decls), func(i int) bool { return p.Offset() < decls[i].End().Offset() }); i < len(decls) {
			ast.Walk(decls[i], visit, nil)
		}
		return false
	}
	ast.Walk(file, visit, nil)
	return nodes
}
