package plan

import (
	"encoding/json"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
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

	damaged bool
}

// readRecord reads a live service's record. A missing or damaged one is empty.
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
	return r, nil
}

// recordOf is readRecord for a look at a service that need not be written. A
// newer record reads as empty: claim refuses it before any write.
func recordOf(live *runpb.Service) record {
	r, _ := readRecord(live)
	return r
}

func (r record) String() string {
	r.Version = recordVersion
	for _, list := range []*[]string{&r.Fields, &r.Tags, &r.Invokers, &r.Callers} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	text, _ := json.Marshal(r) // strings and booleans cannot fail
	return string(text)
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
