package meaning

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
)

// The keys of the ownership metadata that runcue stores on a live resource.
const (
	RecordAnnotation = "runcue-owned"
	FleetLabel       = "runcue-fleet"
)

// ClientNamespace is the key prefix of the labels and annotations that gcloud and the console add for their own use.
const ClientNamespace = "client.knative.dev/"

// Reserved reports whether a label or annotation key is in a namespace that Cloud Run reserves. The API rejects such keys in a write.
func Reserved(key string) bool {
	namespace, _, _ := strings.Cut(key, "/")
	return slices.Contains(reservedNamespaces, namespace)
}

var reservedNamespaces = []string{"run.googleapis.com", "cloud.googleapis.com", "serving.knative.dev", "autoscaling.knative.dev"}

// Spec returns a copy of r with only the fields that a user may declare.
// It keeps fields that the client library does not know. For an absent resource it returns an empty spec.
func Spec[R kind.Root](r R) R {
	if !kind.Exists(r) {
		return kind.Of(r).New().(R)
	}
	spec := proto.CloneOf(r)
	clearOutsideSpec(spec.ProtoReflect())
	kind.Clear(spec, "name")
	delete(spec.GetLabels(), FleetLabel)
	delete(spec.GetAnnotations(), RecordAnnotation)
	for _, m := range kind.Maps(spec) {
		maps.DeleteFunc(m.Entries, func(key, _ string) bool { return Reserved(key) || strings.HasPrefix(key, ClientNamespace) })
	}
	return spec
}

func clearOutsideSpec(m protoreflect.Message) {
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if kind.OutsideSpec(fd) {
			m.Clear(fd)
			return true
		}
		for child := range children(fd, v) {
			clearOutsideSpec(child)
		}
		return true
	})
}

// isMetadataKey reports whether a label or an annotation belongs to runcue, Cloud Run or one of its clients.
func isMetadataKey(key string) bool {
	return key == FleetLabel || key == RecordAnnotation || Reserved(key) || strings.HasPrefix(key, ClientNamespace)
}
