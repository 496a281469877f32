package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// The live view has a fixed most height, so it fits 24 rows at any size of fleet.
const (
	barWidth     = 24
	shownRunning = 7
	shownBlocked = 4
	shownQueues  = 2
	widestKey    = 28
)

// view returns the lines of the live view. None is wider than the terminal,
// since a line that wrapped could not be erased.
func (v *Progress) view() []string {
	filled := barWidth * v.finished() / max(1, v.total)
	lines := []string{"", fmt.Sprintf("[%s%s] %s", strings.Repeat("#", filled), strings.Repeat(".", barWidth-filled), v.counts())}
	row := func(step *plan.Step, text string) {
		lines = append(lines, fmt.Sprintf("  %-*s  %s", v.keyWidth, shorten(step.Key), text))
	}
	more := func(n int, what string) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf("  ... and %d more %s", n, what))
		}
	}

	for _, o := range v.running[:min(len(v.running), shownRunning)] {
		row(o.step, activity(o.step)+" for "+seconds(time.Since(o.since)))
	}
	more(len(v.running)-shownRunning, "rolling out")

	blocked, queues := v.waits()
	for _, b := range blocked[:min(len(blocked), shownBlocked)] {
		for i, key := range b.needs {
			b.needs[i] = shorten(key)
		}
		row(b.step, "waits for "+diag.Abridge(b.needs, 1))
	}
	more(len(blocked)-shownBlocked, "waiting for other services")
	for _, what := range slices.Sorted(maps.Keys(queues))[:min(len(queues), shownQueues)] {
		lines = append(lines, fmt.Sprintf("  %d waiting for %s", queues[what], what))
	}
	if v.revokes && v.finished() == v.total {
		lines = append(lines, "  revoking access")
	}

	for i, line := range lines {
		lines[i] = clip(ascii(line), cmp.Or(v.style.Width, 80)-1)
	}
	return lines
}

// A blockedStep waits for services that are not finished.
type blockedStep struct {
	step  *plan.Step
	needs []string
}

// waits sorts the waiting steps into those that wait for other services, with
// those behind the oldest rollout first, and counts of what the others wait for.
func (v *Progress) waits() (blocked []blockedStep, queues map[string]int) {
	rank := map[string]int{} // of each unfinished step
	for i, o := range v.running {
		rank[o.step.Key] = i
	}
	for i, step := range v.waiting {
		rank[step.Key] = len(v.running) + i
	}
	queues = map[string]int{}
	for _, step := range v.waiting {
		// On a cycle, a step does not wait for itself or for those that the plan lists after it.
		needs := slices.DeleteFunc(slices.Clone(step.DependsOn), func(key string) bool {
			r, unfinished := rank[key]
			return !unfinished || r >= rank[step.Key]
		})
		slices.SortFunc(needs, func(a, b string) int { return rank[a] - rank[b] })
		switch {
		case len(needs) > 0:
			blocked = append(blocked, blockedStep{step, needs})
		case time.Since(v.throttled[step.ID.Location]) < time.Minute:
			queues["the quota of "+step.ID.Region]++
		default:
			queues["a turn"]++
		}
	}
	slices.SortStableFunc(blocked, func(a, b blockedStep) int { return rank[a.needs[0]] - rank[b.needs[0]] })
	return blocked, queues
}

// shorten cuts a long key in the middle, since keys tend to differ at their ends.
func shorten(key string) string {
	if key = ascii(key); len(key) > widestKey {
		return key[:widestKey/2-3] + "..." + key[len(key)-widestKey/2:]
	}
	return key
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
