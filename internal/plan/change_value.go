package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/secret"
)

// Hidden stands in for a value, or a part of one, that is not shown.
const Hidden = secret.Hidden

// A Kind says what a Value holds.
type Kind int

// The kinds.
const (
	Absent Kind = iota
	Text
	File
	List  // of texts
	Other // a number, a boolean, a secret reference or the traffic
)

// A Value is one side of a change, as it may be shown.
type Value struct {
	Kind Kind
	// JSON is the API's form, and nil if the value is absent.
	JSON json.RawMessage
	// Items holds the lines of each item of a list. A text or a file is one item.
	Items [][]Line
}

// A Line is a line of text without its end. Two lines of one change are equal only if what they hide is too.
type Line struct {
	Text string
	// HiddenID tells hidden parts apart within a change, and says nothing else about them. It is 0 if there are none.
	HiddenID int
}

// Sides returns the values before and after. Unless reveal is set, each part that looks like a credential is replaced by Hidden.
func (c Change) Sides(reveal bool) (before, after Value) {
	if reveal {
		c.secretsBefore, c.secretsAfter = nil, nil
	}
	ids := map[string]int{}
	return c.decode(c.before).hide(c.secretsBefore, ids), c.decode(c.after).hide(c.secretsAfter, ids)
}

// Values returns the JSON of Sides.
func (c Change) Values(reveal bool) (before, after json.RawMessage) {
	if reveal || !c.Secret {
		return c.before, c.after
	}
	from, to := c.Sides(false)
	return from.JSON, to.JSON
}

// HiddenChanged reports whether both sides hide something, and not the same.
func (c Change) HiddenChanged() bool {
	if !c.secretsBefore.any() || !c.secretsAfter.any() {
		return false
	}
	return !slices.Equal(c.secretsBefore.in(c.decode(c.before)), c.secretsAfter.in(c.decode(c.after)))
}

// A literal is one side of a change with nothing hidden.
type literal struct {
	kind  Kind
	json  json.RawMessage
	texts []string
}

func (c Change) decode(raw json.RawMessage) literal {
	var (
		file []byte
		text string
		list []string
	)
	switch {
	case raw == nil:
		return literal{kind: Absent}
	case c.file && json.Unmarshal(raw, &file) == nil:
		return literal{File, raw, []string{string(file)}}
	case json.Unmarshal(raw, &text) == nil:
		return literal{Text, raw, []string{text}}
	case json.Unmarshal(raw, &list) == nil:
		return literal{List, raw, list}
	}
	return literal{kind: Other, json: raw}
}

// secrets holds the parts to hide in each text of a literal. It may be nil if there are none.
type secrets [][]secret.Span

func (s secrets) any() bool {
	return slices.ContainsFunc(s, func(spans []secret.Span) bool { return len(spans) > 0 })
}

func (s secrets) in(l literal) []string {
	var parts []string
	for i, spans := range s {
		for _, span := range spans {
			parts = append(parts, l.texts[i][span.Start:span.End])
		}
	}
	return parts
}

func (s secrets) extend(l literal, known []string) {
	for i := range s {
		s[i] = secret.Extend(s[i], l.texts[i], known)
	}
}

func without(texts, others []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return slices.Contains(others, text) })
}

// findSecrets takes the name that the user gave the value, or "".
func (c *Change) findSecrets(name string) {
	before, after := c.decode(c.before), c.decode(c.after)
	c.secretsBefore, c.secretsAfter = before.secrets(name), after.secrets(name)
	// A credential that has only moved, as to a flag with a shorter name, is still one.
	wasHidden, isHidden := c.secretsBefore.in(before), c.secretsAfter.in(after)
	c.secretsBefore.extend(before, without(isHidden, wasHidden))
	c.secretsAfter.extend(after, without(wasHidden, isHidden))
	// What replaces a credential or a reference to one, or is replaced by it, is a credential too.
	if before.isCredential(c.secretsBefore) || after.isCredential(c.secretsAfter) {
		c.secretsBefore, c.secretsAfter = before.whole(name), after.whole(name)
	}
	c.Secret = c.secretsBefore.any() || c.secretsAfter.any()
}

func (l literal) secrets(name string) secrets {
	switch l.kind {
	case Text, File:
		return secrets{secret.Find(name, l.texts[0])}
	case List:
		return secret.FindInArgs(l.texts)
	}
	return nil
}

// isCredential reports whether the whole literal is a credential, or a reference to one.
func (l literal) isCredential(found secrets) bool {
	return l.kind == Text && slices.Equal(found.in(l), l.texts) || bytes.HasPrefix(l.json, []byte(`{"secretKeyRef":`))
}

// whole hides all of a text, unless it is evidently no credential.
func (l literal) whole(name string) secrets {
	if l.kind != Text || secret.Evident(name, l.texts[0]) {
		return nil
	}
	return secrets{{{Start: 0, End: len(l.texts[0])}}}
}

// hide numbers each line's hidden parts in ids.
func (l literal) hide(found secrets, ids map[string]int) Value {
	v := Value{Kind: l.kind, JSON: l.json}
	var shown []string
	for i, text := range l.texts {
		var spans []secret.Span
		if found != nil {
			spans = found[i]
		}
		masked, lines := mask(text, spans, ids)
		shown, v.Items = append(shown, masked), append(v.Items, lines)
	}
	switch {
	case !found.any():
	case l.kind == List:
		v.JSON = encode(shown)
	case l.kind == File:
		v.JSON = encode([]byte(shown[0]))
	default:
		v.JSON = encode(shown[0])
	}
	return v
}

// mask returns the text with Hidden for each span, both whole and in lines.
func mask(text string, spans []secret.Span, ids map[string]int) (string, []Line) {
	var b strings.Builder
	hiddenOn := map[int][]string{} // by line
	line, done := 0, 0
	for _, span := range spans {
		b.WriteString(text[done:span.Start] + Hidden)
		line += strings.Count(text[done:span.Start], "\n")
		hiddenOn[line] = append(hiddenOn[line], text[span.Start:span.End])
		done = span.End
	}
	b.WriteString(text[done:])

	var lines []Line
	for i, shown := range strings.Split(b.String(), "\n") {
		id := 0
		if parts := hiddenOn[i]; parts != nil {
			key := fmt.Sprintf("%q", parts)
			if ids[key] == 0 {
				ids[key] = len(ids) + 1
			}
			id = ids[key]
		}
		lines = append(lines, Line{shown, id})
	}
	return b.String(), lines
}

// encode gives JSON that leaves <, > and & alone, as that of a value with nothing hidden does.
func encode[T string | []string | []byte](v T) json.RawMessage {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	_ = e.Encode(v) // these types cannot fail
	return bytes.TrimSpace(b.Bytes())
}
