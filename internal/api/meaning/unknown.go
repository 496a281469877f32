package meaning

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
)

// KeepUnknown copies into want the fields of live that are newer than the
// client library, wherever want still has what holds them. Live must be aligned.
func KeepUnknown(want, live kind.Root) {
	if hasUnknown(kind.WorkloadOf(live).ProtoReflect()) {
		fillDefaults(want) // a default probe or port may be what holds one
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
			return // what is unknown may be the member that dst replaces
		}
	}
	dst.SetUnknown(src.GetUnknown())
	src.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case !holdsMessages(fd):
		case fd.IsList():
			keepUnknownInItems(dst.Get(fd).List(), v.List())
		case dst.Has(fd) || oneof(fd) == nil && outlivesItsFields(fd, v.Message()):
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

// outlivesItsFields reports whether a message with unknown fields should stay
// although none of its known ones is wanted. A probe that is removed should not.
func outlivesItsFields(fd protoreflect.FieldDescriptor, m protoreflect.Message) bool {
	unknown := len(m.GetUnknown())
	return unknown > 0 && (fd.Name() == "scaling" || proto.Size(m.Interface()) == unknown)
}
