package merge

import (
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file builds the writes that edit a live resource without looking at its configuration.

// LiveSpec returns the spec of a live resource, with its record replaced by r.
func LiveSpec(live kind.Root, r record.Record) kind.Root {
	spec := meaning.Spec(live)
	setMetadata(spec, r, snapshot.FleetOf(live))
	return spec
}

// WithRouting returns a copy of the spec that has the routing.
func WithRouting(spec kind.Root, r traffic.Routing) kind.Root {
	spec = proto.CloneOf(spec)
	traffic.SetTargets(spec, r.Targets())
	return spec
}

// RecordUpdate returns the write that changes only the record.
func RecordUpdate(id addr.ID, live kind.Root, r record.Record, version string) *kind.Write {
	object := LiveSpec(live, r)
	makeSendable(object, meaning.Scope{Project: id.Project, Region: id.Region})
	return maskedUpdate(live, object, version, "annotations")
}

// TrafficUpdate returns the write that changes only the traffic and the record.
func TrafficUpdate(live kind.Root, r record.Record, routing traffic.Routing, version string) *kind.Write {
	object := LiveSpec(live, r)
	traffic.SetTargets(object, routing.AsTargets(traffic.TargetsOf(live)))
	return maskedUpdate(live, object, version, "annotations", kind.Of(live).SplitPath()[0])
}

// Replacement returns the write that replaces the whole live spec with an edited LiveSpec.
func Replacement(live, spec kind.Root, scope meaning.Scope, version string) *kind.Write {
	object := proto.CloneOf(spec)
	makeSendable(object, scope)
	return fullUpdate(live, object, version)
}

// Deletion returns the write that deletes exactly the version that was read.
func Deletion(id addr.ID, live kind.Root) *kind.Write {
	object := id.Kind.New()
	kind.SetText(object, "name", id.FullName())
	kind.SetText(object, "etag", live.GetEtag())
	return &kind.Write{Verb: kind.Delete, Object: object}
}
