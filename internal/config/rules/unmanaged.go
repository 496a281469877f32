package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

func unmanagedPath(s *subject) {
	for _, path := range s.Unmanaged {
		problem := s.pathProblems.of(path.String(), func() string { return servicePathProblem(path) })
		if name, ok := s.undeclaredContainer(path); problem == "" && ok && !s.mayBeSidecar(name) {
			problem = fmt.Sprintf("there is no container %s%s", show(name), s.containerHint(name))
		}
		if problem != "" {
			s.reportf(item("unmanaged", path.String()), "the unmanaged path %s can match nothing: %s", path, problem)
		}
	}
}

func unmanagedContainer(s *subject) {
	for _, path := range s.Unmanaged {
		if name, ok := s.undeclaredContainer(path); ok && len(path) == 3 && s.mayBeSidecar(name) {
			s.reportf(item("unmanaged", path.String()), "the unmanaged path %s matches nothing unless another tool adds that container%s",
				path, s.containerHint(name))
		}
	}
}

// undeclaredContainer returns the container that the path names, if the service has none such.
func (s *subject) undeclaredContainer(path fieldpath.Path) (string, bool) {
	if len(path) < 3 || path[0] != "template" || path[1] != "containers" || path[2] == fieldpath.Any {
		return "", false
	}
	return path[2], !slices.Contains(mapped(s.containers, container.segment), path[2])
}

// mayBeSidecar reports whether a container that another tool added would be
// kept under that name, which takes a path to all of it.
func (s *subject) mayBeSidecar(name string) bool {
	return !isContainerField(name) && s.Unmanaged.Covers(fieldpath.Path{"template", "containers", name})
}

func isContainerField(name string) bool {
	return (*runpb.Container)(nil).ProtoReflect().Descriptor().Fields().ByJSONName(name) != nil
}

func (s *subject) containerHint(name string) string {
	if isContainerField(name) {
		return fmt.Sprintf("; did you mean %q?", "template.containers.*."+name)
	}
	segments := mapped(s.containers, container.segment)
	if hint := diag.DidYouMean(name, segments); hint != "" {
		return hint
	}
	return "; use " + strings.Join(append(mapped(segments, strconv.Quote), "*"), " or ")
}

// The functions below say why a path can match nothing, or return "" if it can.

func servicePathProblem(path fieldpath.Path) string {
	switch path[0] {
	case "invokers":
		return keyProblem("invokers", path[1:])
	case "name":
		return "the name is what identifies the service"
	}
	return messageProblem(kind.Service.Descriptor(), path)
}

func messageProblem(message protoreflect.MessageDescriptor, path fieldpath.Path) string {
	if len(path) == 0 {
		return ""
	}
	var names []string
	for _, f := range kind.Fields(message) {
		switch name := f.JSONName(); {
		case name == path[0] && f.Refusal != "":
			return fmt.Sprintf("%q is never compared, so remove the path", name)
		case name == path[0]:
			return fieldProblem(f, path[1:])
		case f.Refusal != "":
		case path[0] == fieldpath.Any && fieldProblem(f, path[1:]) == "":
			return ""
		default:
			names = append(names, name)
		}
	}
	if path[0] == fieldpath.Any {
		return fmt.Sprintf("no field at the * holds %s", path[1:])
	}
	if message == kind.Service.Descriptor() {
		names = append(names, "invokers")
	}
	return fmt.Sprintf("there is no field %s%s", show(path[0]), fieldHint(message, path[0], names))
}

// fieldHint suggests a field of the template or of its containers, or else a sibling.
func fieldHint(message protoreflect.MessageDescriptor, name string, siblings []string) string {
	prefix := ""
	for _, step := range [][2]string{{"template", "template."}, {"containers", "containers.*."}} {
		if fd := message.Fields().ByJSONName(step[0]); fd != nil {
			message, prefix = fd.Message(), prefix+step[1]
			if message.Fields().ByJSONName(name) != nil {
				return fmt.Sprintf("; did you mean %q?", prefix+name)
			}
		}
	}
	return diag.DidYouMean(name, siblings)
}

func fieldProblem(f kind.Field, rest fieldpath.Path) string {
	switch name, nested := f.JSONName(), f.Nested(); {
	case len(rest) == 0:
		return ""
	case f.IsMap() || name == "env":
		return keyProblem(name, rest)
	case nested == nil || name == "traffic":
		return fmt.Sprintf("%q is compared as a whole, so end the path there", name)
	case !f.IsList():
		return messageProblem(nested, rest)
	case rest[0] != fieldpath.Any && !addr.IsNumber(rest[0]) && (nested.Fields().ByName("name") == nil || name == "ports"):
		return fmt.Sprintf("%q is a list, so an index or * must follow it", name)
	default:
		problem := messageProblem(nested, rest[1:])
		if problem != "" && nested.Fields().ByJSONName(rest[0]) != nil {
			return fmt.Sprintf("%q is a list, so a name or * must follow it", name)
		}
		return problem
	}
}

func keyProblem(field string, rest fieldpath.Path) string {
	if len(rest) <= 1 {
		return ""
	}
	return fmt.Sprintf("a path ends one segment after %q, and a segment with a dot needs quotes, as in %s",
		field, fieldpath.Path{field, strings.Join(rest, ".")})
}
