package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// aligned formats the rows in aligned columns, and escapes each cell with Plain.
func aligned(rows [][]string) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Plain(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return b.String()
}

// fits reports whether every line of text fits in the output's width.
func (s Style) fits(text string) bool {
	for line := range strings.SplitSeq(text, "\n") {
		if s.Width > 0 && utf8.RuneCountInString(line) > s.Width {
			return false
		}
	}
	return true
}

// wrap applies wrapLine to each line of text.
func (s Style) wrap(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintln(&b, strings.Join(s.wrapLine(strings.TrimSuffix(line, "\n")), "\n"))
	}
	return b.String()
}

// wrapLine breaks an unstyled line at spaces, and indents the continuation lines.
// It splits a word only if the word is longer than a line.
func (s Style) wrapLine(line string) []string {
	const indent, narrowest = "    ", 20
	width := max(s.Width, narrowest)
	var lines []string
	rest := []rune(line)
	for s.Width > 0 && len(rest) > width {
		end := width
		for end > len(indent) && rest[end] != ' ' {
			end--
		}
		if rest[end] != ' ' || strings.TrimSpace(string(rest[:end])) == "" {
			end = width
		}
		lines = append(lines, strings.TrimRight(string(rest[:end]), " "))
		// Escape again, because the start of the new line could be read as a workflow command.
		rest = []rune(indent + Plain(strings.TrimLeft(string(rest[end:]), " ")))
	}
	return append(lines, string(rest))
}
