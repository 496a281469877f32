package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// aligned gives a line for each row, with its cells made plain and in columns.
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

// fits reports whether no line of the text is wider than the device.
func (s Style) fits(text string) bool {
	for line := range strings.SplitSeq(text, "\n") {
		if s.Width > 0 && utf8.RuneCountInString(line) > s.Width {
			return false
		}
	}
	return true
}

// wrap is wrapLine for each line of the text.
func (s Style) wrap(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintln(&b, strings.Join(s.wrapLine(strings.TrimSuffix(line, "\n")), "\n"))
	}
	return b.String()
}

// wrapLine breaks a plain line at spaces, and indents what follows. It breaks a word only if that is longer than a line.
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
		// What now starts a line could be taken for a workflow command.
		rest = []rune(indent + Plain(strings.TrimLeft(string(rest[end:]), " ")))
	}
	return append(lines, string(rest))
}
