package emulatortest

import (
	"encoding/json"
	"os"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/emulator"
)

// parseTarget is like parse, for a command whose first argument is a resource of one of the kinds. It also
// returns that resource.
func (in *invocation) parseTarget(flags *pflag.FlagSet, usage string, kinds ...*kind) (target, []string, error) {
	args, err := in.parse(flags, usage)
	if err != nil {
		return target{}, nil, err
	}
	t, err := in.resolve(args[0], kinds)
	return t, args, err
}

// newJSONWriter is like newWriter, and also returns the JSON argument. The argument is either inline JSON or a file name.
func (in *invocation) newJSONWriter(kinds []*kind) (*writer, []byte, error) {
	w, args, err := in.newWriter(newFlags(), "RESOURCE JSON", kinds...)
	if err != nil {
		return nil, nil, err
	}
	source := args[1]
	if strings.HasPrefix(source, "{") {
		return w, []byte(source), nil
	}
	text, err := os.ReadFile(in.abs(source))
	return w, text, err
}

func createFromJSON(in *invocation) error {
	w, text, err := in.newJSONWriter(anyKind)
	if err != nil {
		return err
	}
	resource := proto.Clone(w.kind.empty)
	if err := protojson.Unmarshal(text, resource); err != nil {
		return err
	}
	if s, ok := resource.(*pubsubpb.Subscription); ok {
		expandTopics(s, idsOf(w.name)[0])
	}
	return w.create(resource)
}

func patchFromJSON(in *invocation) error {
	w, text, err := in.newJSONWriter(updatableKinds)
	if err != nil {
		return err
	}
	var patch map[string]any
	if err := json.Unmarshal(text, &patch); err != nil {
		return err
	}
	resource, err := in.read(w.target)
	if err != nil {
		return err
	}
	live, err := toJSON(resource)
	if err != nil {
		return err
	}
	patched, err := json.Marshal(mergePatch(live, patch))
	if err != nil {
		return err
	}
	if err := protojson.Unmarshal(patched, resource); err != nil {
		return err
	}
	if s, ok := resource.(*pubsubpb.Subscription); ok {
		expandTopics(s, idsOf(w.name)[0])
	}
	return w.update(resource, maskOf(w.kind, patch)...)
}

// maskOf returns the update mask for a patch, which lists its top-level fields. For a worker pool's scaling, it lists
// the nested fields instead, as an autoscaler does.
func maskOf(k *kind, patch map[string]any) []string {
	var paths []string
	for key, change := range patch {
		inner, _ := change.(map[string]any)
		if field := k.empty.ProtoReflect().Descriptor().Fields().ByJSONName(key); field != nil {
			key = string(field.Name())
		}
		if k != pools || key != "scaling" || len(inner) == 0 {
			paths = append(paths, key)
			continue
		}
		for field := range inner {
			paths = append(paths, key+"."+field)
		}
	}
	return paths
}

// mergePatch applies a JSON merge patch (RFC 7386).
func mergePatch(target, patch any) any {
	changes, ok := patch.(map[string]any)
	if !ok {
		return patch
	}
	merged, ok := target.(map[string]any)
	if !ok {
		merged = map[string]any{}
	}
	for key, change := range changes {
		if change == nil {
			delete(merged, key)
		} else {
			merged[key] = mergePatch(merged[key], change)
		}
	}
	return merged
}

func addUnknown(in *invocation) error {
	w, _, err := in.newWriter(newFlags(), "RESOURCE", updatableKinds...)
	if err != nil {
		return err
	}
	resource, err := in.read(w.target)
	if err != nil {
		return err
	}
	if service, ok := resource.(*runpb.Service); ok {
		service.Template.Revision = ""
	}
	tag := protowire.AppendTag(nil, emulator.NewerFieldNumber, protowire.BytesType)
	w.kind.unknownHolder(resource).SetUnknown(protowire.AppendString(tag, "newer than the client"))
	return w.update(resource, string(w.kind.unknownIn))
}

func deleteResource(in *invocation) error {
	w, _, err := in.newWriter(newFlags(), "RESOURCE", anyKind...)
	if err != nil {
		return err
	}
	return w.delete()
}
