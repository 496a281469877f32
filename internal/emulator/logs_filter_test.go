package emulator

import (
	"strings"
	"testing"
)

func TestLogFilter(t *testing.T) {
	entry := fields{"resource.type": "a", "logName": "b", severityField: severityRank("WARNING")}
	for filter, want := range map[string]string{
		``:                                 "match",
		`resource.type="x" OR logName="b"`: "match",
		`NOT (resource.type="a" AND logName="b")`:      "no match",
		`logName="x" AND logName="y" OR logName="b"`:   "no match", // OR binds tighter
		`(logName="x" AND logName="y") OR logName="b"`: "match",
		`severity>="info"`:                             "match",
		`severity>="ERROR"`:                            "no match",
		`severity>="LOUD"`:                             "error",
		`shape="round"`:                                "error",
		`(logName="b"`:                                 "error",
		`logName="b")`:                                 "error",
		`logName="b" OR`:                               "error",
		`OR logName="b"`:                               "error",
		`receiveTimestamp>="yesterday"`:                "error",
		`logName="` + strings.Repeat("b", maxFilterLength) + `"`: "error",
	} {
		got := "error"
		if matches, err := parseLogFilter(filter); err == nil {
			got = map[bool]string{true: "match", false: "no match"}[matches(entry)]
		}
		if got != want {
			t.Errorf("%.60s: got %s, want %s", filter, got, want)
		}
	}
}

func TestLogPageTokenBelongsToItsQuery(t *testing.T) {
	entries, request := []logEntry{{InsertID: "1"}, {InsertID: "2"}}, logsRequest{Filter: `logName="a"`}
	first, _ := pageOfLogs(&Call{}, request, entries, 1)
	request.PageToken = first.NextPageToken
	if second, err := pageOfLogs(&Call{}, request, entries, 1); err != nil || second.Entries[0].InsertID != "2" {
		t.Errorf("got %v, %v", second, err)
	}
	request.Filter = `logName="b"`
	if _, err := pageOfLogs(&Call{}, request, entries, 1); err == nil {
		t.Error("the token was accepted with another filter")
	}
}
