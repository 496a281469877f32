package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/change"
)

const (
	// linePrefix starts each line of a multi-line text, to distinguish those lines from list items.
	linePrefix = "|"
	// longLine is the length, in characters, above which the unchanged parts of a line are shortened.
	longLine = 240
	// contextLines is how many unchanged lines are shown on each side of a change.
	contextLines = 2
)

// A diffLine is one line of a diff. Its mark is "+", "-", or " " if the line is unchanged.
type diffLine struct{ mark, text string }

// A valueLine is one displayed line of a value. Lines are compared by key, because lines with equal text may hide different secrets.
type valueLine struct{ key, text string }

// linesOf splits a value into lines: one for each list item, and one for each line of a text.
func linesOf(v change.Value) []valueLine {
	switch {
	case v.Type == meaning.Absent:
		return nil
	case len(v.Texts) == 0 && v.Type != meaning.List || isBinary(v):
		return []valueLine{{text: inline(v), key: string(v.JSON)}}
	}
	var lines []valueLine
	for i, item := range v.Items {
		several := len(item) > 1
		if several && i > 0 && len(v.Items[i-1]) > 1 {
			lines = append(lines, valueLine{text: "(next item)"})
		}
		for _, line := range item {
			text := unambiguous(line.Text)
			if several {
				text = prefixed(line.Text)
			}
			lines = append(lines, valueLine{text: text, key: fmt.Sprintf("%t %d %s", several, line.HiddenID, line.Text)})
		}
	}
	return lines
}

// prefixed adds linePrefix to one line of a multi-line text. It quotes a line that ends in a space.
func prefixed(line string) string {
	if strings.HasSuffix(line, " ") {
		line = strconv.Quote(line)
	}
	return strings.TrimSuffix(linePrefix+" "+line, " ")
}

// diffLines returns the removed and added lines, with a few lines of context.
func diffLines(before, after []valueLine) []diffLine {
	var diff []diffLine
	done, head := 0, 0
	for _, edit := range lcs.DiffLines(lineKeys(before), lineKeys(after)) {
		diff = appendUnchanged(diff, before[done:edit.Start], head, contextLines)
		diff = appendReplaced(diff, before[edit.Start:edit.End], after[edit.ReplStart:edit.ReplEnd])
		done, head = edit.End, contextLines
	}
	return appendUnchanged(diff, before[done:], contextLines, 0)
}

func lineKeys(lines []valueLine) []string {
	keys := make([]string, len(lines))
	for i, line := range lines {
		keys[i] = line.key
	}
	return keys
}

// appendUnchanged appends the first head lines and the last tail lines. It replaces the lines between them with a count.
func appendUnchanged(diff []diffLine, lines []valueLine, head, tail int) []diffLine {
	skipped := len(lines) - head - tail
	for i, line := range lines {
		switch {
		case skipped < 2 || i < head || i >= head+skipped:
			diff = append(diff, diffLine{" ", clip(line.text, longLine)})
		case i == head:
			diff = append(diff, diffLine{" ", fmt.Sprintf("(%d unchanged)", skipped)})
		}
	}
	return diff
}

func appendReplaced(diff []diffLine, removed, added []valueLine) []diffLine {
	start := len(diff)
	for _, line := range removed {
		diff = append(diff, diffLine{"-", line.text})
	}
	for _, line := range added {
		diff = append(diff, diffLine{"+", line.text})
	}
	if len(removed) == len(added) {
		for i := range removed {
			from, to := &diff[start+i], &diff[start+len(removed)+i]
			from.text, to.text = elideCommon(from.text, to.text)
		}
	}
	return diff
}

// elideCommon shortens two long lines to the places where they differ, with some characters around each.
func elideCommon(before, after string) (string, string) {
	const context = 40
	if before == after || max(utf8.RuneCountInString(before), utf8.RuneCountInString(after)) <= longLine {
		return before, after
	}
	a, b := []rune(before), []rune(after)
	var from, to strings.Builder
	writeCommon := func(common []rune, head, tail int) {
		text := string(common)
		if skipped := len(common) - head - tail; skipped > context {
			text = fmt.Sprintf("%s...(%d unchanged)...%s", string(common[:head]), skipped, string(common[head+skipped:]))
		}
		from.WriteString(text)
		to.WriteString(text)
	}
	done, head := 0, 0
	for _, edit := range lcs.DiffRunes(a, b) {
		writeCommon(a[done:edit.Start], head, context)
		from.WriteString(string(a[edit.Start:edit.End]))
		to.WriteString(string(b[edit.ReplStart:edit.ReplEnd]))
		done, head = edit.End, context
	}
	writeCommon(a[done:], context, 0)
	return from.String(), to.String()
}
