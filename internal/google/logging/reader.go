package logging

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/google/transport"
)

// Entries arrive late and out of order, so a Reader tracks when Cloud Logging received them, and not when they were written.
const (
	// pollInterval is the pause between polls, for each call that a poll needs.
	pollInterval = 2 * time.Second
	// overlap is how far each poll reaches back before the previous one. An entry is not searchable as soon as it is received.
	overlap = time.Minute
	// maxDelay is the longest time between writing and receiving that a poll allows for. It keeps the search short.
	maxDelay = time.Hour
	// maxClockSkew is how far the local clock may be ahead of the server's, until an entry proves that it is closer.
	maxClockSkew = time.Hour
)

// A Reader returns the entries of a query, each of them once. It is not safe for concurrent use.
type Reader struct {
	pager pager
	feeds []*feed
}

// A feed is the reading position in a query that fits in one call.
type feed struct {
	query Query
	// cursor is the earliest receive time that the next poll asks for.
	cursor time.Time
	// clockOffset is a lower bound on the server's time minus the local time.
	clockOffset time.Duration
	// seen holds the receive time of each entry that was returned and that a poll may find again.
	seen map[entryID]time.Time
	// omitted is nil unless the limit left older entries unread.
	omitted *cutoff
}

// A cutoff describes the entries that a limit left out: those before the oldest entry read that had already been received.
type cutoff struct {
	oldest   Entry
	received time.Time
}

func (c *cutoff) covers(e Entry) bool {
	return c != nil && compareEntries(e, c.oldest) <= 0 && !e.received.After(c.received)
}

// NewReader returns a reader for the query. It sends nothing.
func (c *Client) NewReader(q Query) *Reader {
	r := &Reader{pager: pager{api: c.api}}
	for _, part := range q.split() {
		r.feeds = append(r.feeds, &feed{query: part, clockOffset: -maxClockSkew, seen: map[entryID]time.Time{}})
	}
	return r
}

// Recent returns the newest entries, oldest first, and reports whether there are more than limit. A limit of 0 returns all entries.
// Call it once, before Follow.
func (r *Reader) Recent(ctx context.Context, limit int) (entries []Entry, truncated bool, err error) {
	wanted := limit
	if limit > 0 {
		wanted++ // the extra entry shows whether there are more
	}
	for _, f := range r.feeds {
		start := time.Now()
		read, err := r.pager.list(ctx, f.query, wanted)
		if err != nil {
			return nil, false, err
		}
		entries = append(entries, f.advance(read, start)...)
		if limit > 0 && len(read) == wanted {
			lastReceived := slices.MaxFunc(read, func(a, b Entry) int { return a.received.Compare(b.received) })
			f.omitted = &cutoff{slices.MinFunc(read, compareEntries), lastReceived.received}
		}
	}
	slices.SortStableFunc(entries, compareEntries)
	if limit > 0 && len(entries) > limit {
		return entries[len(entries)-limit:], true, nil
	}
	return entries, false, nil
}

// Follow polls for new entries until ctx ends or an error is permanent. It passes each batch to emit, oldest first.
// It passes a temporary error to warn, and later continues from the same position.
func (r *Reader) Follow(ctx context.Context, emit func([]Entry) error, warn func(error)) error {
	for {
		if err := transport.Sleep(ctx, pollInterval*time.Duration(len(r.feeds))); err != nil {
			return err
		}
		entries, err := r.poll(ctx)
		if len(entries) > 0 {
			slices.SortStableFunc(entries, compareEntries)
			if err := emit(entries); err != nil {
				return err
			}
		}
		if isTemporary(err) {
			warn(err)
		} else if err != nil {
			return err
		}
	}
}

// poll returns the new entries of each feed. After an error, it also returns those of the feeds that it has already read.
func (r *Reader) poll(ctx context.Context) ([]Entry, error) {
	var entries []Entry
	for _, f := range r.feeds {
		q, start := f.query, time.Now()
		q.ReceivedSince = f.cursor
		if earliest := f.cursor.Add(-maxDelay); earliest.After(q.Since) {
			q.Since = earliest
		}
		read, err := r.pager.list(ctx, q, 0)
		if err != nil {
			return entries, err
		}
		entries = append(entries, f.advance(read, start)...)
	}
	return entries, nil
}

// advance records the result of a search that began at start, and returns the entries that are new.
func (f *feed) advance(read []Entry, start time.Time) []Entry {
	var fresh []Entry
	now := time.Now()
	for _, e := range read {
		if _, isRepeat := f.seen[e.id]; !isRepeat && !f.omitted.covers(e) {
			fresh = append(fresh, e)
		}
		f.seen[e.id] = e.received
		f.clockOffset = max(f.clockOffset, e.received.Sub(now))
	}
	// Round(0) compares wall clock times, which may jump backwards. The cursor must not, because older entries are forgotten.
	if next := start.Add(f.clockOffset - overlap).Round(0); next.After(f.cursor) {
		f.cursor = next
	}
	maps.DeleteFunc(f.seen, func(_ entryID, received time.Time) bool { return received.Before(f.cursor) })
	return fresh
}
