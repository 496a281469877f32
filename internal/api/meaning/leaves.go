package meaning

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// A leaf is the smallest unit of a diff: a scalar, a list of strings, a map entry, an env var, or a message whose
// presence matters even when it is empty.
type leaf struct {
	path  fieldpath.Path
	field protoreflect.FieldDescriptor
	value protoreflect.Value
}

// leaves flattens the fields of a message that a user may declare, in the order of its descriptor.
func leaves(into []leaf, at fieldpath.Path, m protoreflect.Message) []leaf {
	name := kind.NameField(m.Descriptor())
	for fd := range fields(m) {
		if !m.Has(fd) || fd == name || kind.OutsideSpec(fd) {
			continue
		}
		path, v := at.Child(fd.JSONName()), m.Get(fd)
		switch {
		case fd.IsMap():
			into = mapLeaves(into, path, fd, v.Map())
		case isMessageField(fd) && fd.IsList():
			for _, it := range items(v.List()) {
				into = presentLeaves(into, path.Child(it.segment), fd, it.Message)
			}
		case isMessageField(fd) && oneof(fd) != nil:
			into = presentLeaves(into, path, fd, v.Message())
		case isMessageField(fd):
			into = leaves(into, path, v.Message())
		default:
			into = append(into, leaf{path, fd, v})
		}
	}
	return into
}

// isFalse reports whether v is a false boolean, which means the same as an unset one.
func isFalse(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
	return fd.Kind() == protoreflect.BoolKind && !v.Bool()
}

// clearFalse clears optional booleans that are false, because the server may or may not return them.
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

// presentLeaves flattens a message whose presence matters even when it is empty.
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

// dropEmpty clears empty messages whose presence does not matter, and false booleans.
func dropEmpty(m protoreflect.Message) {
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		for child := range children(fd, v) {
			dropEmpty(child)
		}
		// Keep an empty resources message, because it turns cpuIdle off.
		optional := isMessageField(fd) && !fd.IsList() && oneof(fd) == nil && fd.Name() != "resources"
		if isFalse(fd, v) || optional && proto.Size(v.Message().Interface()) == 0 {
			m.Clear(fd)
		}
		return true
	})
}
