package document

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// ambiguous matches any string that a YAML 1.1 or 1.2 parser might read as a boolean, a null, a special
// key, a number in any base, or a date.
var ambiguous = regexp.MustCompile(`(?i)^(|y|n|yes|no|on|off|true|false|null|~|=|<<|[-+]?\.(inf|nan)|[-+]?[._\d][-+._:\da-fotxz ]*)$`)

// YAML returns the documents as a YAML stream, in which every string reads back
// as that string in both YAML 1.1 and 1.2.
func YAML(docs ...*Node) ([]byte, error) {
	var b bytes.Buffer
	for i, doc := range docs {
		if i > 0 {
			b.WriteString("---\n")
		}
		encoder := yaml.NewEncoder(&b)
		encoder.SetIndent(2)
		if err := encoder.Encode(doc.yaml()); err != nil {
			return nil, err
		}
		if err := encoder.Close(); err != nil {
			return nil, err
		}
	}
	return b.Bytes(), nil
}

func (n *Node) yaml() *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case String:
		y.Tag = "!!str"
		if ambiguous.MatchString(n.Text) || strings.ContainsFunc(n.Text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			y.Style = yaml.DoubleQuotedStyle
		}
	case List:
		y.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			y.Content = append(y.Content, item.yaml())
		}
	case Map:
		y.Kind = yaml.MappingNode
		for _, f := range n.Fields {
			y.Content = append(y.Content, Text(f.Key).yaml(), f.Value.yaml())
		}
	}
	return y
}
