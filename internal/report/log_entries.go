package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/logging"
)

// LogEntries writes each entry with its time, source and severity. keys maps each resource that may appear to its key.
func LogEntries(w io.Writer, entries []logging.Entry, keys map[addr.ID]string, style Style) error {
	sources, width := sourceNames(keys)
	var b strings.Builder
	for _, e := range entries {
		severity := fmt.Sprintf("%-7s", Plain(cmp.Or(string(e.Severity), "-")))
		switch {
		case e.Severity.AtLeast("ERROR"):
			severity = style.red(severity)
		case e.Severity.AtLeast("WARNING"):
			severity = style.yellow(severity)
		}
		source := style.cyan(fmt.Sprintf("%-*s", width, sources[e.Resource]))
		for _, line := range entryLines(e) {
			fmt.Fprintf(&b, "%s  %s  %s  %s\n", style.dim(e.Time.Format(timeFormat)), source, severity, Plain(line))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// sourceNames returns the name to print for each resource, and the longest name's width. It shortens full names that stay unique.
func sourceNames(keys map[addr.ID]string) (names map[addr.ID]string, width int) {
	names, uses := map[addr.ID]string{}, map[string]int{}
	for id := range keys {
		uses[id.Name]++
	}
	for id, key := range keys {
		if key == id.FullName() && uses[id.Name] == 1 {
			key = id.Name
		}
		names[id] = Plain(key)
		width = max(width, len(names[id]))
	}
	return names, width
}

// entryLines returns one line for a request or an entry with fields. Plain text, such as a stack trace, keeps its lines.
func entryLines(e logging.Entry) []string {
	message := strings.ReplaceAll(strings.TrimRight(e.Message, "\r\n"), "\t", "    ")
	if e.Request == nil && len(e.Fields) == 0 {
		return strings.Split(strings.ReplaceAll(message, "\r\n", "\n"), "\n")
	}
	var parts []string
	if r := e.Request; r != nil {
		parts = append(parts, fmt.Sprintf("%s %d %s %v", r.Method, r.Status, r.URL, r.Latency.Round(time.Millisecond)))
	}
	if message != "" {
		parts = append(parts, message)
	}
	for _, f := range e.Fields {
		value := f.Value
		if value == "" || strings.ContainsAny(value, " \n") {
			value = strconv.Quote(value)
		}
		parts = append(parts, f.Name+"="+value)
	}
	return []string{strings.Join(parts, " ")}
}

// The fields of an entry are public: add to them, but never rename or remove one.
type (
	logEntryJSON struct {
		Time      time.Time         `json:"time"`
		Key       string            `json:"key"`
		Revision  string            `json:"revision,omitempty"`
		Execution string            `json:"execution,omitempty"`
		Log       string            `json:"log"`
		Severity  logging.Severity  `json:"severity,omitempty"`
		Message   string            `json:"message"`
		Fields    map[string]string `json:"fields,omitempty"`
		Request   *logRequestJSON   `json:"request,omitempty"`
	}
	logRequestJSON struct {
		Method         string  `json:"method"`
		URL            string  `json:"url"`
		Status         int     `json:"status"`
		LatencySeconds float64 `json:"latencySeconds"`
	}
)

// LogEntriesJSON writes each entry as a JSON object on a line of its own.
func LogEntriesJSON(w io.Writer, entries []logging.Entry, keys map[addr.ID]string) error {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	for _, e := range entries {
		j := logEntryJSON{e.Time, keys[e.Resource], e.Revision, e.Execution, e.Log, e.Severity, e.Message, map[string]string{}, nil}
		for _, f := range e.Fields {
			j.Fields[f.Name] = f.Value
		}
		if r := e.Request; r != nil {
			j.Request = &logRequestJSON{r.Method, r.URL, r.Status, r.Latency.Seconds()}
		}
		if err := encoder.Encode(j); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, plainJSON(b.String()))
	return err
}
