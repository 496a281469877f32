package report

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// changes returns the lines for each change in a step. Each line starts with "+", "-" or " ".
func (v PlanView) changes(step *plan.Step) [][]string {
	const widestPath = 56
	width := 0
	for _, c := range step.Changes {
		if n := utf8.RuneCountInString(Plain(c.Path)); n <= widestPath {
			width = max(width, n)
		}
	}
	all := make([][]string, len(step.Changes))
	for i, c := range step.Changes {
		all[i] = v.change(step, c, width)
	}
	return all
}

// change returns the lines for one change. The first line has the path, padded to width.
// Short values go on the same line, and long ones on the lines below.
func (v PlanView) change(step *plan.Step, c change.Change, width int) []string {
	before, after := c.Sides(v.ShowValues)
	if kind.Exists(step.Live) {
		before, after = orFalse(before, after), orFalse(after, before)
	}
	from, to := inline(before), inline(after)
	if c.IsImage() {
		from, to = shortDigests(from, to)
	}
	mark, text := " ", from+" -> "+to
	switch {
	case before.Type == meaning.Absent:
		mark, text = "+", to
	case after.Type == meaning.Absent:
		mark, text = "-", from
	}
	if len(c.Callers) > 0 {
		text += ", for " + diag.Abridge(c.Callers, 5)
	}

	var notes []string
	if c.Reorders {
		notes = append(notes, "order decides what $(NAME) expands to")
	}
	if !v.ShowValues && c.HiddenChanged() && (from != change.Hidden || to != change.Hidden) {
		notes = append(notes, "a hidden part changes")
	}
	if c.Impact != "" {
		notes = append(notes, string(c.Impact))
	}
	suffix := ""
	for _, note := range notes {
		suffix += "  " + v.yellow("["+note+"]")
	}

	longEdit := mark == " " && max(utf8.RuneCountInString(from), utf8.RuneCountInString(to)) > longLine
	if !longEdit && fitOneLine(before, after) {
		return []string{fmt.Sprintf("%s %-*s  %s%s", v.mark(mark), width, Plain(c.Path), Plain(text), suffix)}
	}
	lines := []string{fmt.Sprintf("%s %s%s", v.mark(mark), Plain(c.Path), suffix)}
	for _, line := range diffLines(linesOf(before), linesOf(after)) {
		lines = append(lines, v.mark(line.mark)+"     "+Plain(line.text))
	}
	return lines
}

func (s Style) mark(mark string) string {
	switch mark {
	case "+":
		return s.green(mark)
	case "-":
		return s.red(mark)
	}
	return mark
}

// fitOneLine reports whether both values can be shown on one line. Multi-line text and long lists cannot.
func fitOneLine(before, after change.Value) bool {
	const longestLists = 70
	lists := before.Type == meaning.List || after.Type == meaning.List
	tooLong := lists && len(before.JSON)+len(after.JSON) > longestLists
	return !tooLong && !hasSeveralLines(before) && !hasSeveralLines(after)
}

func hasSeveralLines(v change.Value) bool {
	return !isBinary(v) && slices.ContainsFunc(v.Items, func(item []change.Line) bool { return len(item) > 1 })
}

// orFalse returns false if v is absent and other is true, because the API omits false values. Otherwise it returns v.
func orFalse(v, other change.Value) change.Value {
	if v.Type == meaning.Absent && other.Type == meaning.True {
		return change.Value{Value: meaning.BoolValue(false)}
	}
	return v
}
