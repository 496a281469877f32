package document

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/runcue/runcue/internal/diag"
)

// Expanding aliases may add at most MaxBytes to a file. aliasCost is the size charged for each expanded node, in addition to its text.
const aliasCost = 64

var (
	placeholder = regexp.MustCompile(`\$\{[A-Za-z_][^{}\n]*\}|%[A-Z_][A-Z0-9_]{2,}%|\$?\{\{[^{}\n]+\}\}`)
	// barePlaceholder also matches a lower-case %name%, which in other contexts may be part of an escaped URL.
	barePlaceholder = regexp.MustCompile(placeholder.String() + `|%[\w.-]+%`)
	tightColon      = regexp.MustCompile(`([{,] *[\w.-]+:)([\[{])`)
	yamlLine        = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// Placeholder returns the first ${VAR}, %VAR% or {{ var }} in the text, or "".
func Placeholder(text string) string { return placeholder.FindString(text) }

// parseYAML parses YAML, tolerating two common errors: unquoted template placeholders, and a missing space as in {app:[db]}.
// If parsing fails, it adds the space, replaces the placeholders' punctuation with private-use characters, and tries again.
func parseYAML(file, text string) ([]*Node, diag.List, error) {
	docs, diags, err := parseStrictYAML(file, text)
	if err == nil || strings.ContainsAny(text, "\uE000\uE001\uE002") {
		return docs, diags, err
	}
	hide := strings.NewReplacer("%", "\uE000", "{", "\uE001", "}", "\uE002")
	repaired := barePlaceholder.ReplaceAllStringFunc(text, hide.Replace)
	repaired = tightColon.ReplaceAllString(repaired, "${1}"+addedSpace+"${2}")
	if repaired == text {
		return nil, nil, err
	}
	docs, diags, err = parseStrictYAML(file, repaired)
	if err != nil {
		return nil, nil, err
	}
	show := strings.NewReplacer("\uE000", "%", "\uE001", "{", "\uE002", "}", addedSpace, "")
	for n := range ListOf(docs...).All() {
		n.Text, n.Name = show.Replace(n.Text), show.Replace(n.Name)
		for i := range n.Fields {
			n.Fields[i].Key = show.Replace(n.Fields[i].Key)
		}
	}
	return docs, diags, nil
}

// addedSpace is the space that parseYAML inserts.
// It includes a YAML tag, which lists and mappings ignore, so that it can be found and removed if it ends up inside a string.
const addedSpace = " !added-space "

func parseStrictYAML(file, text string) ([]*Node, diag.List, error) {
	c := yamlConverter{file: file}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var docs []*Node
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return docs, c.diags, nil
		}
		if err != nil {
			return nil, nil, yamlError(file, text, err)
		}
		doc, err := c.convert(root.Content[0], 0, nil)
		if err != nil {
			return nil, nil, err
		}
		if doc.Kind != Null {
			docs = append(docs, doc)
		}
	}
}

func yamlError(file, text string, err error) error {
	pos, reason := diag.Pos{File: file}, err.Error()
	if m := yamlLine.FindStringSubmatch(reason); m != nil {
		pos.Line, _ = strconv.Atoi(m[1]) // Line stays 0 if the error has no line number
		reason = reason[len(m[0]):]
	}
	if strings.HasPrefix(reason, "unknown anchor") { // do not show the anchor name, which may be a password
		reason = "a value that starts with * is read as an alias, and this one has no anchor; put it in quotes"
	}
	if fix := causeIn(text, max(pos.Line, 1)); fix != "" { // the parser omits the line number for line 1
		pos.Line, reason = max(pos.Line, 1), fix
	}
	if strings.Contains(reason, "cannot start any token") {
		reason += "; indent with spaces and not tabs, and put a value that starts with @, % or ` in quotes"
	}
	return &syntaxError{pos, notYAML + reason}
}

type yamlConverter struct {
	file    string
	aliased int // bytes that aliases have added
	diags   diag.List
}

func (c *yamlConverter) pos(y *yaml.Node) diag.Pos {
	return diag.Pos{File: c.file, Line: y.Line, Column: y.Column}
}

// convert converts y to a Node. alias is the outermost alias that led to y, or nil.
func (c *yamlConverter) convert(y *yaml.Node, depth int, alias *yaml.Node) (*Node, error) {
	if alias != nil {
		c.aliased += aliasCost + len(y.Value)
		if c.aliased > MaxBytes || depth > maxDepth {
			return nil, &syntaxError{c.pos(alias), fmt.Sprintf("the alias *%s expands too far; write its value out", alias.Value)}
		}
	}
	if depth > maxDepth {
		return nil, tooDeep(c.pos(y))
	}
	switch y.Kind {
	case yaml.AliasNode:
		if alias == nil {
			alias = y
		}
		return c.convert(y.Alias, depth, alias)
	case yaml.MappingNode:
		return c.mapping(y, depth, alias)
	case yaml.SequenceNode:
		list := &Node{Kind: List, Pos: c.pos(y)}
		for _, item := range y.Content {
			n, err := c.convert(item, depth+1, alias)
			if err != nil {
				return nil, err
			}
			list.Items = append(list.Items, n)
		}
		return list, nil
	}
	return c.scalar(y)
}

func (c *yamlConverter) scalar(y *yaml.Node) (*Node, error) {
	n := &Node{Text: y.Value, Pos: c.pos(y)}
	if y.Style == 0 {
		if err := checkPlainScalar(n.Text, n.Pos); err != nil {
			return nil, err
		}
	}
	switch y.ShortTag() {
	case "!!null":
		n.Kind = Null
	case "!!int", "!!float", "!!bool":
		n.Kind = Literal
	case "!!str", "!!timestamp", "!!merge":
		n.Kind = String
	default:
		if y.Value == "" { // the tag is the whole value, which may be a password
			return nil, &syntaxError{n.Pos, "a value that starts with ! is read as a YAML tag; put it in quotes"}
		}
		return nil, &syntaxError{n.Pos, fmt.Sprintf("the YAML tag %s is not supported; write the value out, in quotes", y.ShortTag())}
	}
	return n, nil
}

func (c *yamlConverter) mapping(y *yaml.Node, depth int, alias *yaml.Node) (*Node, error) {
	b := newMapBuilder(c.pos(y))
	var merged []*Node
	for i := 0; i < len(y.Content); i += 2 {
		key, err := c.convert(y.Content[i], depth+1, alias)
		if err != nil {
			return nil, err
		}
		value, err := c.convert(y.Content[i+1], depth+1, alias)
		switch {
		case err != nil:
			return nil, err
		case key.Is(List) || key.Is(Map):
			return nil, &syntaxError{key.Pos, "a key must be text; if this file is a template, render it first"}
		case y.Content[i].ShortTag() != "!!merge":
			b.set(key.Text, value, key.Pos, &c.diags)
		case value.Is(List):
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if !source.Is(Map) {
			return nil, &syntaxError{source.Pos, "<< takes a mapping or a list of mappings"}
		}
		for _, f := range source.Fields {
			b.add(f)
		}
	}
	return b.node, nil
}
