package emulator

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// position returns a text that sorts entries as the API does: by time, and then by insert ID.
func (entry logEntry) position() string { return entry.Timestamp + entry.InsertID }

// pageOfLogs sorts the entries and returns the requested page. A token holds the position of the page's first entry,
// and is valid only with the same project, filter and order.
func pageOfLogs(call *Call, request logsRequest, entries []logEntry, size int) (logsResponse, error) {
	direction := 1
	if strings.HasSuffix(request.OrderBy, "desc") {
		direction = -1
	}
	slices.SortFunc(entries, func(a, b logEntry) int { return direction * strings.Compare(a.position(), b.position()) })
	prefix := fmt.Sprintf("%.8x:", sha256.Sum256([]byte(call.Resource+request.OrderBy+request.Filter)))
	if request.PageToken != "" {
		from, ok := strings.CutPrefix(request.PageToken, prefix)
		if !ok {
			return logsResponse{}, errInvalid("page_token", "does not match the parameters of the request")
		}
		entries = slices.DeleteFunc(entries, func(entry logEntry) bool { return direction*strings.Compare(entry.position(), from) < 0 })
	}
	size = call.Fault.shorten(min(size, len(entries)))
	if size == len(entries) {
		return logsResponse{Entries: entries}, nil
	}
	return logsResponse{entries[:size], prefix + entries[size].position()}, nil
}
