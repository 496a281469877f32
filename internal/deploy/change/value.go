package change

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/secret"
)

// Hidden is the placeholder for a value, or a part of a value, that is not shown.
const Hidden = secret.Hidden

// A Value is one side of a change, ready for display. Secrets in its JSON and Texts are replaced with Hidden.
type Value struct {
	meaning.Value
	// Items holds the lines of each of the Texts.
	Items [][]Line
}

// A Line is a line of text without its newline. Two lines of the same change are equal only if their hidden parts are equal too.
type Line struct {
	Text string
	// HiddenID identifies the line's hidden parts within one change, without revealing anything about them.
	// It is 0 if nothing is hidden.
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

// Values is like Sides, but returns only the JSON.
func (c Change) Values(reveal bool) (before, after json.RawMessage) {
	if reveal || !c.Secret {
		return c.before.JSON, c.after.JSON
	}
	from, to := c.Sides(false)
	return from.JSON, to.JSON
}

// HiddenChanged reports whether both sides have hidden parts, and those parts differ.
func (c Change) HiddenChanged() bool {
	return c.before.hides() && c.after.hides() && !slices.Equal(c.before.hiddenParts(), c.after.hiddenParts())
}

// shown returns the value with its secrets masked. ids assigns the HiddenIDs, and is shared by both sides of a change.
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

// mask replaces each span of text with Hidden. It returns the result both as one string and as lines.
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
