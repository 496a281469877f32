package meaning

import (
	"encoding/json"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
)

// This file handles revisions and the split between them. Services and worker pools have these, and jobs do not.

func (p pass) split(spec kind.Root) {
	sameTarget := func(a, b *runpb.TrafficTarget) bool { return proto.Equal(a, b) }
	if p == drop && slices.EqualFunc(traffic.TargetsOf(spec), traffic.AllToLatest(), sameTarget) {
		traffic.SetTargets(spec, nil)
	}
}

// takeTraffic removes the traffic from a spec, and returns it.
func takeTraffic(spec kind.Root) []*runpb.TrafficTarget {
	targets := traffic.TargetsOf(spec)
	traffic.SetTargets(spec, nil)
	return targets
}

// DiffTraffic returns a single difference, or none if both lists route traffic the same way.
// It omits unchanged tags, so that the result does not depend on tags that other tools manage.
func DiffTraffic(k *kind.Kind, before, after []*runpb.TrafficTarget) []Difference {
	from, to := traffic.RoutingOf(before), traffic.RoutingOf(after)
	if from.Equal(to) {
		return nil
	}
	for tag, revision := range from.Tags {
		if other, ok := to.Tags[tag]; ok && other == revision {
			delete(from.Tags, tag)
			delete(to.Tags, tag)
		}
	}
	return []Difference{{k.SplitPath(), trafficValue(k, from.Targets()), trafficValue(k, to.Targets())}}
}

// trafficValue returns the whole traffic list as a single Value.
func trafficValue(k *kind.Kind, targets []*runpb.TrafficTarget) Value {
	encoded := make([]json.RawMessage, len(targets))
	for i, t := range targets {
		if k == kind.WorkerPool {
			encoded[i] = encodeMessage(traffic.AsSplit(t))
		} else {
			encoded[i] = encodeMessage(t)
		}
	}
	return Value{Type: Traffic, JSON: encode(encoded), Targets: targets}
}

// SpecOfRevision returns a spec that contains only the revision's template, as far as it can be recovered from the revision.
// In a revision, images are resolved to digests and every container has a name.
func SpecOfRevision(k *kind.Kind, revision *runpb.Revision) kind.Root {
	spec := k.New()
	to := spec.ProtoReflect().Mutable(k.Descriptor().Fields().ByJSONName(TemplatePath[0])).Message()
	revision.ProtoReflect().Range(func(from protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if fd := to.Descriptor().Fields().ByName(from.Name()); fd != nil {
			to.Set(fd, v)
		}
		return true
	})
	return Spec(spec)
}
