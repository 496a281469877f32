package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
)

// A Mention is a run.app host in a resource's fields.
type Mention struct {
	Host string // in lower case, without the tag
	Tag  string
	Path fieldpath.Path
}

// Hosts returns the run.app hosts in the resource's writable fields, sorted by path. It finds both deterministic and legacy hosts.
func Hosts(spec kind.Root) []Mention {
	return mentions(spec, fleet.Own{})
}

// namesOnly lists runcue's own fields that contain only keys, paths, members or IDs. A host in one of them is not a reference.
var namesOnly = []string{"dependsOn", "unmanaged", "invokers", "iam", "skipRules"}

// mentions is like Hosts, but also searches runcue's own fields.
func mentions(spec kind.Root, own fleet.Own) []Mention {
	w := walker{path: make(fieldpath.Path, 0, 16)}
	w.message(spec.ProtoReflect())
	for name, texts := range own.Texts() {
		if !slices.Contains(namesOnly, name) {
			w.path = fieldpath.Path{name}
			w.text(strings.Join(texts, " "))
		}
	}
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
		if !kind.OutsideSpec(fd) {
			w.push(fd.JSONName())
			w.field(fd, v)
			w.pop()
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
		for i := range v.List().Len() {
			item := v.List().Get(i)
			if fd.Message() != nil {
				w.push(kind.Segment(item.Message().Interface(), i))
			} else {
				w.push(strconv.Itoa(i))
			}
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
		if tag, rest, ok := strings.Cut(host, addr.TagSeparator); ok {
			m.Tag, m.Host = tag, rest
		}
		w.found = append(w.found, m)
	}
}
