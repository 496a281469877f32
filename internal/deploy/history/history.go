// Package history combines the records of several resources into one list of releases and rollbacks. It does no I/O.
package history

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A History is what the records say has happened to some resources.
type History struct {
	// Events has the newest event first.
	Events []Event
	// Truncated holds the keys of the resources whose records have dropped older events.
	// Events up to DroppedUntil may be missing, or may lack some of their resources.
	Truncated    []string
	DroppedUntil time.Time
}

// An EventType says what sort of command an event stands for.
type EventType int

// The event types.
const (
	Release EventType = iota
	Rollback
	EndOfRollback
	// OtherDeploy means that something came to serve that no recorded release deployed.
	OtherDeploy
)

// An Event is one release or rollback, with all the resources that it changed.
type Event struct {
	Type EventType
	// ID and Note are set only for a release.
	ID string
	rollout.Note
	// Time is the earliest of the times at which the event last wrote each resource.
	// If TimeIsEstimate is set, other tools have hidden all those times, and the event happened after Time.
	Time           time.Time
	TimeIsEstimate bool
	// By holds the accounts that made the event's writes, as far as they are known.
	By []string
	// Changes is sorted by key. A resource appears several times, newest first, if the release retried it.
	Changes []Change

	// command is the same for all parts of one event.
	command string
}

// A Change is what an event did to one resource.
type Change struct {
	Key, FullName string
	IsJob         bool

	// From and To are set for a rollback.
	From, To Version

	// The remaining fields are set for a release, and for another tool's deploy.

	Version
	Outcome Outcome
	// Reason says why it failed, if that is known.
	Reason string
	// Percent is the revision's share of the traffic now.
	Percent         int32
	Created, Access bool
}

// A Version is a revision, or a job's template. Either field may be unknown.
type Version struct {
	Revision string
	// Images has the main image first.
	Images []rollout.Image
}

// Of returns the history of the resources.
func Of(resources []Resource) History {
	var h History
	events := map[string]Event{}
	for _, r := range slices.SortedFunc(slices.Values(resources), func(a, b Resource) int { return cmp.Compare(a.Key, b.Key) }) {
		for _, part := range slices.Concat(r.deploys(), r.rollbacks()) {
			events[part.command] = merge(events[part.command], part)
		}
		if until := r.State.DroppedUntil; !until.IsZero() {
			h.Truncated, h.DroppedUntil = append(h.Truncated, r.Key), latest(h.DroppedUntil, until)
		}
	}
	h.Events = slices.SortedFunc(maps.Values(events), func(a, b Event) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Type, a.Type), cmp.Compare(a.command, b.command))
	})
	return h
}

// merge adds one resource's part to an event. The event is zero for the first part.
func merge(e, part Event) Event {
	if len(e.Changes) == 0 {
		return part
	}
	switch {
	case e.TimeIsEstimate && part.TimeIsEstimate:
		e.Time = latest(e.Time, part.Time)
	case e.TimeIsEstimate, !part.TimeIsEstimate && part.Time.Before(e.Time):
		e.Time, e.TimeIsEstimate = part.Time, false
	}
	// One record may have shortened the note to save space.
	e.Commit, e.Message = longer(e.Commit, part.Commit), longer(e.Message, part.Message)
	e.By, e.Changes = accounts(slices.Concat(e.By, part.By)...), append(e.Changes, part.Changes...)
	return e
}

// commandOf returns a text that identifies one command among those of its type.
func commandOf(t EventType, id string) string { return strconv.Itoa(int(t)) + " " + id }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func longer(a, b string) string {
	if len(b) > len(a) {
		return b
	}
	return a
}

// accounts returns the names in their order, without empty ones and duplicates.
func accounts(names ...string) []string {
	var distinct []string
	for _, name := range names {
		if name != "" && !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}
