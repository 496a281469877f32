package meaning

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/fieldpath"
)

// A leaf is the smallest thing that can change: a scalar, a list of strings, an
// entry of a map, an env var, or a message that counts even when empty.
type leaf struct {
	path  fieldpath.Path
	field protoreflect.FieldDescriptor
	value protoreflect.Value
}

// leaves flattens a message, in the order of its descriptor.
func leaves(into []leaf, at fieldpath.Path, m protoreflect.Message) []leaf {
	name := nameField(m.Descriptor())
	for fd := range fields(m) {
		if !m.Has(fd) || fd == name {
			continue
		}
		path, v := at.Child(fd.JSONName()), m.Get(fd)
		switch {
		case fd.IsMap():
			into = mapLeaves(into, path, fd, v.Map())
		case holdsMessages(fd) && fd.IsList():
			for _, it := range items(v.List()) {
				into = presentLeaves(into, path.Child(it.segment), fd, it.Message)
			}
		case holdsMessages(fd) && oneof(fd) != nil:
			into = presentLeaves(into, path, fd, v.Message())
		case holdsMessages(fd):
			into = leaves(into, path, v.Message())
		default:
			into = append(into, leaf{path, fd, v})
		}
	}
	return into
}

// isFalse catches an optional boolean that is set to what its absence means.
func isFalse(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
	return fd.Kind() == protoreflect.BoolKind && !v.Bool()
}

// clearFalse clears such booleans, which the server may or may not read back.
func clearFalse(m protoreflect.Message) {
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		for child := range children(fd, v) {
			clearFalse(child)
		}
		if isFalse(fd, v) {
			m.Clear(fd)
		}
		return true
	})
}

// presentLeaves flattens a message whose mere presence has a meaning.
func presentLeaves(into []leaf, at fieldpath.Path, fd protoreflect.FieldDescriptor, m protoreflect.Message) []leaf {
	if _, env := m.Interface().(*runpb.EnvVar); !env {
		if more := leaves(into, at, m); len(more) > len(into) {
			return more
		}
		m = m.New()
	}
	return append(into, leaf{at, fd, protoreflect.ValueOfMessage(m)})
}

func mapLeaves(into []leaf, at fieldpath.Path, fd protoreflect.FieldDescriptor, m protoreflect.Map) []leaf {
	start := len(into)
	m.Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
		into = append(into, leaf{at.Child(key.String()), fd, v})
		return true
	})
	slices.SortFunc(into[start:], func(a, b leaf) int { return cmp.Compare(a.path[len(at)], b.path[len(at)]) })
	return into
}

// dropEmpty clears the messages that say nothing, and booleans that are false.
func dropEmpty(m protoreflect.Message) {
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		for child := range children(fd, v) {
			dropEmpty(child)
		}
		// Empty resources switch cpuIdle off.
		optional := holdsMessages(fd) && !fd.IsList() && oneof(fd) == nil && fd.Name() != "resources"
		if isFalse(fd, v) || optional && proto.Size(v.Message().Interface()) == 0 {
			m.Clear(fd)
		}
		return true
	})
}

// json gives the leaf as the API would, or nil for the zero leaf. An env var is
// its text, or else its valueSource.
func (l leaf) json() json.RawMessage {
	switch v := l.value.Interface().(type) {
	case nil:
		return nil
	case protoreflect.Message:
		if env, ok := v.Interface().(*runpb.EnvVar); ok {
			if env.GetValueSource() == nil {
				return encode(env.GetValue())
			}
			return encodeMessage(env.GetValueSource())
		}
		return encodeMessage(v.Interface())
	case protoreflect.List:
		return encode(texts(v))
	case protoreflect.EnumNumber:
		if known := l.field.Enum().Values().ByNumber(v); known != nil {
			return encode(known.Name())
		}
		return encode(v)
	case int64:
		return encode(strconv.FormatInt(v, 10))
	default:
		return encode(v)
	}
}

func texts(list protoreflect.List) []string {
	all := make([]string, list.Len())
	for i := range all {
		all[i] = list.Get(i).String()
	}
	return all
}

// encode gives compact JSON that leaves <, > and & alone. What JSON cannot
// hold, such as NaN, becomes null.
func encode[T any](v T) json.RawMessage {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if e.Encode(v) != nil {
		return json.RawMessage("null")
	}
	return bytes.TrimSpace(b.Bytes())
}

// encodeMessage passes through encode because protojson varies its white space.
func encodeMessage(m proto.Message) json.RawMessage {
	data, _ := protojson.Marshal(m) // on an error data is nil, which encodes as null
	return encode(json.RawMessage(data))
}
