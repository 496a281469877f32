// Package record reads and writes the annotation in which runcue stores what it declared for a resource.
// This is runcue's only stored format, so every later version of runcue must be able to read what this version writes.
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

// version is the format version that runcue writes. upgrade.go converts earlier versions.
const version = 3

// A Record lists what runcue declared in its last write, and which revisions have served since.
// It stores the names of declared fields, never their values.
// When a recorded item is removed from the configuration, runcue resets, removes or revokes it.
type Record struct {
	Version int `json:"version"`
	// FullName is the full name of the resource that the record was written for. Key is that resource's key in the configuration.
	FullName string `json:"service,omitempty"`
	Key      string `json:"key,omitempty"`
	// Fields lists the paths that runcue manages only because they are declared.
	// Had they never been declared, they would keep their live values.
	Fields []string `json:"fields,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	Grants
	Attachments Attachments `json:"attachments,omitempty"`
	// Sources holds a digest of each container's inline source, which the server never returns.
	Sources       map[string]string `json:"sources,omitempty"`
	PreventDelete bool              `json:"preventDelete,omitempty"`
	// ExclusiveInvokers is stored only so that import can restore the field.
	ExclusiveInvokers bool `json:"exclusiveInvokers,omitempty"`
	// Checksums holds digests of the values that the last write set, so that runcue can detect later changes by others.
	Checksums map[string]string `json:"checksums,omitempty"`
	// Rollout records which revisions have served and which are rejected. Read updates it from the live resource.
	Rollout rollout.State `json:"rollout,omitzero"`
	// Run is set on a job with runOn.
	Run *migration.State `json:"run,omitempty"`

	Origin Origin `json:"-"`
	// CopiedFrom names the resource that a Copied annotation was written for.
	CopiedFrom string `json:"-"`
}

// Runs returns Run, or the zero value if there is none.
func (r Record) Runs() migration.State { return *cmp.Or(r.Run, &migration.State{}) }

// An Origin describes the annotation that Read found. The record is empty unless the origin is Intact.
type Origin int

// The origins.
const (
	Missing Origin = iota
	Intact
	Damaged
	Copied // the annotation was copied from another resource
)

// Read returns a live resource's record. It fails only if a newer version of runcue wrote the record in a newer format.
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

// decode parses the annotation. It reports false if the text does not match any supported format version.
func decode(text string, live kind.Root) (Record, bool) {
	if r, found := cached(live.GetName(), text); found {
		return r, true
	}
	r := Record{Origin: Intact}
	err := json.Unmarshal([]byte(text), &r)
	switch {
	case err != nil:
	case r.Version < version: // the result depends on the live resource too
		err = r.upgrade(text, live)
	default:
		remember(live.GetName(), text, r)
	}
	return r, err == nil
}

// storedVersion returns an annotation's format version. If decoding failed, the format may be newer, so it parses the version alone.
func storedVersion(text string, r Record, decoded bool) float64 {
	head := struct{ Version float64 }{float64(r.Version)}
	if !decoded {
		_ = json.Unmarshal([]byte(text), &head) // if this fails too, the record counts as damaged
	}
	return head.Version
}

// Of is like Read, but returns an empty record for a newer format. Use it only for resources that will not be written.
func Of(live kind.Root) Record {
	r, _ := Read(live)
	return r
}

// IsNewer reports whether a later release of runcue wrote the resource's record.
func IsNewer(live kind.Root) bool {
	_, err := parse(live)
	return err != nil
}

// mayNameSameResource reports whether two full names could refer to the same resource.
// One name may use the project's number and the other its ID. It returns true if either name cannot be parsed.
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
	for _, list := range r.lists() {
		*list = sortedSet(*list)
	}
	text, _ := json.Marshal(r) // marshaling a Record cannot fail
	if len(text) > rollout.SizeLimit {
		r.Rollout = r.Rollout.Shrink()
		text, _ = json.Marshal(r)
	}
	return string(text)
}

func (r *Record) lists() []*[]string {
	return []*[]string{&r.Fields, &r.Tags, &r.Declared, &r.Callers, &r.AttachmentMembers, &r.Preexisting, &r.Ungranted}
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// Declarations returns the part of the record that is derived from the configuration. It is included in a plan's digest.
func (r Record) Declarations() string {
	r.FullName, r.Key, r.Checksums, r.Rollout, r.Run = "", "", nil, rollout.State{}, nil
	r.CallerLocations, r.Ungranted, r.RevokedAt = nil, nil, time.Time{}
	return r.String()
}

// NeedsWriteOver reports whether r differs enough from the stored record to justify a write.
// The key, the history, the checksums, and details missing from the stored record never cause a write.
// They are updated when the resource is written for another reason.
func (r Record) NeedsWriteOver(stored Record) bool {
	run, storedRun := r.Runs(), stored.Runs()
	sameRun := (r.Run == nil) == (stored.Run == nil) && run.Once == storedRun.Once &&
		run.Execution == storedRun.Execution && run.Succeeded == storedRun.Succeeded
	sameLocations := stored.CallerLocations == nil || maps.EqualFunc(r.CallerLocations, stored.CallerLocations, slices.Equal)
	same := sameRun && sameLocations && r.Declarations() == stored.Declarations() &&
		slices.Equal(sortedSet(r.Ungranted), sortedSet(stored.Ungranted)) && r.Rollout.SameProgress(stored.Rollout)
	return !same || stored.Origin == Damaged || stored.Origin == Copied
}

// Declares reports whether Fields lists the path.
func (r Record) Declares(path fieldpath.Path) bool { return slices.Contains(r.Fields, path.String()) }
