package compile

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"cuelang.org/go/cue"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
)

// keyedList reads a list that is written as a map from name to item. The order
// of a merged map depends on how it was merged, so the items are sorted.
func (d *decoder) keyedList(list protoreflect.List, v cue.Value) {
	type item struct {
		rank    int
		name    string
		message protoreflect.Message
	}
	var items []item
	for name, value := range d.structFields(v) {
		m := list.NewElement().Message()
		nameField := kind.NameField(m.Descriptor())
		m.Set(nameField, protoreflect.ValueOfString(name))
		d.push(name)
		if _, isEnv := m.Interface().(*runpb.EnvVar); !isEnv || !isNull(value) { // null omits an env var
			d.keyedItem(m, value)
			items = append(items, item{rank(m), name, m})
		}
		if other := m.Get(nameField).String(); other != name {
			d.fail(checkNameMismatch, lookup(value, "name"), "%s is named by its key, and cannot also be named %q", d.path, other)
		}
		d.pop()
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name)) })
	for _, item := range items {
		list.Append(protoreflect.ValueOfMessage(item.message))
	}
}

// rank returns a sort key that puts the container with the port first.
func rank(m protoreflect.Message) int {
	if c, ok := m.Interface().(*runpb.Container); ok && len(c.GetPorts()) > 0 {
		return 0
	}
	return 1
}

// keyedItem reads one item of a map.
func (d *decoder) keyedItem(m protoreflect.Message, v cue.Value) {
	env, ok := m.Interface().(*runpb.EnvVar)
	if !ok {
		d.message(m, v)
		return
	}
	const literal, description = cue.StringKind | cue.IntKind | cue.BoolKind, "a string, an integer, a boolean or {secret, version}"
	isAPIField := func(name string) bool { return m.Descriptor().Fields().ByJSONName(name) != nil }
	switch value, _ := v.Default(); {
	case value.Kind() != cue.StructKind:
		text, _ := d.scalarText(v, literal, description)
		env.Values = &runpb.EnvVar_Value{Value: text}
	case slices.ContainsFunc(labels(value), isAPIField):
		d.message(m, v)
	default:
		ref := &runpb.SecretKeySelector{Version: "latest"}
		d.message(ref.ProtoReflect(), v)
		env.Values = &runpb.EnvVar_ValueSource{ValueSource: &runpb.EnvVarSource{SecretKeyRef: ref}}
	}
}

// inferType sets the type of a traffic target or an instance split, if it is omitted, based on whether it names a revision.
func inferType(m proto.Message) {
	switch m := m.(type) {
	case *runpb.TrafficTarget:
		m.Type = cmp.Or(m.GetType(), traffic.Target(m.GetRevision(), 0, "").GetType())
	case *runpb.InstanceSplit:
		m.Type = cmp.Or(m.GetType(), traffic.AsSplit(traffic.Target(m.GetRevision(), 0, "")).GetType())
	}
}

// disableRetries sets maxRetries to 0 unless it is declared. By default, Cloud Run would try a failing migration four times.
func disableRetries(job *runpb.Job) {
	if task := job.GetTemplate().GetTemplate(); task != nil && task.Retries == nil {
		task.Retries = &runpb.TaskTemplate_MaxRetries{}
	}
}
