package meaning

import (
	"fmt"
	"iter"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
)

// isMessageField reports whether a walk should descend into the field.
// Well-known types such as Duration are treated as scalars, as they are in JSON.
func isMessageField(fd protoreflect.FieldDescriptor) bool {
	return fd.Message() != nil && !fd.IsMap() && fd.Message().ParentFile().Package() != "google.protobuf"
}

// children yields the messages directly under a field.
func children(fd protoreflect.FieldDescriptor, v protoreflect.Value) iter.Seq[protoreflect.Message] {
	return func(yield func(protoreflect.Message) bool) {
		switch {
		case !isMessageField(fd):
		case fd.IsList():
			for i := range v.List().Len() {
				if !yield(v.List().Get(i).Message()) {
					return
				}
			}
		default:
			yield(v.Message())
		}
	}
}

// An item is one message of a list, with its path segment.
type item struct {
	segment string
	protoreflect.Message
}

// items returns the messages of a list with their path segments. A name may repeat, as when a volume is mounted twice.
// The second item's segment is then "name[2]".
func items(list protoreflect.List) []item {
	named := make([]item, list.Len())
	seen := make(map[string]int, list.Len())
	for i := range named {
		m := list.Get(i).Message()
		segment := kind.Segment(m.Interface(), i)
		seen[segment]++
		if seen[segment] > 1 {
			segment = fmt.Sprintf("%s[%d]", segment, seen[segment])
		}
		named[i] = item{segment, m}
	}
	return named
}

func find(list []item, segment string) protoreflect.Message {
	for _, it := range list {
		if it.segment == segment {
			return it.Message
		}
	}
	return nil
}

// oneof returns the oneof that the field is a member of, other than the
// synthetic one of an optional field.
func oneof(fd protoreflect.FieldDescriptor) protoreflect.OneofDescriptor {
	if o := fd.ContainingOneof(); o != nil && !o.IsSynthetic() {
		return o
	}
	return nil
}

// fields yields a message's fields in the order of their declaration.
func fields(m protoreflect.Message) iter.Seq[protoreflect.FieldDescriptor] {
	return func(yield func(protoreflect.FieldDescriptor) bool) {
		all := m.Descriptor().Fields()
		for i := range all.Len() {
			if !yield(all.Get(i)) {
				return
			}
		}
	}
}
