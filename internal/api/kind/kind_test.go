package kind

import (
	"slices"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// The API's other resource types also implement these interfaces, with no adapter.
var (
	_ = []Root{(*runpb.Job)(nil), (*runpb.WorkerPool)(nil)}
	_ = []Workload{(*runpb.TaskTemplate)(nil), (*runpb.WorkerPoolRevisionTemplate)(nil), (*runpb.Revision)(nil)}
)

func TestKindMatchesDescriptor(t *testing.T) {
	for _, k := range All {
		if Exists(k.Absent()) || !Exists(k.New()) || Of(k.Absent()) != k {
			t.Errorf("%s: absent and new are mixed up", k.Noun)
		}
		if Exists(WorkloadOf(k.New())) || len(Maps(k.Absent())) != 2*len(k.labeled) {
			t.Errorf("%s: an empty one has a workload, or lacks a map", k.Noun)
		}
	}
}

func TestRefusedFieldsExist(t *testing.T) {
	for _, k := range All {
		for _, refused := range []map[protoreflect.FullName]string{k.writeMetadata, k.unsupported} {
			for name := range refused {
				if _, err := protoregistry.GlobalFiles.FindDescriptorByName(name); err != nil {
					t.Errorf("%s refuses %s: %v", k.Noun, name, err)
				}
			}
		}
		for _, f := range Fields(k.Descriptor()) {
			if slices.Contains([]string{"etag", "client", "clientVersion"}, f.JSONName()) && !OutsideSpec(f.FieldDescriptor) {
				t.Errorf("%s: a configuration could set %s", k.Noun, f.Name())
			}
		}
	}
}

func TestPortIsIdentifiedByIndex(t *testing.T) {
	if got := Segment(&runpb.ContainerPort{Name: "h2c"}, 0); got != "0" {
		t.Errorf("a port is %q", got)
	}
	if got := Segment(&runpb.EnvVar{Name: "MODE"}, 3); got != "MODE" {
		t.Errorf("an env var is %q", got)
	}
}
