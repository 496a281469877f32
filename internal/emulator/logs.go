package emulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The logs that Cloud Run writes to.
const (
	stdoutLog   = "run.googleapis.com/stdout"
	stderrLog   = "run.googleapis.com/stderr"
	systemLog   = "run.googleapis.com/varlog/system"
	requestsLog = "run.googleapis.com/requests"
)

var listLogEntries = &method{name: "ListLogEntries", permission: "logging.logEntries.list", callType: logsCall}

// typedLabels identifies a metric, or the monitored resource of a log entry or a time series.
type typedLabels struct {
	Type   string            `json:"type"`
	Labels map[string]string `json:"labels,omitempty"`
}

type logEntry struct {
	LogName          string            `json:"logName"`
	Resource         typedLabels       `json:"resource"`
	Labels           map[string]string `json:"labels,omitempty"`
	InsertID         string            `json:"insertId"`
	Timestamp        string            `json:"timestamp"`
	ReceiveTimestamp string            `json:"receiveTimestamp"`
	Severity         string            `json:"severity,omitempty"`
	TextPayload      string            `json:"textPayload,omitempty"`
	JSONPayload      json.RawMessage   `json:"jsonPayload,omitempty"`
	HTTPRequest      *HTTPRequest      `json:"httpRequest,omitempty"`

	logID      string
	searchable time.Time // no search finds the entry before this time
}

func (entry logEntry) fields() fields {
	f := fields{"resource.type": entry.Resource.Type, "logName": entry.LogName, logIDField: entry.logID, timestampField: entry.Timestamp}
	f["insertId"], f[receivedField], f[severityField] = entry.InsertID, entry.ReceiveTimestamp, severityRank(cmp.Or(entry.Severity, "DEFAULT"))
	for key, value := range entry.Resource.Labels {
		f["resource.labels."+key] = value
	}
	for key, value := range entry.Labels {
		f["labels."+key] = value
	}
	return f
}

// AddLogLine adds a line that failing containers write to standard error from now on. It applies to all
// resources with the given ID.
func (e *Emulator) AddLogLine(id, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.logLines[id] = append(e.logLines[id], text)
}

// writeLog adds a line of text about a revision or an execution of the resource.
func (e *Emulator) writeLog(r *resource, child, logID, text string) {
	e.writeEntry(r, logID, LogEntry{Child: child, TextPayload: text})
}

func (e *Emulator) writeEntry(r *resource, logID string, entry LogEntry) {
	a := r.address
	source := typedLabels{"cloud_run_" + r.kind.field, map[string]string{"project_id": a.project, "location": a.region}}
	source.Labels[r.kind.field+"_name"] = a.id
	var labels map[string]string
	switch r.kind.collection {
	case "jobs":
		labels = map[string]string{"run.googleapis.com/execution_name": entry.Child}
	case "services":
		source.Type, source.Labels["revision_name"] = "cloud_run_revision", entry.Child
	default:
		source.Labels["revision_name"] = entry.Child
	}
	e.storeEntry(a.project, logID, source, labels, entry)
}

// logAddedLines logs the lines that were registered with AddLogLine.
func (e *Emulator) logAddedLines(r *resource, child string) {
	for _, line := range e.logLines[r.address.id] {
		e.writeLog(r, child, stderrLog, line)
	}
}

// logCrash logs the output of a crashing container in a revision or an execution.
func (e *Emulator) logCrash(r *resource, child string) {
	e.writeLog(r, child, stdoutLog, "starting "+r.address.id)
	e.writeLog(r, child, stderrLog, "fatal: cannot connect to the database")
	e.logAddedLines(r, child)
	e.writeEntry(r, systemLog, LogEntry{Child: child, Severity: "WARNING", TextPayload: "Container called exit(1)."})
}

type logsRequest struct {
	ResourceNames              []string
	Filter, OrderBy, PageToken string
	PageSize                   int
}

type logsResponse struct {
	Entries       []logEntry `json:"entries,omitempty"`
	NextPageToken string     `json:"nextPageToken,omitempty"`
}

func (e *Emulator) serveLogs(w http.ResponseWriter, r *http.Request) error {
	var request logsRequest
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. %v", err)
	}
	if len(request.ResourceNames) != 1 || shapeOf(request.ResourceNames[0]) != "projects/*" {
		return errInvalid("resource_names", "must be one name of the form projects/*")
	}
	call := &Call{Resource: request.ResourceNames[0]}
	var response logsResponse
	err := e.receiveHTTP(r, listLogEntries, call, func() (err error) {
		response, err = e.listLogs(call, request)
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(response)
}

func (e *Emulator) listLogs(call *Call, request logsRequest) (logsResponse, error) {
	const defaultSize, maxSize = 50, 1000
	wanted, err := parseLogFilter(request.Filter)
	switch {
	case err != nil:
		return logsResponse{}, err
	case !slices.Contains([]string{"", "timestamp asc", "timestamp desc"}, request.OrderBy):
		return logsResponse{}, errInvalid("order_by", `must be "timestamp asc" or "timestamp desc"`)
	case request.PageSize < 0 || request.PageSize > maxSize:
		return logsResponse{}, errInvalid("page_size", "must be from 0 to "+strconv.Itoa(maxSize))
	}
	entries := slices.Clone(e.logs[parseAddress(call.Resource).project])
	now := time.Now()
	entries = slices.DeleteFunc(entries, func(entry logEntry) bool { return entry.searchable.After(now) || !wanted(entry.fields()) })
	return pageOfLogs(call, request, entries, cmp.Or(request.PageSize, defaultSize))
}
