package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/diag"
)

// A statusColumn is a column of the table of services.
type statusColumn struct {
	title string
	cell  func(status.Status) string
}

var statusColumns = []statusColumn{
	{"SERVICE", func(s status.Status) string { return s.Key }},
	{"STATE", func(s status.Status) string { return stateWords[s.State] }},
	{"SERVING", servingCell},
	{"IMAGE", func(s status.Status) string { return shortImage(s.Image) }},
	{"LAST WRITER", func(s status.Status) string { return plan.LastWriter(s.Live) }},
	{"DRIFT", driftCell},
}

// Status writes a table of the services, then their URLs, and last what is wrong. Nothing is
// cut to fit the width: a column that has no room moves below the URLs, and long lines wrap.
func Status(w io.Writer, statuses []status.Status, style Style) error {
	const firstMovable = 2
	columns := slices.Clone(statusColumns)
	var moved []statusColumn
	table := statusTable(statuses, columns)
	for i := len(columns) - 2; i >= firstMovable && !style.fits(table); i-- {
		moved = slices.Insert(moved, 0, columns[i])
		columns = slices.Delete(columns, i, i+1)
		table = statusTable(statuses, columns)
	}

	sections := []string{style.wrap(table), style.wrap(statusDetails(statuses, moved, style)), statusNotes(statuses, style)}
	sections = slices.DeleteFunc(sections, func(s string) bool { return s == "" })
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

func statusTable(statuses []status.Status, columns []statusColumn) string {
	rows := make([][]string, 1+len(statuses))
	for _, column := range columns {
		rows[0] = append(rows[0], column.title)
		for i, s := range statuses {
			rows[1+i] = append(rows[1+i], cmp.Or(column.cell(s), "-"))
		}
	}
	return aligned(rows)
}

// statusDetails gives each service's URLs, and its cells of the columns that the table had no room for.
// The key stands beside the URL, or above it if that is too wide.
func statusDetails(statuses []status.Status, moved []statusColumn, style Style) string {
	var beside, above [][]string
	for _, s := range statuses {
		url, tags := traffic.URLs(s.ID, s.Live)
		var below [][]string
		for _, tag := range slices.Sorted(maps.Keys(tags)) {
			below = append(below, []string{"  tag " + tag, tags[tag] + " on " + traffic.Serving(s.Live).Tags[tag]})
		}
		for _, column := range moved {
			if cell := column.cell(s); cell != "" {
				below = append(below, []string{"  " + strings.ToLower(column.title), cell})
			}
		}
		if url != "" || len(below) > 0 {
			beside = append(beside, []string{s.Key, cmp.Or(url, "-")})
			beside = append(beside, below...)
			above = append(above, []string{s.Key}, []string{"  url", cmp.Or(url, "-")})
			above = append(above, below...)
		}
	}
	if text := aligned(beside); style.fits(text) {
		return text
	}
	return aligned(above)
}

func statusNotes(statuses []status.Status, style Style) string {
	var b strings.Builder
	note := func(paint func(string) string, format string, args ...any) {
		for _, line := range style.wrapLine(Plain(fmt.Sprintf(format, args...))) {
			fmt.Fprintln(&b, paint(line))
		}
	}
	for _, s := range statuses {
		if driftCell(s) == "yes" {
			note(style.yellow, "%s has drifted: %s", s.Key, diag.Abridge(s.Drift, 3))
		}
		if s.Pin != "" {
			note(style.yellow, "%s is rolled back to %s", s.Key, s.Pin)
		}
		if s.IdleImage != "" {
			note(style.yellow, "%s has a newer revision that serves 0%%, with image %s", s.Key, s.IdleImage)
		}
		if s.State.Failed() {
			note(style.red, "%s failed: %s", s.Key, readiness.Reason(s.Live))
		}
	}
	return b.String()
}

func servingCell(s status.Status) string {
	var shares []string
	for _, t := range splitOf(s) {
		shares = append(shares, fmt.Sprintf("%d%% %s", t.Percent, t.Revision))
	}
	return strings.Join(shares, ", ")
}

func driftCell(s status.Status) string {
	switch {
	case s.State == readiness.Missing || s.Refused:
		return ""
	case len(s.Drift) > 0:
		return "yes"
	}
	return "no"
}

// shortImage leaves out the registry, and most of a digest. The JSON report has it whole.
func shortImage(image string) string {
	name, digest, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@sha256:")
	if pinned {
		return name + "@" + digest[:min(12, len(digest))]
	}
	return name
}

// stateWords holds the states as the reports name them.
var stateWords = map[readiness.State]string{
	readiness.Missing: "missing", readiness.Reconciling: "reconciling", readiness.Ready: "ready",
	readiness.RevisionFailed: "failed", readiness.WriteFailed: "failed",
}
