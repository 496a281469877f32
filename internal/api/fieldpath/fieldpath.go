// Package fieldpath names a place in a resource, as plans, diagnostics and
// `unmanaged` do: JSON field names joined by dots.
//
// An item of a list is named by its name if it has one, and else by its index.
// A segment that holds a dot stands in double quotes, and * matches any one
// segment.
package fieldpath

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Any is the segment that matches every segment.
const Any = "*"

// A Path is a sequence of field names, map keys and item names.
type Path []string

// Parse reads the dotted form.
func Parse(text string) (Path, error) {
	var p Path
	for {
		segment, rest, err := cut(text)
		if err != nil {
			return nil, err
		}
		p = append(p, segment)
		if rest == "" {
			return p, nil
		}
		if rest[0] != '.' {
			return nil, errors.New("a quote must enclose a whole segment")
		}
		text = rest[1:]
	}
}

// cut splits off the first segment.
func cut(text string) (segment, rest string, err error) {
	if strings.HasPrefix(text, `"`) {
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return "", "", errors.New("a quote is not closed")
		}
		segment, err = strconv.Unquote(quoted)
		return segment, text[len(quoted):], err
	}
	end := strings.IndexAny(text, `."`)
	if end < 0 {
		end = len(text)
	}
	if end == 0 {
		return "", "", errors.New("a segment is empty")
	}
	return text[:end], text[end:], nil
}

// Of splits a dotted constant that has no quoted segment.
func Of(text string) Path { return strings.Split(text, ".") }

// String gives the dotted form, which Parse reads back.
func (p Path) String() string {
	var b strings.Builder
	for i, segment := range p {
		if i > 0 {
			b.WriteByte('.')
		}
		if segment == "" || strings.ContainsFunc(segment, needsQuotes) {
			segment = strconv.Quote(segment)
		}
		b.WriteString(segment)
	}
	return b.String()
}

func needsQuotes(r rune) bool { return r == '.' || r == '"' || r == ' ' || !unicode.IsPrint(r) }

// Child returns p followed by the segments. It never shares memory with p.
func (p Path) Child(segments ...string) Path { return slices.Concat(p, segments) }

// Matches reports whether the pattern p names exactly q.
func (p Path) Matches(q Path) bool { return len(p) == len(q) && p.Overlaps(q) }

// Covers reports whether the pattern p names q or something that holds q.
func (p Path) Covers(q Path) bool { return len(p) <= len(q) && p.Overlaps(q) }

// Overlaps reports whether the pattern p names q, or something above or below it.
func (p Path) Overlaps(q Path) bool {
	for i := range min(len(p), len(q)) {
		if p[i] != Any && p[i] != q[i] {
			return false
		}
	}
	return true
}

// Item gives the segment for an item of a list: its name, or else its index.
func Item(name string, index int) string {
	if name != "" {
		return name
	}
	return strconv.Itoa(index)
}

// A Set is a list of patterns.
type Set []Path

// Covers reports whether any pattern names q or something that holds q.
func (s Set) Covers(q Path) bool {
	return slices.ContainsFunc(s, func(p Path) bool { return p.Covers(q) })
}

// Overlaps reports whether any pattern names q, or something above or below it.
func (s Set) Overlaps(q Path) bool {
	return slices.ContainsFunc(s, func(p Path) bool { return p.Overlaps(q) })
}
