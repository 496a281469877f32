package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The live view has a fixed most height, so it fits 24 rows at any size of fleet.
const (
	barWidth     = 24
	shownRunning = 8
	shownWaiting = 4
	keyWidth     = 28
)

// view returns the lines of the live view. None is wider than the terminal,
// since a line that wrapped could not be erased.
func (v *Progress) view() []string {
	filled := barWidth * v.finished() / max(1, v.total)
	lines := []string{"", fmt.Sprintf("[%s%s] %s", strings.Repeat("#", filled), strings.Repeat(".", barWidth-filled), v.counts())}
	add := func(key, text string) {
		lines = append(lines, fmt.Sprintf("  %-*s %s", keyWidth, clip(ascii(key), keyWidth), ascii(text)))
	}
	more := func(n int, what string) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf("  ... and %d more %s", n, what))
		}
	}

	unfinished := map[string]bool{}
	for _, step := range v.waiting {
		unfinished[step.Key] = true
	}
	for i, o := range v.running {
		if unfinished[o.step.Key] = true; i < shownRunning {
			add(o.step.Key, activity(o.step)+" for "+seconds(time.Since(o.since)))
		}
	}
	more(len(v.running)-shownRunning, "rolling out")

	turn := "its turn"
	if time.Since(v.throttled) < time.Minute {
		turn = "the write quota"
	}
	for _, step := range v.waiting[:min(len(v.waiting), shownWaiting)] {
		needs := slices.DeleteFunc(slices.Clone(step.DependsOn), func(key string) bool { return !unfinished[key] })
		add(step.Key, "waits for "+cmp.Or(some(needs, 2), turn))
	}
	more(len(v.waiting)-shownWaiting, "waiting")

	for i, line := range lines {
		lines[i] = clip(line, cmp.Or(v.style.Width, 80)-1)
	}
	return lines
}

// ascii replaces what may take more or less than one column.
func ascii(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
}
