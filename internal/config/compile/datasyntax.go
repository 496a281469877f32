package compile

import (
	"path/filepath"
	"regexp"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/convert/document"
)

// syntax converts the data to a CUE file of the package, preserving its lines and columns.
// Each document becomes a separate declaration, so the documents must unify.
// For each number or boolean that CUE would format differently, syntax records the source text in originalText.
func (d dataFile) syntax(packageName string, originalText map[token.Pos]string) *ast.File {
	c := dataConverter{file: d.tokenFile(), isYAML: !strings.EqualFold(filepath.Ext(d.filename), ".json"), originalText: originalText}
	file := &ast.File{Filename: d.filename}
	if packageName != "" && packageName != "_" {
		file.Decls = append(file.Decls, &ast.Package{Name: ast.NewIdent(packageName)})
	}
	c.lineStarts = c.file.Lines()
	for _, doc := range d.docs {
		if d.field == "" {
			file.Decls = append(file.Decls, c.fields(doc)...)
		} else {
			label := &ast.Ident{NamePos: c.pos(doc), Name: d.field}
			file.Decls = append(file.Decls, &ast.Field{Label: label, Value: c.expr(doc)})
		}
	}
	return file
}

// tokenFile returns a line table that covers the position of every node. CUE positions are byte offsets, but nodes have
// only lines and columns. So each line is given the length of its largest column.
func (d dataFile) tokenFile() *token.File {
	var widths []int
	for n := range document.ListOf(d.docs...).All() {
		for len(widths) < n.Pos.Line {
			widths = append(widths, 1)
		}
		if n.Pos.Line > 0 {
			widths[n.Pos.Line-1] = max(widths[n.Pos.Line-1], n.Pos.Column)
		}
	}
	starts, size := make([]int, len(widths)), 0
	for i, width := range widths {
		starts[i] = size
		size += width
	}
	file := token.NewFile(d.filename, -1, size)
	file.SetLines(starts)
	return file
}

type dataConverter struct {
	file         *token.File
	lineStarts   []int
	isYAML       bool
	originalText map[token.Pos]string
}

func (c dataConverter) pos(n *document.Node) token.Pos {
	return c.file.Pos(c.lineStarts[n.Pos.Line-1]+n.Pos.Column-1, token.NoRelPos)
}

// fields quotes every key, so that _x and #x are regular fields.
func (c dataConverter) fields(n *document.Node) []ast.Decl {
	decls := make([]ast.Decl, len(n.Fields))
	for i, field := range n.Fields {
		label := &ast.BasicLit{ValuePos: c.pos(field.Value), Kind: token.STRING, Value: quote(field.Key)}
		decls[i] = &ast.Field{Label: label, Value: c.expr(field.Value)}
	}
	return decls
}

func (c dataConverter) expr(n *document.Node) ast.Expr {
	at := c.pos(n)
	switch n.Kind {
	case document.Map:
		return &ast.StructLit{Lbrace: at, Elts: c.fields(n), Rbrace: at}
	case document.List:
		items := make([]ast.Expr, len(n.Items))
		for i, item := range n.Items {
			items[i] = c.expr(item)
		}
		return &ast.ListLit{Lbrack: at, Elts: items, Rbrack: at}
	case document.Null:
		return &ast.BasicLit{ValuePos: at, Kind: token.NULL, Value: "null"}
	case document.Literal:
		kind, value := c.literal(n.Text)
		if kind != token.STRING && (value != n.Text || strings.HasPrefix(value, "0o")) {
			c.originalText[at] = n.Text
		}
		return &ast.BasicLit{ValuePos: at, Kind: kind, Value: value}
	default:
		return &ast.BasicLit{ValuePos: at, Kind: token.STRING, Value: quote(n.Text)}
	}
}

var (
	integerText  = regexp.MustCompile(`^(0|-?[1-9]\d*|0o[0-7]+)$`)
	fractionText = regexp.MustCompile(`^-?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`)
	// hashText matches a short commit hash that YAML parses as a number.
	hashText = regexp.MustCompile(`^\d+e\d+$`)
)

// literal converts a number or a boolean to a CUE literal. A YAML number that would lose its meaning as a number stays
// a string. Examples are 007, +15555550123, 0x1F, 1_000, 1234e56 and .inf.
func (c dataConverter) literal(text string) (token.Token, string) {
	switch {
	case strings.EqualFold(text, "true"):
		return token.TRUE, "true"
	case strings.EqualFold(text, "false"):
		return token.FALSE, "false"
	case integerText.MatchString(text):
		return token.INT, text
	case c.isYAML && (hashText.MatchString(text) || text == "-0"):
		return token.STRING, quote(text)
	case fractionText.MatchString(text):
		return token.FLOAT, text
	}
	return token.STRING, quote(text)
}
