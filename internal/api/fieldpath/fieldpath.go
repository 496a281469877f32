// Package fieldpath implements the paths that identify a field of a resource in plans, diagnostics and `unmanaged`.
// A path is a sequence of JSON field names joined by dots.
//
// A list item is identified by its name, or by its index if it has no name.
// A segment that contains a dot is written in double quotes. The segment * matches any single segment.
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

// Parse parses a path in dotted form.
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

// String returns the dotted form, which Parse accepts.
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

// Matches reports whether the pattern p matches exactly q.
func (p Path) Matches(q Path) bool { return len(p) == len(q) && p.Overlaps(q) }

// Covers reports whether the pattern p matches q or an ancestor of q.
func (p Path) Covers(q Path) bool { return len(p) <= len(q) && p.Overlaps(q) }

// Overlaps reports whether the pattern p matches q, an ancestor of q or a descendant of q.
func (p Path) Overlaps(q Path) bool {
	for i := range min(len(p), len(q)) {
		if p[i] != Any && p[i] != q[i] {
			return false
		}
	}
	return true
}

// Item returns the segment for a list item: its name, or its index if the name is empty.
func Item(name string, index int) string {
	if name != "" {
		return name
	}
	return strconv.Itoa(index)
}

// A Set is a list of patterns.
type Set []Path

// Covers reports whether any pattern matches q or an ancestor of q.
func (s Set) Covers(q Path) bool {
	return slices.ContainsFunc(s, func(p Path) bool { return p.Covers(q) })
}

// Overlaps reports whether any pattern matches q, an ancestor of q or a descendant of q.
func (s Set) Overlaps(q Path) bool {
	return slices.ContainsFunc(s, func(p Path) bool { return p.Overlaps(q) })
}
