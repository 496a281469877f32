package meaning

import (
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/shape"
)

// The two marks that runcue stores on a live service.
const (
	RecordAnnotation = "runcue-owned"
	FleetLabel       = "runcue-fleet"
)

// ClientNamespace starts the keys of the labels and annotations that gcloud and the console leave for themselves.
const ClientNamespace = "client.knative.dev/"

// Reserved reports whether a label's or annotation's key is in one of the
// namespaces that Cloud Run keeps for itself, and refuses in a write.
func Reserved(key string) bool {
	namespace, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{"run.googleapis.com", "cloud.googleapis.com", "serving.knative.dev", "autoscaling.knative.dev"}, namespace)
}

// Spec returns a copy of svc with only what a user may declare. Fields that the
// client library does not know are kept.
func Spec(svc *runpb.Service) *runpb.Service {
	if svc == nil {
		return &runpb.Service{}
	}
	spec := proto.CloneOf(svc)
	clearOutputOnly(spec.ProtoReflect())
	spec.Name, spec.Etag, spec.Client, spec.ClientVersion = "", "", "", ""
	delete(spec.Labels, FleetLabel)
	delete(spec.Annotations, RecordAnnotation)
	dropBookkeeping(spec.Labels, spec.Annotations)
	if t := spec.Template; t != nil {
		t.Revision, t.Client, t.ClientVersion = "", "", ""
		dropBookkeeping(t.Labels, t.Annotations)
	}
	return spec
}

// SpecOfRevision returns a spec with nothing but the template that the revision was made from, as far as it shows.
// Its images are digests, and all its containers have names.
func SpecOfRevision(revision *runpb.Revision) *runpb.Service {
	template := (&runpb.RevisionTemplate{}).ProtoReflect()
	revision.ProtoReflect().Range(func(from protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if to := template.Descriptor().Fields().ByName(from.Name()); to != nil {
			template.Set(to, v)
		}
		return true
	})
	return Spec(&runpb.Service{Template: template.Interface().(*runpb.RevisionTemplate)})
}

func dropBookkeeping(sets ...map[string]string) {
	for _, set := range sets {
		maps.DeleteFunc(set, func(key, _ string) bool { return Reserved(key) || strings.HasPrefix(key, ClientNamespace) })
	}
}

func clearOutputOnly(m protoreflect.Message) {
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if shape.OutputOnly(fd) {
			m.Clear(fd)
			return true
		}
		for child := range children(fd, v) {
			clearOutputOnly(child)
		}
		return true
	})
}
