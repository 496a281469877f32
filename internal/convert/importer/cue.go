package importer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/convert/document"
)

// lineWidth is the maximum length of a list or a small struct that is written on one line.
const lineWidth = 72

var identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)

// isBare reports whether the key can be written without quotes.
// An unquoted label shadows an identifier with the same name, so the identifiers that the output uses are quoted.
func isBare(key string) bool {
	return identifier.MatchString(key) && !token.Lookup(key).IsKeyword() &&
		!slices.Contains([]string{"services", "string", "number", "int", "bool", "package", "import"}, key)
}

func label(key string) string {
	switch {
	case key == anyKey:
		return "[string]"
	case isBare(key):
		return key
	}
	return literal.Label.Quote(key)
}

func selector(key string) string {
	if isBare(key) {
		return "." + key
	}
	return "[" + literal.Label.Quote(key) + "]"
}

// A printer writes trees as CUE, and leaves the layout to the formatter.
type printer struct {
	links       *links
	overridable bool // write each value as a default
}

// field writes a field, with structs of one field folded onto its line.
func (p printer) field(labels string, n *document.Node) string {
	for len(n.Fields) == 1 && !isSecret(n) {
		labels, n = labels+": "+label(n.Fields[0].Key), n.Fields[0].Value
	}
	var comments []string
	for _, text := range append([]*document.Node{n}, n.Items...) {
		for _, target := range p.links.legacyTargets(text.Text) {
			comments = append(comments, "// A legacy URL. Writing "+target.reference()+".#url instead makes a new revision.\n")
		}
	}
	slices.Sort(comments)
	return strings.Join(slices.Compact(comments), "") + labels + ": " + p.value(n, isSecret(n))
}

func isSecret(n *document.Node) bool { return n.Get("secret").IsScalar() && n.Name == "secretKeyRef" }

func (p printer) fields(n *document.Node) []string {
	lines := make([]string, len(n.Fields))
	for i, f := range n.Fields {
		lines[i] = p.field(label(f.Key), f.Value)
	}
	return lines
}

// value writes a value. A compact struct goes on one line if it fits.
func (p printer) value(n *document.Node, compact bool) string {
	switch {
	case n.Is(document.Map):
		lines := p.fields(n)
		if line := strings.Join(lines, ", "); len(lines) == 0 || compact && fits(line) {
			return "{" + line + "}"
		}
		return "{\n" + strings.Join(lines, "\n") + "\n}"
	case p.overridable && typeOf(n) != "":
		return "*" + printer{links: p.links}.value(n, compact) + " | " + typeOf(n)
	case n.Is(document.List):
		return p.list(n)
	case n.Is(document.String):
		return p.text(n.Text)
	}
	return n.Text
}

func (p printer) list(n *document.Node) string {
	items := make([]string, len(n.Items))
	for i, item := range n.Items {
		items[i] = p.value(item, true)
	}
	line := strings.Join(items, ", ")
	if len(items) == 1 || fits(line) && !strings.HasPrefix(line, "{") {
		return "[" + line + "]"
	}
	return "[\n" + strings.Join(items, ",\n") + ",\n]"
}

func fits(line string) bool { return len(line) <= lineWidth && !strings.Contains(line, "\n") }

// typeOf returns the type to write after a default, as in *"x" | string. It returns "" for a struct or a list of structs.
// Their fields get the defaults instead, so that an override replaces a value and does not merge with it.
func typeOf(n *document.Node) string {
	switch {
	case n.Is(document.String):
		return "string"
	case n.Is(document.List) && n.Items[0].IsScalar():
		return "[...string]"
	case !n.Is(document.Literal):
		return ""
	case n.Text == "true" || n.Text == "false":
		return "bool"
	case strings.ContainsAny(n.Text, ".e") || strings.HasSuffix(n.Name, "Utilization"):
		return "number"
	}
	return "int"
}

// text writes a string, with references in place of the fleet's URLs.
func (p printer) text(text string) string {
	pieces := p.links.split(text)
	switch {
	case len(pieces) == 1:
		return quote(text)
	case len(pieces) == 2 && pieces[0].text == "" && pieces[1].text == "":
		return pieces[0].reference
	}
	var b strings.Builder
	for _, piece := range pieces {
		quoted := literal.String.Quote(piece.text)
		b.WriteString(quoted[1 : len(quoted)-1])
		if piece.reference != "" {
			b.WriteString(`\(` + piece.reference + ")")
		}
	}
	return `"` + b.String() + `"`
}

// quote picks the most readable literal for the text.
func quote(text string) string {
	plain := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) < 0
	lines := strings.Contains(strings.TrimSpace(text), "\n")
	switch {
	case !plain:
	case lines && !strings.Contains(text+"\n", " \n"): // editors trim trailing spaces
		return literal.String.WithTabIndent(1).Quote(text)
	case strings.ContainsAny(text, `"\`) && !strings.ContainsAny(text, "#\n") && text[0] != '"':
		return `#"` + text + `"#`
	}
	return literal.String.Quote(text)
}
