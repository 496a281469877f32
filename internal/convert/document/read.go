package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/runcue/runcue/internal/diag"
)

// The rules of this package's diagnostics.
const (
	RuleSyntax  = "import-syntax"  // a file cannot be read
	RuleValue   = "import-value"   // a value is invalid for its field
	RuleDropped = "import-dropped" // a value is omitted from the import
	RuleChanged = "import-changed" // a value is imported in a different form
)

// A syntaxError is a reason why a file cannot be read.
type syntaxError struct {
	pos    diag.Pos
	reason string
}

func (e *syntaxError) Error() string { return e.reason }

func tooDeep(pos diag.Pos) error {
	return &syntaxError{pos, fmt.Sprintf("values are nested more than %d deep", maxDepth)}
}

const (
	notYAML = "not valid YAML or JSON: "
	envFix  = "write NAME: VALUE, or give NAME=VALUE lines to --data in a file whose name ends in .env"
)

var envLine = regexp.MustCompile(`^(export )?[A-Za-z_]\w*=`)

// causeIn returns a fix if the given line starts with a common error, such as a Markdown fence. Otherwise it returns "".
func causeIn(text string, line int) string {
	lines := strings.SplitN(text, "\n", line+1)
	start := strings.TrimSpace(lines[min(line, len(lines))-1])
	switch {
	case strings.HasPrefix(start, "```"):
		return "remove the Markdown fence around the content"
	case strings.HasPrefix(start, "//"):
		return "// does not start a comment here, so remove the line"
	case envLine.MatchString(start):
		return envFix
	}
	return ""
}

// Read returns the non-empty documents of a YAML or JSON file, with aliases and merge keys expanded.
// It rejects a file larger than 16 MiB without reading the rest.
func Read(file string, r io.Reader) ([]*Node, diag.List) { return readWith(parse, file, r) }

// ReadData is like Read, for a file that no schema checks. It parses a .json file strictly as JSON, because YAML would
// accept an invalid value such as NaN as a string. It reads a .env file as a mapping of strings.
func ReadData(file string, r io.Reader) ([]*Node, diag.List) {
	if isDotenv(file) {
		return readWith(parseDotenv, file, r)
	}
	if strings.EqualFold(filepath.Ext(file), ".json") {
		return readWith(parseJSON, file, r)
	}
	return Read(file, r)
}

type parser func(file, text string) ([]*Node, diag.List, error)

func readWith(parse parser, file string, r io.Reader) ([]*Node, diag.List) {
	docs, diags, err := read(parse, file, r)
	if err != nil {
		pos := diag.Pos{File: file}
		if syntax, ok := errors.AsType[*syntaxError](err); ok {
			pos = syntax.pos
		}
		diags.Errorf(RuleSyntax, pos, "", "%v", err)
	}
	return docs, diags
}

func read(parse parser, file string, r io.Reader) ([]*Node, diag.List, error) {
	data, err := ReadAll(r)
	if err != nil {
		return nil, nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, nil, err
	}
	line := 0
	for text := range bytes.Lines(data) {
		line++
		if !utf8.Valid(text) {
			return nil, nil, &syntaxError{diag.Pos{File: file, Line: line}, "this line is not UTF-8; save the file as UTF-8"}
		}
	}
	text := string(data)
	if err := checkValueCount(file, text); err != nil {
		return nil, nil, err
	}
	return parse(file, text)
}

// parse tries JSON first, because the YAML parser rejects some valid JSON, such as the escaped surrogate pairs that gcloud prints.
func parse(file, text string) ([]*Node, diag.List, error) {
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		if docs, diags, err := parseJSON(file, text); err == nil {
			return docs, diags, nil
		}
	}
	docs, diags, err := parseYAML(file, text)
	if err != nil {
		return nil, nil, withCause(text, err)
	}
	if len(docs) == 1 && docs[0].Is(String) && envLine.MatchString(docs[0].Text) {
		return nil, nil, &syntaxError{docs[0].Pos, notYAML + envFix}
	}
	return docs, diags, nil
}

// Embedded parses the JSON or YAML inside a string node. Every resulting node has the string's position.
// A List or a Map is returned unchanged.
func Embedded(n *Node) (*Node, bool) {
	if !n.IsScalar() {
		return n, true
	}
	if checkValueCount("", n.Text) != nil {
		return nil, false
	}
	docs, _, err := parse("", n.Text)
	if err != nil || len(docs) != 1 {
		return nil, false
	}
	for inner := range docs[0].All() {
		inner.Pos = n.Pos
	}
	docs[0].Name = n.Name
	return docs[0], true
}

// A mapBuilder collects the fields of one Map as it is read.
type mapBuilder struct {
	node  *Node
	index map[string]int
}

func newMapBuilder(pos diag.Pos) mapBuilder {
	return mapBuilder{&Node{Kind: Map, Pos: pos}, map[string]int{}}
}

// set adds a field that was written at pos. If the key is repeated, the later value wins and set adds a warning.
func (b mapBuilder) set(key string, value *Node, pos diag.Pos, diags *diag.List) {
	value.Name, value.Pos = key, pos
	for _, item := range value.Items {
		item.Name = "an item of " + key
	}
	if i, repeated := b.index[key]; repeated {
		diags.Warnf(RuleDropped, b.node.Fields[i].Value.Pos, "", "%q is set again on line %d, so this value is left out", key, pos.Line)
		b.node.Fields[i].Value = value
		return
	}
	b.add(Field{key, value})
}

// add adds a field unless its key is there already.
func (b mapBuilder) add(f Field) {
	if _, present := b.index[f.Key]; !present {
		b.index[f.Key] = len(b.node.Fields)
		b.node.Fields = append(b.node.Fields, f)
	}
}
