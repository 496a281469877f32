package change

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/secret"
)

// Hidden stands in for a value, or a part of one, that is not shown.
const Hidden = secret.Hidden

// A Value is one side of a change, as it may be shown: with Hidden in its JSON and its Texts.
type Value struct {
	meaning.Value
	// Items holds the lines of each of the Texts.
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
		c.before.secrets, c.after.secrets = nil, nil
	}
	ids := map[string]int{}
	return c.before.shown(ids), c.after.shown(ids)
}

// Values returns the JSON of Sides.
func (c Change) Values(reveal bool) (before, after json.RawMessage) {
	if reveal || !c.Secret {
		return c.before.JSON, c.after.JSON
	}
	from, to := c.Sides(false)
	return from.JSON, to.JSON
}

// HiddenChanged reports whether both sides hide something, and not the same.
func (c Change) HiddenChanged() bool {
	return c.before.hides() && c.after.hides() && !slices.Equal(c.before.hiddenParts(), c.after.hiddenParts())
}

// shown masks the secrets, and numbers each line's hidden parts in ids.
func (s side) shown(ids map[string]int) Value {
	v := Value{Value: s.Value}
	var texts []string
	for i, text := range s.Texts {
		var spans []secret.Span
		if s.secrets != nil {
			spans = s.secrets[i]
		}
		masked, lines := mask(text, spans, ids)
		texts = append(texts, masked)
		v.Items = append(v.Items, lines)
	}
	switch {
	case !s.hides():
	case s.Type == meaning.List:
		v.Value = meaning.ListValue(texts)
	case s.Type == meaning.File:
		v.Value = meaning.FileValue([]byte(texts[0]))
	default:
		v.Value = meaning.TextValue(texts[0])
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
