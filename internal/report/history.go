package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/deploy/history"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// History writes a block for each event, newest first, and then says whether older events have dropped out of the records.
func History(w io.Writer, h history.History, style Style) error {
	var blocks []string
	for _, e := range h.Events {
		heading := style.bold
		if e.Type == history.Release && wentWrong(e.Outcome()) {
			heading = func(text string) string { return style.bold(style.red(text)) }
		}
		blocks = append(blocks, heading(strings.TrimSuffix(style.wrap(Plain(eventHeading(e))), "\n"))+"\n"+style.wrap(eventBody(e)))
	}
	if len(blocks) == 0 {
		blocks = append(blocks, "No releases are recorded.\n")
	}
	if len(h.Truncated) > 0 {
		const mostKeys = 5
		blocks = append(blocks, style.wrap(Plain(fmt.Sprintf(
			"Older releases have dropped out of the records of %s. The list is incomplete up to %s.",
			diag.Abridge(h.Truncated, mostKeys), h.DroppedUntil.UTC().Format(timeFormat)))))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func wentWrong(o history.Outcome) bool {
	return o.IsBad() || o == rollout.Displaced || o == history.FailedRun
}

var eventWords = map[history.EventType]string{
	history.Release: "release", history.Rollback: "rollback", history.EndOfRollback: "end of rollback",
	history.OtherDeploy: "deploy by another tool",
}

func eventHeading(e history.Event) string {
	when := e.Time.UTC().Format(timeFormat)
	if e.TimeIsEstimate {
		when = "after " + when
	}
	heading := strings.TrimSpace(when + "  " + eventWords[e.Type] + " " + e.ID)
	if e.Type == history.OtherDeploy {
		return heading
	}
	return heading + " by " + cmp.Or(strings.Join(e.By, " and "), "an unknown account")
}

// eventBody returns the lines below an event's heading. A message is quoted and kept on one line, so that it cannot pass for an event.
func eventBody(e history.Event) string {
	var b strings.Builder
	if note := noteText(e.Note); note != "" {
		fmt.Fprintf(&b, "  %s\n", Plain(note))
	}
	var rows [][]string
	for _, c := range e.Changes {
		rows = append(rows, changeRow(e.Type, c))
	}
	// Reasons go below their rows, where they do not widen the columns.
	for i, line := range slices.Collect(strings.Lines(aligned(rows))) {
		fmt.Fprintf(&b, "  %s\n", strings.TrimRight(line, " \n"))
		if reason := e.Changes[i].Reason; reason != "" {
			fmt.Fprintf(&b, "    reason: %s\n", Plain(reason))
		}
	}
	return b.String()
}

func noteText(n rollout.Note) string {
	const fullHash, shortHash = 40, 12
	var parts []string
	if commit := n.Commit; len(commit) >= fullHash && strings.Trim(commit, "0123456789abcdef") == "" {
		parts = append(parts, "commit "+commit[:shortHash])
	} else if commit != "" {
		parts = append(parts, "commit "+commit)
	}
	if n.Message != "" {
		parts = append(parts, `"`+n.Message+`"`)
	}
	return strings.Join(parts, "  ")
}

func changeRow(t history.EventType, c history.Change) []string {
	switch {
	case t == history.EndOfRollback:
		return []string{c.Key}
	case t == history.Rollback && versionText(c.From) == "":
		return []string{c.Key, "stays on " + versionText(c.To)}
	case t == history.Rollback:
		return []string{c.Key, versionText(c.From) + " -> " + versionText(c.To)}
	}
	var images []string
	for _, i := range c.Images {
		images = append(images, shortImage(i.Reference))
	}
	return []string{c.Key, cmp.Or(c.Revision, "-"), cmp.Or(strings.Join(images, ", "), "-"), changeOutcome(c)}
}

// versionText names a revision with its main image, or a job's main image.
func versionText(v history.Version) string {
	switch {
	case len(v.Images) == 0:
		return v.Revision
	case v.Revision == "":
		return shortImage(v.Images[0].Reference)
	}
	return v.Revision + " (" + shortImage(v.Images[0].Reference) + ")"
}

var outcomeWords = map[history.Outcome]string{
	rollout.Sent: "deployed", rollout.Served: "served", rollout.Unpromoted: "not promoted",
	rollout.Displaced: "rolled back by another tool", rollout.Failed: "failed", rollout.FailedCanary: "failed its canary",
	rollout.Aborted: "rolled back before promotion", rollout.RolledBack: "rolled back",
	history.FailedRun: "failed its run", history.Updated: "updated",
}

func changeOutcome(c history.Change) string {
	var words []string
	if c.Created {
		words = append(words, "created")
	}
	switch {
	case c.Outcome == rollout.Served && c.IsJob && !c.Created:
		words = append(words, "deployed")
	case c.Outcome == rollout.Served && (c.IsJob || c.Percent > 0):
	case c.Outcome != history.Updated || !c.Access:
		words = append(words, cmp.Or(outcomeWords[c.Outcome], string(c.Outcome)))
	}
	if c.Percent > 0 {
		words = append(words, fmt.Sprintf("serves %d%% now", c.Percent))
	}
	if c.Access && !c.Created {
		words = append(words, "access changed")
	}
	return strings.Join(words, ", ")
}
