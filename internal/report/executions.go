package report

import (
	"cmp"
	"io"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/diag"
)

// The fields of an execution are public: add to them, but never rename or remove one.
type listedExecutionJSON struct {
	Name            string                   `json:"name"`
	State           readiness.ExecutionState `json:"state"`
	Reason          string                   `json:"reason,omitempty"`
	CreateTime      time.Time                `json:"createTime"`
	StartTime       time.Time                `json:"startTime,omitzero"`
	CompletionTime  time.Time                `json:"completionTime,omitzero"`
	DurationSeconds *float64                 `json:"durationSeconds,omitempty"`
	Creator         string                   `json:"creator,omitempty"`
	LogURL          string                   `json:"logUrl,omitempty"`
}

// durationOf returns how long an execution ran, or has been running. It reports false if the execution never started.
func durationOf(x *runpb.Execution, now time.Time) (time.Duration, bool) {
	end := timeOf(x.GetCompletionTime())
	if readiness.OfExecution(x) == readiness.Running {
		end = now
	}
	return max(0, end.Sub(x.GetStartTime().AsTime())), x.GetStartTime() != nil && !end.IsZero()
}

// Executions writes a table of executions. If the table is too wide, it writes a few lines for each execution instead.
func Executions(w io.Writer, executions []*runpb.Execution, now time.Time, style Style) error {
	rows := [][]string{{"EXECUTION", "STARTED", "DURATION", "RESULT", "REASON"}}
	var blocks [][]string
	for _, x := range executions {
		name, state, reason := addr.ShortName(x.GetName()), string(readiness.OfExecution(x)), readiness.ExecutionReason(x)
		started, took := cmp.Or(x.GetStartTime(), x.GetCreateTime()).AsTime().Format(timeFormat), "-"
		if d, ok := durationOf(x, now); ok {
			took = d.Round(time.Second).String()
		}
		rows = append(rows, []string{name, started, took, state, cmp.Or(reason, "-")})
		blocks = append(blocks, []string{name, state}, []string{"  started", started}, []string{"  duration", took})
		if reason != "" {
			blocks = append(blocks, []string{"  reason", reason})
		}
	}
	text := aligned(rows)
	if !style.fits(text) {
		text = style.wrap(aligned(blocks))
	}
	_, err := io.WriteString(w, text)
	return err
}

// ExecutionsJSON writes the executions as one document.
func ExecutionsJSON(w io.Writer, executions []*runpb.Execution, now time.Time, diags diag.List) error {
	var all []listedExecutionJSON
	for _, x := range executions {
		j := listedExecutionJSON{
			Name: addr.ShortName(x.GetName()), State: readiness.OfExecution(x), Reason: readiness.ExecutionReason(x),
			CreateTime: timeOf(x.GetCreateTime()), StartTime: timeOf(x.GetStartTime()), CompletionTime: timeOf(x.GetCompletionTime()),
			Creator: x.GetCreator(), LogURL: x.GetLogUri(),
		}
		if d, ok := durationOf(x, now); ok {
			j.DurationSeconds = new(d.Round(time.Millisecond).Seconds())
		}
		all = append(all, j)
	}
	return writeJSON(w, struct {
		Version     int                   `json:"version"`
		Diagnostics diag.List             `json:"diagnostics"`
		Executions  []listedExecutionJSON `json:"executions"`
	}{1, orEmpty(diags), orEmpty(all)})
}
