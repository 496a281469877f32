package merge

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// A path that names no field would silently match nothing.
func TestEachKindsPathsFitItsDescriptor(t *testing.T) {
	for _, k := range kind.All {
		o, listed := ownerships[k]
		if !listed {
			t.Errorf("%s has no ownership table", k.Noun)
		}
		paths := slices.Concat(o.billing, o.access, meaning.EnvPatterns(k), fieldpath.Set{meaning.TemplatePath, k.ContainerPath("app", "image")})
		for _, kept := range o.kept {
			paths = append(paths, kept.path)
		}
		for _, name := range o.resetByEmpty {
			paths = append(paths, fieldpath.Path{name})
		}
		for _, path := range paths {
			if !resolves(k.Descriptor(), path) {
				t.Errorf("a %s has no field %s", k.Noun, path)
			}
		}
	}
	if resolves(kind.Service.Descriptor(), fieldpath.Of("template.template.containers")) {
		t.Error("a job's path resolves in a service")
	}
}

func resolves(message protoreflect.MessageDescriptor, path fieldpath.Path) bool {
	fd := message.Fields().ByJSONName(path[0])
	if fd == nil {
		return false
	}
	rest := path[1:]
	if len(rest) > 0 && (fd.IsList() || fd.IsMap()) {
		rest = rest[1:] // the item, or the key
	}
	return len(rest) == 0 || fd.Message() != nil && resolves(fd.Message(), rest)
}
