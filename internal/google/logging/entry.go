package logging

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
)

// An Entry is one log entry. Its text comes from the application or its callers, so it may contain secrets and escape codes.
type Entry struct {
	Time     time.Time
	Severity Severity
	// Log is the last part of the log's name, such as stdout, stderr, requests or system.
	Log                 string
	Resource            addr.ID
	Revision, Execution string
	// Message is the text of a plain entry, or the message field of a structured one.
	Message string
	// Fields holds the other fields of a structured entry, sorted by name.
	Fields []Field
	// Request is nil unless the entry describes an HTTP request.
	Request *Request

	id       entryID
	received time.Time
}

// A Field is one value of a structured entry. The name of a nested field has dots, and a value that is not a string is JSON.
type Field struct{ Name, Value string }

// A Request is the HTTP request that an entry describes.
type Request struct {
	Method, URL string
	Status      int
	Latency     time.Duration
}

// An entryID identifies an entry within a project. An insert ID alone is not unique.
type entryID struct {
	logName, insertID string
	unixNano          int64
}

// compareEntries orders entries as the API does: by time, and then by insert ID.
func compareEntries(a, b Entry) int {
	return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.id.insertID, b.id.insertID))
}

// An apiEntry is a LogEntry as the API returns it.
type apiEntry struct {
	LogName, InsertID           string
	Timestamp, ReceiveTimestamp time.Time
	Severity                    Severity
	Labels                      map[string]string
	Resource                    struct {
		Type   string
		Labels map[string]string
	}
	TextPayload string
	JSONPayload map[string]json.RawMessage
	HTTPRequest *struct {
		RequestMethod, RequestURL, Latency string
		Status                             int
	}
}

// decode converts an entry that was returned for a query about the given resources.
func (a apiEntry) decode(resources []addr.ID) Entry {
	logID, _ := url.PathUnescape(path.Base(a.LogName)) // the server escaped it
	labels := a.Resource.Labels
	e := Entry{
		Time: a.Timestamp.UTC(), Severity: a.Severity, Log: addr.ShortName(logID),
		Revision: labels["revision_name"], Execution: a.Labels[executionLabel], Message: a.TextPayload, Fields: flatten("", a.JSONPayload),
		id: entryID{a.LogName, a.InsertID, a.Timestamp.UnixNano()}, received: cmp.Or(a.ReceiveTimestamp, a.Timestamp),
	}
	for _, id := range resources {
		m := monitoredResources[id.Kind]
		if m.resourceType == a.Resource.Type && labels[m.nameLabel] == id.Name && labels["location"] == id.Region {
			e.Resource = id
		}
	}
	for _, name := range []string{"message", "msg"} {
		if i := slices.IndexFunc(e.Fields, func(f Field) bool { return f.Name == name }); i >= 0 && e.Message == "" {
			e.Message = e.Fields[i].Value
			e.Fields = slices.Delete(e.Fields, i, i+1)
		}
	}
	if r := a.HTTPRequest; r != nil {
		latency, _ := time.ParseDuration(r.Latency) // zero if the entry has none
		e.Request = &Request{r.RequestMethod, r.RequestURL, r.Status, latency}
	}
	return e
}

// flatten returns the values in a JSON object and its nested objects.
func flatten(prefix string, object map[string]json.RawMessage) []Field {
	var fields []Field
	for _, name := range slices.Sorted(maps.Keys(object)) {
		var (
			raw    = object[name]
			nested map[string]json.RawMessage
			text   string
		)
		if json.Unmarshal(raw, &nested) == nil && len(nested) > 0 {
			fields = append(fields, flatten(prefix+name+".", nested)...)
			continue
		}
		if !bytes.HasPrefix(raw, []byte(`"`)) || json.Unmarshal(raw, &text) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, raw) // It has just been decoded, so it is valid.
			text = compact.String()
		}
		fields = append(fields, Field{prefix + name, text})
	}
	return fields
}
