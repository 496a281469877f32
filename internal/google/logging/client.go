// Package logging reads Cloud Logging: the last lines of a failure with Tail, and the entries of a Query with a Reader.
// All readers of a project share 60 calls a minute. So Tail reads few pages and never repeats a call, and a Reader paces its calls.
package logging

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

// A Client is safe for concurrent use.
type Client struct{ api *transport.Caller }

// New returns a client that shares the connection's endpoint and credentials. It sends nothing. Close it before the connection.
func New(conn *transport.Conn) *Client {
	return &Client{conn.Caller(transport.API{
		Host: "logging.googleapis.com",
		Role: func(transport.Request, string) string { return "roles/logging.viewer on the project" },
	})}
}

// Close cancels the calls in progress.
func (c *Client) Close() { c.api.Close() }

// A Source identifies the revision or execution whose logs to read. Exactly one of Revision and Execution
// is set, to a short name.
type Source struct {
	Resource            addr.ID
	Revision, Execution string
	// IsSchedule means that Resource is a Cloud Scheduler job. Neither Revision nor Execution is set in that case.
	IsSchedule bool
	// Since is the earliest time to search. An unbounded search may time out without finding anything.
	Since time.Time
}

// skippedLogs lists the logs of a resource that hold neither container output nor system messages.
var skippedLogs = []string{"run.googleapis.com/requests", "cloudaudit.googleapis.com/activity", "cloudaudit.googleapis.com/system_event"}

func (s Source) filter() string {
	resourceType, label, name := "cloud_run_revision", "resource.labels.revision_name", s.Revision
	switch {
	case s.IsSchedule:
		resourceType, label, name = "cloud_scheduler_job", "resource.labels.job_id", s.Resource.Name
	case s.Execution != "":
		resourceType, label, name = "cloud_run_job", `labels."run.googleapis.com/execution_name"`, s.Execution
	case s.Resource.Kind == kind.WorkerPool:
		resourceType = "cloud_run_worker_pool"
	}
	filter := fmt.Sprintf("resource.type=%q AND resource.labels.location=%q AND %s=%q AND timestamp>=%q",
		resourceType, s.Resource.Region, label, name, s.Since.UTC().Format(time.RFC3339Nano))
	for _, log := range skippedLogs {
		filter += fmt.Sprintf(" AND NOT log_id(%q)", log)
	}
	return filter
}

type listRequest struct {
	ResourceNames []string `json:"resourceNames"`
	Filter        string   `json:"filter"`
	OrderBy       string   `json:"orderBy"`
	PageSize      int      `json:"pageSize"`
	PageToken     string   `json:"pageToken,omitempty"`
}

type entry struct {
	TextPayload string
	JSONPayload json.RawMessage
}

// text returns the message of a structured entry, or all of its JSON if it has none.
func (e entry) text() string {
	if len(e.JSONPayload) == 0 {
		return e.TextPayload
	}
	var payload struct{ Message string }
	if err := json.Unmarshal(e.JSONPayload, &payload); err == nil && payload.Message != "" {
		return payload.Message
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, e.JSONPayload) // It has just been decoded, so it is valid.
	return compact.String()
}

// maxPages limits the number of API calls that Tail makes.
const maxPages = 3

// newest returns at least the n newest entries, if that many exist, newest first. A short or empty page with a token means
// that the search is not finished. If a later page cannot be read, newest returns the entries so far with the error.
func (c *Client) newest(ctx context.Context, s Source, n int) ([]entry, error) {
	project := "projects/" + s.Resource.Project
	body := listRequest{ResourceNames: []string{project}, Filter: s.filter(), OrderBy: "timestamp desc", PageSize: n}
	r := transport.Request{Method: "ListLogEntries", Resource: project, Location: addr.Location{Project: s.Resource.Project}}
	var entries []entry
	for range maxPages {
		var page struct {
			Entries       []entry
			NextPageToken string
		}
		err := c.api.Once(ctx, r, func(ctx context.Context) error { return c.api.PostJSON(ctx, "/v2/entries:list", body, &page) })
		if err != nil {
			return entries, err
		}
		entries, body.PageToken = append(entries, page.Entries...), page.NextPageToken
		if len(entries) >= n || page.NextPageToken == "" {
			break
		}
	}
	return entries, nil
}

// Tail returns up to the last n lines, oldest first. It includes system messages but not request logs, and splits
// multi-line entries. The text comes from the application, so it may contain secrets and escape codes.
func (c *Client) Tail(ctx context.Context, s Source, n int) ([]string, error) {
	entries, err := c.newest(ctx, s, n)
	if err != nil && len(entries) == 0 {
		return nil, fmt.Errorf("cannot read the logs of %s: %w", s.Resource.Name, err)
	}
	var lines []string
	for _, e := range slices.Backward(entries) {
		for line := range strings.Lines(e.text()) {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return lines[max(0, len(lines)-n):], nil
}
