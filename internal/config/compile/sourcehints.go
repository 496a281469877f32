package compile

import (
	"fmt"
	"regexp"
	"strings"

	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/schema"
)

// This file recognizes common mistakes from the source text, where CUE's own message does not say how to fix them.

// A habit is something that YAML or HCL allows, and that is a syntax error in CUE.
type habit struct {
	// before and after match the parts of the line on either side of the error.
	before, after *regexp.Regexp
	// message never quotes the line, which may hold a credential.
	message string
}

func newHabit(before, after, message string) habit {
	return habit{regexp.MustCompile(before), regexp.MustCompile(after), message}
}

const hashComment = "a comment starts with //, not #"

var habits = []habit{
	newHabit(`^\s*#(\s+|\w+\s+)$`, `^[^:{&]`, hashComment),
	newHabit(`\s$`, `^#(\s|$)`, hashComment),
	newHabit(`\d$`, `^[a-zA-Z]`, `a value with a unit needs double quotes, as in "30s" or "500m"`),
	newHabit(`:\s+\w+([-./]\w+)+$`, `^:\w`, "text needs double quotes"),
	newHabit(`#\w+\s*$`, `^\{`, "join a definition and its fields with &, as in #Web & {...}"),
	newHabit(`\.$`, `^"[^"]*\\\(`, `a computed key goes in brackets, as in services["api-\(region)"].#url`),
}

const assignment = "set a field with a colon, as in NAME: VALUE"

var assignedLiteral = regexp.MustCompile(`^\s*\w+\s*=\s*("[^"]*"|[\d.]+|true|false|\[.*\])\s*$`)

// habitHint returns the message for a habit that explains the syntax error at p, or "".
func (f *files) habitHint(p token.Pos) string {
	line, column := f.lineAt(p), p.Column()-1
	if column < 0 || column > len(line) {
		return ""
	}
	for _, h := range habits {
		if h.before.MatchString(line[:column]) && h.after.MatchString(line[column:]) {
			return h.message
		}
	}
	// The parser takes NAME = VALUE for the start of a field, so it reports the error on the next line.
	if assignedLiteral.MatchString(line) || assignedLiteral.MatchString(f.line(p.Filename(), p.Line()-1)) {
		return assignment
	}
	return ""
}

// importPaths maps the names of commonly used packages to their import paths.
var importPaths = map[string]string{"schema": schema.ImportPath, "strings": "strings", "list": "list", "json": "encoding/json"}

var listItem = regexp.MustCompile(`^\s*- `)

// unresolvedHint returns a hint for the identifier at p, which is not in scope, or "".
func (f *files) unresolvedHint(name string, p token.Pos) string {
	line := f.lineAt(p)
	switch path := importPaths[name]; {
	case path != "" && strings.Contains(line, name+"."):
		return fmt.Sprintf("; add `import %q` below this file's package line", path)
	case listItem.MatchString(line):
		return yamlList
	case strings.HasPrefix(name, "_"), strings.HasPrefix(name, "#"), strings.Contains(line, `\(`+name):
		return ""
	}
	return "; if this is text, put it in double quotes"
}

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
func (f *files) lineAt(p token.Pos) string { return f.line(p.Filename(), p.Line()) }

func (f *files) line(name string, number int) string {
	lines, known := f.lines[name]
	if !known {
		content, _ := readFile(name) // used only for hints, so errors do not matter
		lines = strings.Split(string(content), "\n")
		f.lines[name] = lines
	}
	if number < 1 || number > len(lines) {
		return ""
	}
	return lines[number-1]
}
