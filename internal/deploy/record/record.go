// Package record reads and writes the annotation in which runcue remembers what
// it declared for a resource. It is runcue's only stored format, so every later
// release must read all that this one writes.
package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// version is the format that every write stores. upgrade.go reads the earlier ones.
const version = 3

// A Record holds what runcue declared at its last write, as keys and never as values, and what has served since.
// If the configuration no longer has something that is recorded, runcue resets, removes or revokes it.
type Record struct {
	Version int `json:"version"`
	// FullName is that of the resource that the record was written for, and Key is the resource's key in the configuration.
	FullName string `json:"service,omitempty"`
	Key      string `json:"key,omitempty"`
	// Fields holds the declared paths that would keep their live values if they had never been declared.
	Fields []string `json:"fields,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	Grants
	Attachments Attachments `json:"attachments,omitempty"`
	// Sources holds a digest of each container's inline source, which the server never returns.
	Sources       map[string]string `json:"sources,omitempty"`
	PreventDelete bool              `json:"preventDelete,omitempty"`
	// Checksums holds digests of the values that the last write enforced, to tell later whether someone has changed one.
	Checksums map[string]string `json:"checksums,omitempty"`
	// Rollout says what has served and what is rejected. Read brings it up to date with the live resource.
	Rollout rollout.State `json:"rollout,omitzero"`
	// Run is set on a job with runOn.
	Run *migration.State `json:"run,omitempty"`

	Origin Origin `json:"-"`
	// CopiedFrom names the resource that a Copied annotation was written for.
	CopiedFrom string `json:"-"`
}

// Runs returns Run, or the zero value if there is none.
func (r Record) Runs() migration.State { return *cmp.Or(r.Run, &migration.State{}) }

// An Origin says what a read found. For all but Intact, the record is empty.
type Origin int

// The origins.
const (
	Missing Origin = iota
	Intact
	Damaged
	Copied // someone took the annotation over from another resource
)

// Read reads a live resource's record. It fails only for a format that is newer than this release.
func Read(live kind.Root) (Record, error) {
	r, err := parse(live)
	r.Rollout = rollout.Observe(r.Rollout, rollout.LiveOf(live))
	return r, err
}

func parse(live kind.Root) (Record, error) {
	text, found := live.GetAnnotations()[meaning.RecordAnnotation]
	if !found {
		return Record{Origin: Missing}, nil
	}
	r, ok := decode(text, live)
	switch stored := storedVersion(text, r, ok); {
	case stored > version:
		return Record{}, fmt.Errorf("a newer runcue wrote this %s (%s is version %v, and this one reads %d); upgrade runcue",
			kind.Of(live).Noun, meaning.RecordAnnotation, stored, version)
	case !ok || stored < 1 || !r.Rollout.IsValid():
		return Record{Origin: Damaged}, nil
	case !mayNameSameResource(r.FullName, live.GetName()):
		return Record{Origin: Copied, CopiedFrom: r.FullName}, nil
	}
	return r, nil
}

// decode reports false if the annotation does not have the shape of any version that this release reads.
func decode(text string, live kind.Root) (Record, bool) {
	r := Record{Origin: Intact}
	err := json.Unmarshal([]byte(text), &r)
	if err == nil && r.Version < version {
		err = r.upgrade(text, live)
	}
	return r, err == nil
}

// storedVersion returns the version of an annotation. If that did not fit the struct, it may be of a newer format.
func storedVersion(text string, r Record, decoded bool) float64 {
	head := struct{ Version float64 }{float64(r.Version)}
	if !decoded {
		_ = json.Unmarshal([]byte(text), &head) // if this fails too, the record counts as damaged
	}
	return head.Version
}

// Of is Read for a resource that is only looked at. A newer format reads as empty.
func Of(live kind.Root) Record {
	r, _ := Read(live)
	return r
}

// IsNewer reports whether a later release of runcue wrote the resource's record.
func IsNewer(live kind.Root) bool {
	_, err := parse(live)
	return err != nil
}

// mayNameSameResource is false only for two full names that surely differ. One may name the project by its number.
func mayNameSameResource(a, b string) bool {
	x, okX := addr.ParseID(a)
	y, okY := addr.ParseID(b)
	if addr.IsNumber(x.Project) != addr.IsNumber(y.Project) {
		x.Project = y.Project
	}
	return !okX || !okY || x == y
}

// String returns the text of the annotation, with each list sorted.
func (r Record) String() string {
	r.Version = version
	for _, list := range []*[]string{&r.Fields, &r.Tags, &r.Invokers, &r.Callers, &r.AttachmentMembers, &r.Preexisting, &r.Ungranted} {
		*list = sortedSet(*list)
	}
	text, _ := json.Marshal(r) // strings and booleans cannot fail
	return string(text)
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// Declarations returns the part of the record that follows from the configuration. A plan's digest covers it.
func (r Record) Declarations() string {
	r.FullName, r.Key, r.Checksums, r.Rollout, r.Run = "", "", nil, rollout.State{}, nil
	r.CallerLocations, r.Ungranted, r.RevokedAt = nil, nil, time.Time{}
	return r.String()
}

// Outdates reports whether r differs from the stored record in a way that is worth a write.
// The key, the history, the checksums and details that the stored record lacks are added only by a write that is made anyway.
func (r Record) Outdates(stored Record) bool {
	run, storedRun := r.Runs(), stored.Runs()
	sameRun := (r.Run == nil) == (stored.Run == nil) && run.Execution == storedRun.Execution && run.Succeeded == storedRun.Succeeded
	sameLocations := stored.CallerLocations == nil || maps.EqualFunc(r.CallerLocations, stored.CallerLocations, slices.Equal)
	same := sameRun && sameLocations && r.Declarations() == stored.Declarations() &&
		slices.Equal(sortedSet(r.Ungranted), sortedSet(stored.Ungranted)) && r.Rollout.SameProgress(stored.Rollout)
	return !same || stored.Origin == Damaged || stored.Origin == Copied
}

// Declares reports whether Fields lists the path.
func (r Record) Declares(path fieldpath.Path) bool { return slices.Contains(r.Fields, path.String()) }
