package compile

import (
	"fmt"
	"regexp"
	"strings"

	"cuelang.org/go/cue/token"
)

var (
	hyphenatedKey = regexp.MustCompile(`\b(` + strings.Join(collections, "|") + `)\.(\w+(?:-\w+)+)([.#\w]*)`)
	bareLabel     = regexp.MustCompile(`(?:^|[\s{,:])(\w+(?:[-./]\w+)+)[?!]?\s*$`)
)

// hyphenHint returns a hint if the source at p looks like services.my-api.#url, and otherwise "". CUE parses that as a
// subtraction, which can fail in several ways, so matching the source text is more reliable than matching the error.
func (f *files) hyphenHint(p token.Pos) string {
	line, column := f.lineAt(p), p.Column()-1
	for _, m := range hyphenatedKey.FindAllStringSubmatchIndex(line, -1) {
		if m[0] <= column && column <= m[1] {
			return "; a key with a hyphen needs quotes: " + string(hyphenatedKey.ExpandString(nil, `$1."$2"$3`, line, m))
		}
	}
	return ""
}

// labelHint returns a hint if the colon at p follows an unquoted label such as my-api, and otherwise "".
func (f *files) labelHint(p token.Pos) string {
	line, column := f.lineAt(p), p.Column()-1
	if column < 0 || column >= len(line) || !strings.HasPrefix(strings.TrimLeft(line[column:], "?!"), ":") {
		return ""
	}
	m := bareLabel.FindStringSubmatch(line[:column])
	if m == nil {
		return ""
	}
	return fmt.Sprintf("a name with a hyphen, a dot or a slash needs quotes: write %q:", m[1])
}

// lineAt returns the text of the position's line, or "".
func (f *files) lineAt(p token.Pos) string {
	lines, known := f.lines[p.Filename()]
	if !known {
		content, _ := readFile(p.Filename()) // used only for hints, so errors do not matter
		lines = strings.Split(string(content), "\n")
		f.lines[p.Filename()] = lines
	}
	if p.Line() < 1 || p.Line() > len(lines) {
		return ""
	}
	return lines[p.Line()-1]
}
