package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// These limits keep the live view within 24 rows, however large the fleet is.
const (
	barWidth     = 24
	shownRunning = 7
	shownBlocked = 4
	shownQueues  = 2
	widestKey    = 28
)

// view returns the lines of the live view. They are cut to the terminal's width, because a wrapped line could not be erased.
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
		if o.hold != nil {
			row(o.step, holdText(*o.hold))
		} else {
			row(o.step, o.activity+" for "+seconds(time.Since(o.since)))
		}
	}
	more(len(v.running)-shownRunning, "rolling out")

	if !v.waveEnds.IsZero() {
		lines = append(lines, "  "+v.waveWait())
	}

	blocked, queues := v.sortWaiting()
	for _, b := range blocked[:min(len(blocked), shownBlocked)] {
		var keys []string
		for _, dependency := range b.dependencies {
			keys = append(keys, shorten(dependency.Key))
		}
		row(b.step, "waits for "+diag.Abridge(keys, 1))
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

// A blockedStep waits for steps that are not finished.
type blockedStep struct {
	step         *plan.Step
	dependencies []*plan.Step
}

// sortWaiting returns the steps that wait for other steps, starting with those blocked by the oldest rollout.
// It counts the remaining steps in queues, by their reason for waiting.
func (v *Progress) sortWaiting() (blocked []blockedStep, queues map[string]int) {
	rank := map[*plan.Step]int{}
	for i, o := range v.running {
		rank[o.step] = i
	}
	for i, step := range v.waiting {
		rank[step] = len(v.running) + i
	}
	byRank := func(a, b *plan.Step) int { return rank[a] - rank[b] }

	queues = map[string]int{}
	for _, step := range v.waiting {
		wait := v.waits[step]
		var dependencies []*plan.Step
		if wait.Reason == dispatch.OnDependency {
			dependencies = wait.Dependencies()
		}
		switch {
		case len(dependencies) > 0:
			slices.SortFunc(dependencies, byRank)
			blocked = append(blocked, blockedStep{step, dependencies})
		case wait.Reason == dispatch.OnDependency && step.Wave > 1:
			queues["an earlier wave"]++
		case wait.Reason == dispatch.OnQuota:
			queues["the quota of "+step.ID.Region]++
		case wait.Reason == dispatch.OnPause:
			queues["another try"]++
		default:
			queues["a turn"]++
		}
	}
	slices.SortStableFunc(blocked, func(a, b blockedStep) int { return byRank(a.dependencies[0], b.dependencies[0]) })
	return blocked, queues
}

// shorten cuts a long key in the middle, since keys tend to differ at their ends.
func shorten(key string) string {
	key = ascii(key)
	if len(key) > widestKey {
		return key[:widestKey/2-3] + "..." + key[len(key)-widestKey/2:]
	}
	return key
}

// ascii replaces each character outside printable ASCII with "?", because its width may not be one column.
func ascii(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
}
