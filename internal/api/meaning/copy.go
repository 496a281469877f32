package meaning

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// CopyPath copies the values that match the pattern from src to dst. A matching value that is unset in src is cleared in dst.
//
// A pattern that passes through a list item applies only if both dst and src have that item.
// For example, a new container keeps its own image. Afterwards dst may share memory with src.
func CopyPath(dst, src kind.Root, pattern fieldpath.Path) {
	copyPath(dst.ProtoReflect(), src.ProtoReflect(), pattern)
}

// Has reports whether any value that matches the pattern is set in spec.
func Has(spec kind.Root, pattern fieldpath.Path) bool { return has(spec.ProtoReflect(), pattern) }

func matches(segment, name string) bool { return segment == fieldpath.Any || segment == name }

func fieldsMatching(m protoreflect.Message, segment string) []protoreflect.FieldDescriptor {
	if segment == fieldpath.Any {
		return slices.Collect(fields(m))
	}
	if fd := m.Descriptor().Fields().ByJSONName(segment); fd != nil {
		return []protoreflect.FieldDescriptor{fd}
	}
	return nil
}

func has(m protoreflect.Message, pattern fieldpath.Path) bool {
	if len(pattern) == 0 {
		return true
	}
	for _, fd := range fieldsMatching(m, pattern[0]) {
		if m.Has(fd) && fieldHas(fd, m.Get(fd), pattern[1:]) {
			return true
		}
	}
	return false
}

func fieldHas(fd protoreflect.FieldDescriptor, v protoreflect.Value, rest fieldpath.Path) bool {
	switch {
	case len(rest) == 0:
		return true
	case fd.IsMap():
		return len(rest) == 1 && (rest[0] == fieldpath.Any || v.Map().Has(protoreflect.ValueOfString(rest[0]).MapKey()))
	case !isMessageField(fd):
		return false
	case fd.IsList():
		return slices.ContainsFunc(items(v.List()), func(it item) bool {
			return matches(rest[0], it.segment) && has(it.Message, rest[1:])
		})
	}
	return has(v.Message(), rest)
}

func copyPath(dst, src protoreflect.Message, pattern fieldpath.Path) {
	rest := pattern[1:]
	for _, fd := range fieldsMatching(dst, pattern[0]) {
		switch {
		case len(rest) == 0 && src.Has(fd):
			dst.Set(fd, src.Get(fd))
		case len(rest) == 0:
			dst.Clear(fd)
		case fd.IsMap() && len(rest) == 1:
			copyInMap(dst.Mutable(fd).Map(), src.Get(fd).Map(), rest[0])
		case !isMessageField(fd):
		case fd.IsList():
			copyInList(dst.Mutable(fd).List(), src.Get(fd).List(), rest)
		default:
			copyInMessage(dst, src, fd, rest)
		}
	}
}

func copyInMessage(dst, src protoreflect.Message, fd protoreflect.FieldDescriptor, rest fieldpath.Path) {
	from := src.Get(fd).Message()
	if !dst.Has(fd) {
		if o := oneof(fd); !has(from, rest) || o != nil && dst.WhichOneof(o) != nil {
			return
		}
		// Copy the oneof members too, because a setting may be invalid without them. For example, a probe's period needs the probe's action.
		to := dst.Mutable(fd).Message()
		for member := range fields(from) {
			if oneof(member) != nil && from.Has(member) {
				to.Set(member, from.Get(member))
			}
		}
	}
	if src.Has(fd) || oneof(fd) == nil {
		copyPath(dst.Mutable(fd).Message(), from, rest)
	}
}

func copyInMap(dst, src protoreflect.Map, segment string) {
	dst.Range(func(key protoreflect.MapKey, _ protoreflect.Value) bool {
		if matches(segment, key.String()) {
			dst.Clear(key)
		}
		return true
	})
	src.Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
		if matches(segment, key.String()) {
			dst.Set(key, v)
		}
		return true
	})
}

func copyInList(dst, src protoreflect.List, pattern fieldpath.Path) {
	ours, theirs := items(dst), items(src)
	whole := len(pattern) == 1
	dst.Truncate(0)
	for _, it := range ours {
		m, counterpart := it.Message, find(theirs, it.segment)
		switch {
		case !matches(pattern[0], it.segment):
		case whole:
			m = counterpart
		case counterpart != nil:
			copyPath(m, counterpart, pattern[1:])
		}
		if m != nil {
			dst.Append(protoreflect.ValueOfMessage(m))
		}
	}
	for i, it := range theirs {
		// An unnamed item, such as the port, is only a group of settings. Add it to dst if it has a value that matches.
		wanted := whole || kind.NameField(it.Descriptor()) == nil && has(it.Message, pattern[1:])
		if wanted && matches(pattern[0], it.segment) && find(ours, it.segment) == nil {
			insertBefore(dst, it, theirs[i+1:])
		}
	}
}

// insertBefore adds an item to the list. An env var is inserted before the first of its followers, because a follower
// may refer to it as $(NAME). Any other item is appended.
func insertBefore(list protoreflect.List, added item, followers []item) {
	all := items(list)
	at := slices.IndexFunc(all, func(it item) bool { return find(followers, it.segment) != nil })
	if _, env := added.Interface().(*runpb.EnvVar); !env || at < 0 {
		at = len(all)
	}
	list.Truncate(0)
	for _, it := range slices.Insert(all, at, added) {
		list.Append(protoreflect.ValueOfMessage(it.Message))
	}
}
