package plan

import (
	"encoding/json"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

// recordVersion is the format of the annotation. Every later release must read
// every earlier format, and a change in meaning needs a new number.
const recordVersion = 1

// A record is what runcue declared at its last write: keys, never values. It
// is stored as JSON in the service's annotation. Its lists are sorted.
type record struct {
	Version int `json:"version"`
	// Fields holds the paths that would be kept if they had never been declared.
	Fields   []string `json:"fields,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	Invokers []string `json:"invokers,omitempty"`
	// Callers holds the members that allowCallers admitted.
	Callers []string `json:"callers,omitempty"`
	// Sources holds a digest of each container's inline source, which the server never returns.
	Sources       map[string]string `json:"sources,omitempty"`
	PreventDelete bool              `json:"preventDelete,omitempty"`
	// Pin is the revision that a rollback sent the traffic to.
	Pin string `json:"pin,omitempty"`
	// Shunned is a digest of the images that the rollback left.
	Shunned string `json:"shunned,omitempty"`

	details

	damaged bool
	// copiedFrom names the service that the annotation was written for, if that is another one.
	copiedFrom string
}

// details are the members that the first release did not write. It drops them
// without harm, so the version stays 1, and a record that lacks them gains them
// only in a write that is made anyway. They follow from the rest of a plan, so its digest leaves them out.
type details struct {
	// Service is the resource name of the service that the record was written for.
	Service string `json:"service,omitempty"`
	// Checksums sum up the values that the last write enforced, to tell later whether someone has changed one.
	Checksums map[string]string `json:"checksums,omitempty"`
	// CallerLocations holds, for each of Callers, each PROJECT/REGION that such a caller was in.
	CallerLocations map[string][]string `json:"callerLocations,omitempty"`
	// Ungranted holds the unmanaged members that still wait for the grant that goes with the create.
	Ungranted []string `json:"ungranted,omitempty"`
	// Left holds the revisions that the rollback took traffic from.
	Left []string `json:"left,omitempty"`
	// ShunnedBefore holds the earlier values of Shunned, if one rollback has followed another.
	ShunnedBefore []string `json:"shunnedBefore,omitempty"`
}

// readRecord reads a live service's record. A missing, damaged or copied one is empty.
func readRecord(live *runpb.Service) (record, *refusal) {
	text, found := live.GetAnnotations()[meaning.RecordAnnotation]
	if !found {
		return record{}, nil
	}
	// The version is read alone, since a newer format need not fit this struct.
	var head struct{ Version float64 }
	if json.Unmarshal([]byte(text), &head) == nil && head.Version > recordVersion {
		return record{}, refuse("newer-record", "a newer runcue wrote this service (%s is version %v, and this one reads %d); upgrade runcue",
			meaning.RecordAnnotation, head.Version, recordVersion)
	}
	var r record
	if json.Unmarshal([]byte(text), &r) != nil || r.Version < 1 {
		return record{damaged: true}, nil
	}
	if !mayNameSameService(r.Service, live.GetName()) {
		return record{copiedFrom: r.Service}, nil
	}
	return r, nil
}

// mayNameSameService is false only for two resource names that surely differ. One may name the project by its number.
func mayNameSameService(a, b string) bool {
	x, okX := fleet.ParseID(a)
	y, okY := fleet.ParseID(b)
	if fleet.IsNumber(x.Project) != fleet.IsNumber(y.Project) {
		x.Project = y.Project
	}
	return !okX || !okY || x == y
}

// recordOf is readRecord for a look at a service that need not be written. A
// newer record reads as empty: claim refuses it before any write.
func recordOf(live *runpb.Service) record {
	r, _ := readRecord(live)
	return r
}

func (r record) String() string {
	r.Version = recordVersion
	for _, list := range []*[]string{&r.Fields, &r.Tags, &r.Invokers, &r.Callers, &r.Ungranted, &r.Left, &r.ShunnedBefore} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	text, _ := json.Marshal(r) // strings and booleans cannot fail
	return string(text)
}

// digested returns the part of the record that a plan's digest covers.
func (r record) digested() string {
	r.details = details{}
	return r.String()
}

func (r record) fromFirstRelease() bool { return r.Version > 0 && r.Service == "" }

// outdates reports whether r differs from the stored record in a way that is worth a write.
func (r record) outdates(stored record) bool {
	if stored.damaged || stored.copiedFrom != "" {
		return true
	}
	if stored.Service == "" {
		return r.digested() != stored.digested()
	}
	stored.Service = r.Service // it may spell the project another way
	stored.Checksums = r.Checksums
	return r.String() != stored.String()
}

// copyMember gives the member the same place in r as it has in from.
func (r *record) copyMember(from record, member string) {
	if slices.Contains(from.Invokers, member) {
		r.Invokers = append(r.Invokers, member)
	}
	if slices.Contains(from.Callers, member) {
		r.Callers = append(r.Callers, member)
		r.addCallerLocations(member, from.CallerLocations[member]...)
	}
}

func (r *record) addCallerLocations(member string, locations ...string) {
	if len(locations) == 0 {
		return
	}
	if r.CallerLocations == nil {
		r.CallerLocations = map[string][]string{}
	}
	all := slices.Concat(r.CallerLocations[member], locations)
	r.CallerLocations[member] = slices.Compact(slices.Sorted(slices.Values(all)))
}

func (r record) withoutMembers(members []string) record {
	kept := r
	kept.Invokers, kept.Callers, kept.CallerLocations = nil, nil, nil
	for _, member := range r.members() {
		if !hasMember(members, member) {
			kept.copyMember(r, member)
		}
	}
	return kept
}

// copyRollback replaces all that r says of a rollback.
func (r *record) copyRollback(from record) {
	r.Pin, r.Shunned, r.Left, r.ShunnedBefore = from.Pin, from.Shunned, from.Left, from.ShunnedBefore
}

// rolledBack reports whether a rollback has left the images with this digest.
func (r record) rolledBack(images string) bool {
	return images == r.Shunned || slices.Contains(r.ShunnedBefore, images)
}

func (r record) declared(path fieldpath.Path) bool { return slices.Contains(r.Fields, path.String()) }

// members returns the IAM members of both kinds, sorted.
func (r record) members() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Invokers, r.Callers))))
}

// imagesDigest identifies a service's images, whatever the containers' names and order.
func imagesDigest(svc *runpb.Service) string {
	var images []string
	for _, c := range svc.GetTemplate().GetContainers() {
		images = append(images, c.GetImage())
	}
	slices.Sort(images)
	return digest(images)
}

// claim reads the record of a service that is to be written, or says why it must not be.
func claim(live *runpb.Service, fleetName string, takeOver bool) (record, *refusal) {
	if len(live.GetMultiRegionSettings().GetRegions()) > 0 || live.GetMultiRegionSettings().GetMultiRegionId() != "" {
		return record{}, refuse("multi-region", "the live service is part of a multi-region service, which runcue never writes; give this one another name")
	}
	if owner := live.GetLabels()[meaning.FleetLabel]; owner != "" && owner != fleetName && !takeOver {
		return record{}, refuse("other-fleet", "the live service belongs to fleet %q; check the project and `fleet`, or pass --take-over", owner)
	}
	return readRecord(live)
}
