package kind

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/runcue/runcue/internal/api/fieldpath"
)

// A Root is a whole resource of any kind. It is either a live resource or a spec.
//
// A Root is a nil interface only when it is returned with an error. A resource that does not exist is a typed nil
// pointer, which Kind.Absent returns and Exists detects. All getters are safe to call on that pointer.
type Root interface {
	proto.Message
	labeled
	GetName() string
	GetUid() string
	GetEtag() string
	GetGeneration() int64
	GetCreateTime() *timestamppb.Timestamp
	GetUpdateTime() *timestamppb.Timestamp
	GetDeleteTime() *timestamppb.Timestamp
	GetLastModifier() string
	GetClient() string
	GetLaunchStage() api.LaunchStage
	GetReconciling() bool
	GetTerminalCondition() *runpb.Condition
	GetConditions() []*runpb.Condition
}

// A Workload is the part of a resource that describes what runs: containers, volumes and so on. Like a Root, it may be a nil pointer.
type Workload interface {
	proto.Message
	GetContainers() []*runpb.Container
	GetSandboxes() *runpb.SandboxConfiguration
	GetVolumes() []*runpb.Volume
	GetServiceAccount() string
	GetEncryptionKey() string
	GetVpcAccess() *runpb.VpcAccess
	GetNodeSelector() *runpb.NodeSelector
}

type labeled interface {
	GetLabels() map[string]string
	GetAnnotations() map[string]string
}

// Exists reports whether a Root or a Workload is a non-nil pointer.
func Exists(m proto.Message) bool { return m.ProtoReflect().IsValid() }

// AsService returns r as a service, or nil if it is of another kind.
// The getters of a nil service return no traffic and no URLs, which is correct for the other kinds.
func AsService(r Root) *runpb.Service {
	svc, _ := r.(*runpb.Service)
	return svc
}

// AsJob returns r as a job, or nil if it is of another kind.
func AsJob(r Root) *runpb.Job {
	job, _ := r.(*runpb.Job)
	return job
}

// AsPool returns r as a worker pool, or nil if it is of another kind.
func AsPool(r Root) *runpb.WorkerPool {
	pool, _ := r.(*runpb.WorkerPool)
	return pool
}

// RevisionName returns the revision name that another tool has set in the template, or "".
func RevisionName(r Root) string {
	return cmp.Or(AsService(r).GetTemplate().GetRevision(), AsPool(r).GetTemplate().GetRevision())
}

// WorkloadOf returns the workload inside r. It does not make a copy.
func WorkloadOf(r Root) Workload { return descend(r, Of(r).workload).(Workload) }

func descend(r Root, path fieldpath.Path) proto.Message {
	m := r.ProtoReflect()
	for _, name := range path {
		m = m.Get(field(m, name)).Message()
	}
	return m.Interface()
}

func field(m protoreflect.Message, jsonName string) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByJSONName(jsonName)
}

// A Map is a map of labels or annotations, with its path. Entries is shared with the resource.
type Map struct {
	Path    fieldpath.Path
	Entries map[string]string
}

// Labels returns each of r's maps of labels, from the outermost inwards.
func Labels(r Root) []Map { return mapsNamed(r, "labels", labeled.GetLabels) }

// Annotations returns each of r's maps of annotations, from the outermost inwards.
func Annotations(r Root) []Map { return mapsNamed(r, "annotations", labeled.GetAnnotations) }

// Maps returns the Labels and the Annotations.
func Maps(r Root) []Map { return append(Labels(r), Annotations(r)...) }

func mapsNamed(r Root, name string, get func(labeled) map[string]string) []Map {
	var found []Map
	for _, path := range Of(r).labeled {
		found = append(found, Map{path.Child(name), get(descend(r, path).(labeled))})
	}
	return found
}

// The generated messages have no setters, so the following functions use reflection. Each takes a field's JSON name.

// SetText sets a string field of a non-nil message.
func SetText(message proto.Message, name, text string) {
	m := message.ProtoReflect()
	m.Set(field(m, name), protoreflect.ValueOfString(text))
}

// SetEntry sets one entry in a string map of a non-nil message.
func SetEntry(message proto.Message, name, key, value string) {
	m := message.ProtoReflect()
	m.Mutable(field(m, name)).Map().Set(protoreflect.ValueOfString(key).MapKey(), protoreflect.ValueOfString(value))
}

// Clear clears a field of a non-nil message.
func Clear(message proto.Message, name string) {
	m := message.ProtoReflect()
	m.Clear(field(m, name))
}
