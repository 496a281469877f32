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

// A leaf is the smallest thing that can change: a scalar, a list of strings, an
// entry of a map, an env var, or a message that counts even when empty.
type leaf struct {
	path  fieldpath.Path
	field protoreflect.FieldDescriptor
	value protoreflect.Value
}

// leaves flattens a message, in the order of its descriptor.
func leaves(into []leaf, at fieldpath.Path, m protoreflect.Message) []leaf {
	name := kind.NameField(m.Descriptor())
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
