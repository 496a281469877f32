package emulatortest

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/emulator"
)

// A kind is a resource type. Commands select it with a prefix such as "job:".
type kind struct {
	prefix, collection string
	global             bool // its names have no region
	empty              proto.Message
	unknownIn          protoreflect.Name // the field that "api add-unknown" adds to
	names              func(*emulator.Emulator) []string
	get                func(e *emulator.Emulator, name string) proto.Message // returns a nil pointer if the resource does not exist
}

var (
	services = &kind{
		prefix: "service:", collection: "services", empty: &runpb.Service{}, unknownIn: "template", names: (*emulator.Emulator).Names,
		get: func(e *emulator.Emulator, name string) proto.Message { return e.Service(name) },
	}
	jobs = &kind{
		prefix: "job:", collection: "jobs", empty: &runpb.Job{}, unknownIn: "template", names: (*emulator.Emulator).JobNames,
		get: func(e *emulator.Emulator, name string) proto.Message { return e.Job(name) },
	}
	pools = &kind{
		prefix: "pool:", collection: "workerPools", empty: &runpb.WorkerPool{}, unknownIn: "scaling", names: (*emulator.Emulator).PoolNames,
		get: func(e *emulator.Emulator, name string) proto.Message { return e.Pool(name) },
	}
	schedules = &kind{
		prefix: "schedule:", collection: "jobs", empty: &schedulerpb.Job{}, unknownIn: "http_target", names: (*emulator.Emulator).ScheduleNames,
		get: func(e *emulator.Emulator, name string) proto.Message { return e.Schedule(name) },
	}
	subscriptions = &kind{
		prefix: "subscription:", collection: "subscriptions", global: true, empty: &pubsubpb.Subscription{}, unknownIn: "push_config",
		names: (*emulator.Emulator).SubscriptionNames,
		get:   func(e *emulator.Emulator, name string) proto.Message { return e.Subscription(name) },
	}
	topics = &kind{
		prefix: "topic:", collection: "topics", global: true, empty: &pubsubpb.Topic{}, names: (*emulator.Emulator).TopicNames,
		get: func(e *emulator.Emulator, name string) proto.Message { return e.Topic(name) },
	}

	// The sets of kinds that commands accept. The first kind in a set needs no prefix.
	anyKind        = []*kind{services, jobs, pools, schedules, subscriptions, topics}
	updatableKinds = []*kind{services, jobs, pools, schedules, subscriptions}
	policyKinds    = []*kind{services, jobs, pools, subscriptions, topics}
	runKinds       = []*kind{services, jobs, pools}
)

// A target is the resource that a command acts on. It may not exist.
type target struct {
	kind *kind
	name string
}

// cutKind splits an argument into the kind named by its prefix and the rest. The kind is fallback if there is no prefix.
func cutKind(argument string, fallback *kind) (*kind, string) {
	for _, k := range anyKind {
		if rest, ok := strings.CutPrefix(argument, k.prefix); ok {
			return k, rest
		}
	}
	return fallback, argument
}

// resolve parses ID, REGION/ID or PROJECT/REGION/ID, with an optional prefix for one of the kinds. For a kind
// without regions, it parses ID or PROJECT/ID.
func (w *scriptState) resolve(argument string, kinds []*kind) (target, error) {
	k, rest := cutKind(argument, kinds[0])
	if !slices.Contains(kinds, k) {
		return target{}, fmt.Errorf("this command does not take %s", argument)
	}
	parents, forms := []string{w.project, w.region}, "ID, REGION/ID or PROJECT/REGION/ID"
	if k.global {
		parents, forms = []string{w.project}, "ID or PROJECT/ID"
	}
	given := strings.Split(rest, "/")
	omitted := len(parents) + 1 - len(given)
	if omitted < 0 {
		return target{}, fmt.Errorf("%q is not %s", argument, forms)
	}
	matches := slices.DeleteFunc(k.names(w.emulator), func(name string) bool {
		return !slices.Equal(idsOf(name)[omitted:], given)
	})
	switch len(matches) {
	case 0:
		return target{k, k.nameOf(slices.Concat(parents[:omitted], given))}, nil
	case 1:
		return target{k, matches[0]}, nil
	}
	return target{}, fmt.Errorf("%s could be any of %s", argument, strings.Join(matches, ", "))
}

// nameOf is the inverse of idsOf.
func (k *kind) nameOf(ids []string) string {
	if k.global {
		return path.Join("projects", ids[0], k.collection, ids[1])
	}
	return path.Join("projects", ids[0], "locations", ids[1], k.collection, ids[2])
}

// read returns a copy of the target as it is now.
func (w *scriptState) read(t target) (proto.Message, error) {
	live := t.kind.get(w.emulator, t.name)
	if !live.ProtoReflect().IsValid() {
		return nil, fmt.Errorf("%s does not exist", t.name)
	}
	return live, nil
}

// unknownHolder returns the nested message in which "api add-unknown" stores its field.
func (k *kind) unknownHolder(resource proto.Message) protoreflect.Message {
	m := resource.ProtoReflect()
	return m.Mutable(m.Descriptor().Fields().ByName(k.unknownIn)).Message()
}

// idsOf returns the IDs in a resource name: project, region, service and so on.
func idsOf(name string) []string {
	var ids []string
	for i, segment := range strings.Split(name, "/") {
		if i%2 == 1 {
			ids = append(ids, segment)
		}
	}
	return ids
}
