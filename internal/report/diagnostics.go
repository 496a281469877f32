package report

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// Diagnostics writes one line for each finding, in the order given. On a
// terminal it adds the source line and a caret, unless that could show a credential.
func Diagnostics(w io.Writer, list diag.List, style Style) {
	files := sources{}
	for _, d := range list.Folded() {
		paint := style.severity(d.Severity)
		label := string(d.Severity) + ":"
		line := Plain(d.String())
		if place, rest, ok := strings.Cut(line, label); ok {
			line = style.bold(place) + paint(label) + rest
		}
		fmt.Fprintln(w, line)

		if !style.Terminal || strings.Contains(d.Message, secret.Hidden) {
			continue
		}
		if source, ok := files.line(d.Pos); ok && !files.mayShowCredential(d.Pos) {
			const indent = "    "
			text, caret := excerpt(source, d.Column, style.Width-len(indent))
			fmt.Fprintf(w, "%s%s\n%s%s%s\n", indent, text, indent, strings.Repeat(" ", caret), paint("^"))
		}
	}
}

func (s Style) severity(severity diag.Severity) func(string) string {
	switch severity {
	case diag.Error:
		return s.red
	case diag.Warning:
		return s.yellow
	}
	return s.cyan
}

// sources caches the lines of source files by file name.
type sources map[string][]string

// line returns the line at pos, if it can be read.
func (s sources) line(pos diag.Pos) (string, bool) {
	if pos.Line < 1 || pos.Column < 1 { // for example, the file was too large to load
		return "", false
	}
	lines, read := s[pos.File]
	if !read {
		// Read only regular files, because a pipe or a device cannot be read twice. An unreadable file is treated as empty.
		if info, err := os.Stat(pos.File); err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(pos.File)
			lines = strings.Split(string(data), "\n")
		}
		s[pos.File] = lines
	}
	if pos.Line > len(lines) {
		return "", false
	}
	line := lines[pos.Line-1]
	if pos.Line == 1 {
		line = strings.TrimPrefix(line, "\ufeff")
	}
	return line, utf8.ValidString(line)
}

// mayShowCredential reports whether printing the line at pos could reveal a credential.
// A line without a field label continues the previous line, so that line is checked too.
func (s sources) mayShowCredential(pos diag.Pos) bool {
	for _, line := range slices.Backward(s[pos.File][:pos.Line]) {
		if mayContainCredential(line) {
			return true
		}
		if strings.Contains(line, ": ") {
			break
		}
	}
	return false
}

// serviceKey matches a service's key, so that a key such as "auth" is not mistaken for the name of a credential.
var serviceKey = regexp.MustCompile(`\bservices(: *|\.|\[)"?[\w-]+`)

// mayContainCredential reports whether a line of CUE, YAML or JSON may contain a credential. It does not parse the line.
// Any field called "value" counts, because the variable's name may be on another line.
func mayContainCredential(line string) bool {
	line = serviceKey.ReplaceAllString(line, "")
	if secret.Within(line) {
		return true
	}
	endsWord := func(r rune) bool { return strings.ContainsRune(" \t\r:=,\"'{}[]()?!", r) }
	for word := range strings.FieldsFuncSeq(line, endsWord) {
		if word == "value" || secret.Possible(word, line) {
			return true
		}
	}
	return false
}

// excerpt returns the line without its indentation, cut to width characters around the given byte column.
// caret is the number of characters in text before that column.
func excerpt(line string, column, width int) (text string, caret int) {
	printable := func(s string) string { return Plain(strings.ReplaceAll(strings.TrimLeft(s, " \t"), "\t", " ")) }
	runes := []rune(printable(strings.TrimRight(line, " \t\r")))
	caret = min(len(runes), utf8.RuneCountInString(printable(line[:min(column-1, len(line))])))

	const ellipsis, minWidth = "...", 20
	if width < minWidth || len(runes) <= width {
		return string(runes), caret
	}
	start := max(0, min(caret-width/2, len(runes)-width))
	window := runes[start : start+width]
	if start > 0 {
		copy(window, []rune(ellipsis))
	}
	if start+width < len(runes) {
		copy(window[width-len(ellipsis):], []rune(ellipsis))
	}
	return string(window), caret - start
}
