package meaning

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
)

// KeepUnknown copies the fields that the client library does not know from live to want.
// It copies a field only if want still has the enclosing message. Align must have been called on live.
func KeepUnknown(want, live kind.Root) {
	if hasUnknown(kind.WorkloadOf(live).ProtoReflect()) {
		fillDefaults(want) // an unknown field may be inside a default probe or port
	}
	keepUnknown(want.ProtoReflect(), live.ProtoReflect())
}

func hasUnknown(m protoreflect.Message) bool {
	found := len(m.GetUnknown()) > 0
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		for child := range children(fd, v) {
			found = found || hasUnknown(child)
		}
		return !found
	})
	return found
}

func keepUnknown(dst, src protoreflect.Message) {
	for fd := range fields(dst) {
		if o := oneof(fd); o != nil && dst.Has(fd) && src.WhichOneof(o) == nil {
			return // the unknown field may be a oneof member that dst replaces
		}
	}
	dst.SetUnknown(src.GetUnknown())
	src.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case !isMessageField(fd):
		case fd.IsList():
			keepUnknownInItems(dst.Get(fd).List(), v.List())
		case dst.Has(fd) || oneof(fd) == nil && keepForUnknownFields(fd, v.Message()):
			keepUnknown(dst.Mutable(fd).Message(), v.Message())
		}
		return true
	})
}

func keepUnknownInItems(dst, src protoreflect.List) {
	theirs := items(src)
	for _, it := range items(dst) {
		if counterpart := find(theirs, it.segment); counterpart != nil {
			keepUnknown(it.Message, counterpart)
		}
	}
}

// keepForUnknownFields reports whether to keep a message for its unknown fields, although none of its known fields is wanted.
// For example, scaling is kept, but a removed probe is not.
func keepForUnknownFields(fd protoreflect.FieldDescriptor, m protoreflect.Message) bool {
	unknown := len(m.GetUnknown())
	return unknown > 0 && (fd.Name() == "scaling" || proto.Size(m.Interface()) == unknown)
}
