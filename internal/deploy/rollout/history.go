package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/traffic"
)

// The history keeps this many of runcue's releases, and this many revisions from other tools.
const (
	keptReleases = 10
	keptExternal = 4
)

// A Release identifies one apply that changed something, together with any later command that only finishes it.
type Release struct {
	// ID is the same on all the resources that the release changed.
	ID string `json:"id,omitempty"`
	// Config is a short digest of the configuration of the selected resources.
	Config string `json:"config,omitempty"`
	// After is the time of the latest write that the release's plan saw. It orders the release if an entry has no Time.
	After time.Time `json:"after,omitzero"`
	// HasLaterWave is set on a resource if the release also has changes for a wave after that resource's.
	HasLaterWave bool `json:"laterWave,omitempty"`
	Note
}

// An Entry says what one release did to the resource, or records a revision from another tool that was seen to serve.
type Entry struct {
	Release
	// External is set if the revision came from another tool, or is older than the history.
	External bool `json:"external,omitempty"`
	// Generation is the resource's generation after the release's last write. Observe copies Time and By from
	// the resource while it still has that generation. They stay empty if another tool writes first.
	Generation int64     `json:"generation,omitempty"`
	Time       time.Time `json:"time,omitzero"`
	By         string    `json:"by,omitempty"`
	// StartedBy is who made the release's first write, if someone else made its last one, as with promote.
	StartedBy string `json:"startedBy,omitempty"`
	// Created and Access say that the release created the resource, or changed who may call it.
	Created bool `json:"created,omitempty"`
	Access  bool `json:"access,omitempty"`

	// The remaining fields are set only if the release changed the template.

	// Revision is empty at first, because Cloud Run chooses the name. Follows is the revision that was the newest before it.
	Revision string `json:"revision,omitempty"`
	Follows  string `json:"follows,omitempty"`
	// Images are as they were sent, the main one first. A revision itself shows only their digests.
	Images []Image `json:"images,omitempty"`
	// Before is the split that was stable before the release.
	Before  traffic.Split `json:"before,omitempty"`
	Outcome Outcome       `json:"outcome,omitempty"`
	// Reason says why a canary failed. It moves here from the rejection when that is lifted.
	Reason string `json:"reason,omitempty"`
}

// An Outcome says what became of a template that was deployed.
type Outcome string

// The outcomes.
const (
	// Sent means that the template was meant to get the traffic, but runcue has not seen it serve.
	Sent Outcome = "sent"
	// Served means that runcue has seen it serve as the stable revision.
	Served Outcome = "served"
	// Unpromoted means that it has never been meant to have most of the traffic.
	Unpromoted Outcome = "unpromoted"
	// Displaced means that another tool moved its traffic to an earlier revision.
	Displaced Outcome = "displaced"
	// Failed means that it never became ready.
	Failed Outcome = "failed"
	// FailedCanary means that it failed its check or its analysis.
	FailedCanary Outcome = "failedCanary"
	// Aborted means that it was rolled back before its promotion.
	Aborted Outcome = "aborted"
	// RolledBack means that it was rolled back after it had served.
	RolledBack Outcome = "rolledBack"
)

// IsBad reports whether the template failed or was rolled back.
func (o Outcome) IsBad() bool {
	return o == Failed || o == FailedCanary || o == Aborted || o == RolledBack
}

// HasTemplate reports whether the entry stands for a revision, or for a job's template.
func (e Entry) HasTemplate() bool { return e.Outcome != "" }

func (e Entry) isDeployment() bool { return e.HasTemplate() && !e.External }

// Deployed returns the entry of the template that runcue deployed last. It is zero if there is none.
func (s State) Deployed() Entry { return *s.find(Entry.isDeployment) }

// EntryOf returns the entry of a revision. It is zero if there is none.
func (s State) EntryOf(revision string) Entry { return *s.entryOf(revision) }

// LastRelease returns the entry of the last release that changed the resource. Its ID is empty if there is none.
func (s State) LastRelease() Entry { return *s.find(func(e Entry) bool { return e.ID != "" }) }

// EntriesOf returns the entries of a release, newest first. There are several if it retried a failed rollout.
func (s State) EntriesOf(release string) []Entry {
	return slices.DeleteFunc(slices.Clone(s.History), func(e Entry) bool { return e.ID != release })
}

// find returns the newest entry that passes the test. If there is none, it returns a zero entry that is not in the history.
func (s *State) find(test func(Entry) bool) *Entry {
	if i := slices.IndexFunc(s.History, test); i >= 0 {
		return &s.History[i]
	}
	return &Entry{}
}

func (s *State) entryOf(revision string) *Entry {
	return s.find(func(e Entry) bool { return e.Revision == revision && revision != "" })
}

// WithRelease returns the state after a write of the release. A deployment in the same write has added its entry already.
func (s State) WithRelease(r Release, changesAccess bool, live Live) State {
	s = s.clone()
	entry := Entry{Release: r}
	// If the entry's revision has no name yet, the entry keeps its generation. With a new generation,
	// Observe would assume that the newest revision is the entry's own.
	if newest := s.find(func(Entry) bool { return true }); newest.ID == r.ID {
		isUnnamed := newest.HasTemplate() && newest.Revision == "" && !live.IsJob
		if !isUnnamed || newest.Generation > live.Generation {
			entry, s.History = *newest, s.History[1:]
		}
	}
	entry.Access = entry.Access || changesAccess
	s.add(entry, live)
	return s
}

// add adds the entry as the newest one, with the generation that the next write of the live resource will produce.
func (s *State) add(e Entry, live Live) {
	e.StartedBy = cmp.Or(e.StartedBy, e.By)
	e.Generation, e.Time, e.By = live.Generation+1, time.Time{}, ""
	s.push(e)
}

// push adds the entry as the newest one, and drops the entries that exceed the limits. Releases without a template
// do not count toward the limit for releases with a template. The entry of the stable revision is never dropped.
func (s *State) push(newest Entry) {
	var releases, deployments, external int
	s.History = slices.DeleteFunc(slices.Insert(s.History, 0, newest), func(e Entry) bool {
		var isOld bool
		switch {
		case e.External:
			external++
			isOld = external > keptExternal
		case e.HasTemplate():
			releases++
			deployments++
			isOld = deployments > keptReleases
		default:
			releases++
			isOld = releases > keptReleases
		}
		isDropped := isOld && (e.Revision == "" || e.Revision != s.Stable)
		if isDropped && e.ID != "" {
			s.noteDropped(e.Time, e.After, newest.After)
		}
		return isDropped
	})
}

// joinRelease moves the candidate's entry to the front, because a write gives it traffic. If
// that write belongs to another release, the candidate is part of that release from now on.
func (s *State) joinRelease(r Release, live Live) {
	i := slices.IndexFunc(s.History, Entry.isDeployment)
	entry := s.History[i]
	s.History = slices.Delete(s.History, i, i+1)
	if r.ID != "" && r.ID != entry.ID {
		entry.StartedBy, entry.By = "", ""
	}
	if r.ID != "" {
		entry.Release = r
	}
	s.add(entry, live)
}
