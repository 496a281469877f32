package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/runcue/runcue/internal/diag"
)

type jsonParser struct {
	decoder *json.Decoder
	text    string
	offset  int // of pos in text
	pos     diag.Pos
	diags   diag.List
}

func parseJSON(file, text string) ([]*Node, diag.List, error) {
	p := jsonParser{decoder: json.NewDecoder(strings.NewReader(text)), text: text, pos: diag.Pos{File: file, Line: 1, Column: 1}}
	p.decoder.UseNumber()
	var docs []*Node
	for p.decoder.More() {
		doc, err := p.value(0)
		if err != nil {
			return nil, nil, p.explain(err)
		}
		if doc.Kind != Null {
			docs = append(docs, doc)
		}
	}
	if _, err := p.token(); !errors.Is(err, io.EOF) {
		return nil, nil, p.explain(err)
	}
	return docs, p.diags, nil
}

// explain converts the decoder's error to a syntaxError at the token that caused it.
func (p *jsonParser) explain(err error) error {
	if _, placed := errors.AsType[*syntaxError](err); placed {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &syntaxError{p.pos, "not valid JSON: the file ends in the middle of a value; check the command that wrote it"}
	}
	const fix = "JSON has no comments or trailing commas, and all strings need double quotes"
	cause := cmp.Or(oddCharacterAt(p.text[p.offset:]), causeIn(p.text, p.pos.Line), fix)
	return &syntaxError{p.pos, fmt.Sprintf("not valid JSON: %v; %s", err, cause)}
}

// token returns the next token and moves pos to its start.
func (p *jsonParser) token() (json.Token, error) {
	start := len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\r\n,:"))
	for _, r := range p.text[p.offset:start] {
		p.pos.Column++
		if r == '\n' {
			p.pos.Line, p.pos.Column = p.pos.Line+1, 1
		}
	}
	p.offset = start
	return p.decoder.Token()
}

func (p *jsonParser) value(depth int) (*Node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		return &Node{Kind: Null, Text: "null", Pos: p.pos}, nil
	case string:
		return &Node{Kind: String, Text: token, Pos: p.pos}, nil
	case json.Delim:
		if depth > maxDepth {
			return nil, tooDeep(p.pos)
		}
		if token == '[' {
			return p.array(depth)
		}
		return p.object(depth)
	}
	return &Node{Kind: Literal, Text: fmt.Sprint(token), Pos: p.pos}, nil
}

func (p *jsonParser) array(depth int) (*Node, error) {
	list := &Node{Kind: List, Pos: p.pos}
	for p.decoder.More() {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	_, err := p.token()
	return list, err
}

func (p *jsonParser) object(depth int) (*Node, error) {
	b := newMapBuilder(p.pos)
	for p.decoder.More() {
		key, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		value, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		b.set(key.Text, value, key.Pos, &p.diags)
	}
	_, err := p.token()
	return b.node, err
}

// JSON returns the node as JSON on one line.
func (n *Node) JSON() string {
	var b bytes.Buffer
	n.writeJSON(&b)
	return b.String()
}

// IndentedJSON returns the node as the content of a JSON file.
func (n *Node) IndentedJSON() ([]byte, error) {
	var b bytes.Buffer
	err := json.Indent(&b, []byte(n.JSON()+"\n"), "", "  ")
	return b.Bytes(), err
}

func (n *Node) writeJSON(b *bytes.Buffer) {
	switch n.Kind {
	case Null:
		b.WriteString("null")
	case Literal:
		b.WriteString(n.Text)
	case String:
		encoder := json.NewEncoder(b)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(n.Text) // encoding a string to a buffer cannot fail
		b.Truncate(b.Len() - len("\n"))
	case List:
		b.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				b.WriteByte(',')
			}
			item.writeJSON(b)
		}
		b.WriteByte(']')
	case Map:
		b.WriteByte('{')
		for i, f := range n.Fields {
			if i > 0 {
				b.WriteByte(',')
			}
			Text(f.Key).writeJSON(b)
			b.WriteByte(':')
			f.Value.writeJSON(b)
		}
		b.WriteByte('}')
	}
}
