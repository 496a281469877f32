package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/diag"
)

// A statusColumn is a column of a table of resources.
type statusColumn struct {
	title string
	cell  func(status.Status) string
}

// statusColumns returns the columns of the kind's table.
func statusColumns(k *kind.Kind) []statusColumn {
	columns := []statusColumn{{strings.ToUpper(k.Noun), func(s status.Status) string { return s.Key }}, {"STATE", stateCell}}
	switch k {
	case kind.Service:
		columns = append(columns, statusColumn{"SERVING", servingCell})
	case kind.Job:
		columns = append(columns, statusColumn{"LAST EXECUTION", executionCell})
	case kind.WorkerPool:
		columns = append(columns, statusColumn{"INSTANCES", instancesCell}, statusColumn{"RUNNING", servingCell})
	}
	columns = append(columns, statusColumn{"IMAGE", func(s status.Status) string { return shortImage(s.Image) }})
	if k == kind.Service {
		columns = append(columns, statusColumn{"ACCESS", accessCell})
	}
	return append(columns,
		statusColumn{"LAST WRITER", func(s status.Status) string { return snapshot.LastWriter(s.Live) }},
		statusColumn{"DRIFT", driftCell},
	)
}

// Status writes a table for each kind, followed by that kind's URLs and schedules. Problems are listed last.
// Nothing is truncated to fit the width: columns that do not fit move below the URLs, and long lines wrap.
func Status(w io.Writer, statuses []status.Status, style Style) error {
	var sections []string
	for _, k := range kind.All {
		ofKind := slices.DeleteFunc(slices.Clone(statuses), func(s status.Status) bool { return s.ID.Kind != k })
		if len(ofKind) > 0 {
			table, moved := fittingTable(ofKind, statusColumns(k), style)
			sections = append(sections, style.wrap(table), style.wrap(statusDetails(ofKind, moved, style)))
		}
	}
	sections = append(sections, statusNotes(statuses, style))
	sections = slices.DeleteFunc(sections, func(s string) bool { return s == "" })
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

// fittingTable returns the table, and the columns that were removed to make it fit the width.
func fittingTable(statuses []status.Status, columns []statusColumn, style Style) (table string, moved []statusColumn) {
	const firstMovable = 2
	table = statusTable(statuses, columns)
	for i := len(columns) - 2; i >= firstMovable && !style.fits(table); i-- {
		moved = slices.Insert(moved, 0, columns[i])
		columns = slices.Delete(columns, i, i+1)
		table = statusTable(statuses, columns)
	}
	return table, moved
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

// statusDetails returns each resource's URLs and schedules, and its values for the columns that did not fit in the table.
// The key is printed next to the URL, or above it if the line would be too wide.
func statusDetails(statuses []status.Status, moved []statusColumn, style Style) string {
	var beside, above [][]string
	for _, s := range statuses {
		url, tags := traffic.URLs(s.ID, s.Live)
		below := containerRows(s)
		for _, tag := range slices.Sorted(maps.Keys(tags)) {
			below = append(below, []string{"  tag " + tag, tags[tag] + " on " + traffic.Serving(s.Live).Tags[tag]})
		}
		for _, each := range schedulesOf(s) {
			below = append(below, []string{"  schedule " + each.Name, each.summary()})
		}
		for _, each := range s.Subscriptions {
			below = append(below, []string{"  subscription " + each.Name, fmt.Sprintf("%s (%s, topic %s)", each.State, each.ID, each.Topic)})
		}
		for _, column := range moved {
			if cell := column.cell(s); cell != "" {
				below = append(below, []string{"  " + strings.ToLower(column.title), cell})
			}
		}
		switch {
		case url == "" && len(below) == 0:
		case s.ID.Kind == kind.Service:
			beside = append(append(beside, []string{s.Key, cmp.Or(url, "-")}), below...)
			above = append(append(above, []string{s.Key}, []string{"  url", cmp.Or(url, "-")}), below...)
		default:
			above = append(append(above, []string{s.Key}), below...)
			beside = above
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
		if s.RolledBackTo != "" {
			note(style.yellow, "%s is rolled back to %s", s.Key, s.RolledBackTo)
		}
		if s.IsAhead {
			note(style.yellow, "%s has a release that has not reached the waves after wave %d; "+
				`if its apply has stopped, repeat it with the same images, or run "runcue rollback --last"`, s.Key, s.Wave)
		}
		if s.Blocked != "" {
			note(style.yellow, "%s is blocked: %s", s.Key, s.Blocked)
		}
		if s.Canary != nil {
			note(style.yellow, "%s", canaryNote(s.Key, s.Canary))
		} else if s.IdleImage != "" {
			note(style.yellow, "%s has a newer revision that serves 0%%, with image %s", s.Key, s.IdleImage)
		}
		if s.Failure() != "" {
			note(style.red, "%s failed: %s", s.Key, s.Failure())
		} else if s.RunDue && s.State != readiness.Missing {
			note(style.yellow, "%s has not run its configured template yet", s.Key)
		}
		writeFailureDetails(&b, s, style)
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

func accessCell(s status.Status) string {
	switch {
	case s.Public == nil:
		return ""
	case *s.Public:
		return "public"
	}
	return "private"
}

func stateCell(s status.Status) string {
	if s.Failure() != "" {
		return "failed"
	}
	return stateWords[s.State]
}

func executionCell(s status.Status) string {
	last := lastExecutionOf(s)
	if last == nil {
		return ""
	}
	return last.Name + " " + string(last.State)
}

func instancesCell(s status.Status) string {
	if n := instancesOf(s); n != nil {
		return strconv.Itoa(int(*n))
	}
	return ""
}

// summary returns the time of the next run or, if there is none, the schedule's state.
func (s scheduleJSON) summary() string {
	if s.State != "enabled" || s.NextRun.IsZero() {
		return s.State
	}
	return "next at " + s.NextRun.Format(scheduleTimeFormat) + " (" + s.Cron + ")"
}

// scheduleTimeFormat is the layout for a schedule's next run, which is in UTC.
const scheduleTimeFormat = "2006-01-02 15:04 MST"

func driftCell(s status.Status) string {
	switch {
	case s.State == readiness.Missing || s.Unplanned:
		return ""
	case len(s.Drift) > 0:
		return "yes"
	}
	return "no"
}

// shortImage removes the registry and most of the digest from an image. JSON output has the full name.
func shortImage(full string) string {
	name, digest, hasDigest := strings.Cut(full[strings.LastIndex(full, "/")+1:], "@sha256:")
	if hasDigest {
		return name + "@" + digest[:min(12, len(digest))]
	}
	return name
}

// stateWords maps each state to its name in reports.
var stateWords = map[readiness.State]string{
	readiness.Missing: "missing", readiness.Reconciling: "reconciling", readiness.Ready: "ready",
	readiness.RevisionFailed: "failed", readiness.WriteFailed: "failed",
}
