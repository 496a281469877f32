package record

import (
	"maps"
	"slices"
	"sync"
)

// Many parts of a command read the same record, and decoding a full history is slow. So the last record
// that was decoded is kept for each resource. The text is compared each time, so an entry cannot be stale.

// decoded maps a resource's full name to its cacheEntry.
var decoded sync.Map

type cacheEntry struct {
	text   string
	record Record
}

func cached(name, text string) (Record, bool) {
	value, _ := decoded.Load(name)
	entry, found := value.(cacheEntry)
	if !found || entry.text != text {
		return Record{}, false
	}
	return entry.record.clone(), true
}

func remember(name, text string, r Record) { decoded.Store(name, cacheEntry{text, r.clone()}) }

// clone returns a copy that can be edited. It shares Rollout and the lists in Run, because their packages copy them before any change.
func (r Record) clone() Record {
	for _, list := range r.lists() {
		*list = slices.Clone(*list)
	}
	r.CallerLocations, r.Sources, r.Checksums = maps.Clone(r.CallerLocations), maps.Clone(r.Sources), maps.Clone(r.Checksums)
	r.Attachments = r.Attachments.With(nil)
	if r.Run != nil {
		r.Run = new(*r.Run)
	}
	return r
}
