package emulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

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
	LogName     string            `json:"logName"`
	Resource    typedLabels       `json:"resource"`
	Labels      map[string]string `json:"labels,omitempty"`
	Timestamp   string            `json:"timestamp"`
	TextPayload string            `json:"textPayload,omitempty"`

	logID string
}

func (entry logEntry) fields() fields {
	f := fields{"resource.type": entry.Resource.Type, "logName": entry.LogName, logIDField: entry.logID, timestampField: entry.Timestamp}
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

// writeLog adds an entry about a revision or an execution of the resource.
func (e *Emulator) writeLog(r *resource, child, logID, text string) {
	a := r.address
	labels := map[string]string{"project_id": a.project, "location": a.region, r.kind.field + "_name": a.id}
	entry := logEntry{
		LogName:   "projects/" + a.project + "/logs/" + url.PathEscape(logID),
		Resource:  typedLabels{Type: "cloud_run_" + r.kind.field, Labels: labels},
		Timestamp: sortableTime(e.tick()), TextPayload: text, logID: logID,
	}
	switch r.kind.collection {
	case "jobs":
		entry.Labels = map[string]string{"run.googleapis.com/execution_name": child}
	case "services":
		entry.Resource.Type = "cloud_run_revision"
		labels["revision_name"] = child
	default:
		labels["revision_name"] = child
	}
	e.logs[a.project] = append(e.logs[a.project], entry)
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
	e.writeLog(r, child, systemLog, "Container called exit(1).")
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
	wanted, err := parseFilter(request.Filter)
	switch {
	case err != nil:
		return logsResponse{}, err
	case slices.ContainsFunc(wanted, func(t term) bool { return t.oneOf }):
		return logsResponse{}, status.Error(codes.InvalidArgument, "Unparseable filter: unknown function one_of.")
	case !slices.Contains([]string{"", "timestamp asc", "timestamp desc"}, request.OrderBy):
		return logsResponse{}, errInvalid("order_by", `must be "timestamp asc" or "timestamp desc"`)
	case request.PageSize < 0 || request.PageSize > maxSize:
		return logsResponse{}, errInvalid("page_size", "must be from 0 to "+strconv.Itoa(maxSize))
	}
	entries := slices.Clone(e.logs[parseAddress(call.Resource).project])
	entries = slices.DeleteFunc(entries, func(entry logEntry) bool { return !wanted.matches(entry.fields()) })
	if strings.HasSuffix(request.OrderBy, "desc") {
		slices.Reverse(entries)
	}
	page, token, err := pageAt(call, entries, cmp.Or(request.PageSize, defaultSize), request.PageToken)
	return logsResponse{page, token}, err
}
