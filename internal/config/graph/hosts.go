package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// A Mention is a run.app host in a service's fields.
type Mention struct {
	Host string // in lower case, without the tag
	Tag  string
	Path fieldpath.Path
}

// Hosts returns each run.app host, in the deterministic or the legacy form,
// that the service's writable fields hold, sorted by path.
func Hosts(spec kind.Root) []Mention {
	w := walker{path: make(fieldpath.Path, 0, 16)}
	w.message(spec.ProtoReflect())
	compare := func(a, b Mention) int {
		return cmp.Or(slices.Compare(a.Path, b.Path), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Tag, b.Tag))
	}
	slices.SortFunc(w.found, compare)
	return slices.CompactFunc(w.found, func(a, b Mention) bool { return compare(a, b) == 0 })
}

// A walker visits every string of a message.
type walker struct {
	path  fieldpath.Path
	found []Mention
}

func (w *walker) push(segment string) { w.path = append(w.path, segment) }
func (w *walker) pop()                { w.path = w.path[:len(w.path)-1] }

func (w *walker) message(m protoreflect.Message) {
	if env, ok := m.Interface().(*runpb.EnvVar); ok {
		w.text(env.GetValue()) // an env var's path ends at its name
		return
	}
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		before := len(w.found)
		w.push(fd.JSONName())
		w.field(fd, v)
		w.pop()
		// Reading a field's options is slow, and few fields hold a host.
		if len(w.found) > before && kind.OutputOnly(fd) {
			w.found = w.found[:before]
		}
		return true
	})
}

func (w *walker) field(fd protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch {
	case fd.IsMap():
		v.Map().Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
			w.push(key.String())
			w.value(fd.MapValue(), v)
			w.pop()
			return true
		})
	case fd.IsList():
		for i, list := 0, v.List(); i < list.Len(); i++ {
			item := list.Get(i)
			w.push(itemName(fd, item, i))
			w.value(fd, item)
			w.pop()
		}
	default:
		w.value(fd, v)
	}
}

func (w *walker) value(fd protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch fd.Kind() {
	case protoreflect.MessageKind:
		w.message(v.Message())
	case protoreflect.StringKind:
		w.text(v.String())
	case protoreflect.BytesKind:
		w.text(string(v.Bytes()))
	}
}

func (w *walker) text(text string) {
	for host := range hostsIn(text) {
		m := Mention{Host: host, Path: slices.Clone(w.path)}
		if tag, rest, ok := strings.Cut(host, tagSeparator); ok {
			m.Tag, m.Host = tag, rest
		}
		w.found = append(w.found, m)
	}
}

func itemName(fd protoreflect.FieldDescriptor, item protoreflect.Value, index int) string {
	if fd.Message() != nil {
		if named, ok := item.Message().Interface().(interface{ GetName() string }); ok {
			return fieldpath.Item(named.GetName(), index)
		}
	}
	return strconv.Itoa(index)
}
