package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/genproto/googleapis/rpc/code"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A LogEntry is an entry that a test writes for a resource.
type LogEntry struct {
	// Child is the short name of the revision or the execution.
	Child       string
	Severity    string
	TextPayload string
	JSONPayload json.RawMessage
	HTTPRequest *HTTPRequest
	// Age is how long ago the entry was written. Cloud Logging receives it now.
	Age time.Duration
	// IndexDelay is how long it takes until a search finds the entry.
	IndexDelay time.Duration
}

// An HTTPRequest is the request that a log entry describes.
type HTTPRequest struct {
	RequestMethod string `json:"requestMethod"`
	RequestURL    string `json:"requestUrl"`
	Status        int    `json:"status"`
	Latency       string `json:"latency"`
}

// WriteLog adds an entry to the log of the resource with that full name.
func (e *Emulator) WriteLog(name string, given LogEntry) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.resources[name]
	if r == nil {
		return fmt.Errorf("%s does not exist", name)
	}
	logID := stdoutLog
	if given.HTTPRequest != nil {
		logID = requestsLog
	}
	e.writeEntry(r, logID, given)
	return nil
}

// storeEntry adds an entry to a project's logs.
func (e *Emulator) storeEntry(project, logID string, source typedLabels, labels map[string]string, given LogEntry) {
	now := e.tick()
	e.logs[project] = append(e.logs[project], logEntry{
		LogName: "projects/" + project + "/logs/" + url.PathEscape(logID), InsertID: fmt.Sprintf("%012x", len(e.logs[project])),
		Resource: source, Labels: labels, Timestamp: sortableTime(now.Add(-given.Age)), ReceiveTimestamp: sortableTime(now),
		Severity: given.Severity, TextPayload: given.TextPayload, JSONPayload: given.JSONPayload, HTTPRequest: given.HTTPRequest,
		logID: logID, searchable: time.Now().Add(given.IndexDelay),
	})
}

// FailSchedule records a failed attempt of the schedule with that full name. reason is a status such as PERMISSION_DENIED.
func (e *Emulator) FailSchedule(name, reason string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	stored, err := e.findSchedule(name)
	if err != nil {
		return err
	}
	if code.Code_value[reason] == 0 {
		return fmt.Errorf("%q is not the name of a failed status", reason)
	}
	return e.recordFailedAttempt(stored, reason)
}

// recordFailedAttempt sets the status of a schedule and logs the attempt.
func (e *Emulator) recordFailedAttempt(stored *schedulerpb.Job, reason string) error {
	name := stored.GetName()
	stored.Status, stored.LastAttemptTime = &statuspb.Status{Code: code.Code_value[reason]}, timestamppb.New(e.tick())
	payload, err := json.Marshal(map[string]string{
		"@type": "type.googleapis.com/google.cloud.scheduler.logging.AttemptFinished", "jobName": name,
		"status": reason, "targetType": "HTTP", "url": stored.GetHttpTarget().GetUri(),
	})
	if err != nil {
		return err
	}
	a := parseAddress(name)
	source := typedLabels{"cloud_scheduler_job", map[string]string{"project_id": a.project, "location": a.region, "job_id": a.id}}
	e.storeEntry(a.project, "cloudscheduler.googleapis.com/executions", source, nil, LogEntry{Severity: "ERROR", JSONPayload: payload})
	return nil
}

// logRequest logs a GET request that a revision has answered.
func (e *Emulator) logRequest(r *resource, revision, requestURL string, failed bool) {
	entry := LogEntry{Child: revision, Severity: "INFO", HTTPRequest: &HTTPRequest{"GET", cmp.Or(requestURL, "/"), 200, "0.050s"}}
	if failed {
		entry.Severity, entry.HTTPRequest.Status = "ERROR", 500
	}
	e.writeEntry(r, requestsLog, entry)
}
