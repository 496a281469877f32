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
		problem := s.pathProblems.of([2]string{s.Kind.Noun, path.String()}, func() string { return pathProblem(s.Kind, path) })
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
		if name, ok := s.undeclaredContainer(path); ok && len(path) == len(s.Kind.ContainerPath(name)) && s.mayBeSidecar(name) {
			s.reportf(item("unmanaged", path.String()), "the unmanaged path %s matches nothing unless another tool adds that container%s",
				path, s.containerHint(name))
		}
	}
}

// undeclaredContainer returns the container name in the path, and reports whether the subject lacks that container.
func (s *subject) undeclaredContainer(path fieldpath.Path) (string, bool) {
	pattern := s.Kind.ContainerPath(fieldpath.Any)
	if !pattern.Covers(path) || path[len(pattern)-1] == fieldpath.Any {
		return "", false
	}
	name := path[len(pattern)-1]
	return name, !slices.Contains(mapped(s.containers, container.segment), name)
}

// mayBeSidecar reports whether another tool may add the named container, because the whole container is unmanaged.
func (s *subject) mayBeSidecar(name string) bool {
	return !isContainerField(name) && s.Unmanaged.Covers(s.Kind.ContainerPath(name))
}

func isContainerField(name string) bool {
	return (*runpb.Container)(nil).ProtoReflect().Descriptor().Fields().ByJSONName(name) != nil
}

func (s *subject) containerHint(name string) string {
	if isContainerField(name) {
		return diag.Propose(s.Kind.ContainerPath(fieldpath.Any, name).String())
	}
	segments := mapped(s.containers, container.segment)
	if hint := diag.DidYouMean(name, segments); hint != "" {
		return hint
	}
	return "; use " + strings.Join(append(mapped(segments, strconv.Quote), "*"), " or ")
}

// The functions below say why a path can match nothing, or return "" if it can.

func pathProblem(k *kind.Kind, path fieldpath.Path) string {
	switch {
	case path[0] == "invokers" && k.HasOwn("invokers"):
		return keyProblem("invokers", path[1:])
	case path[0] == "iam":
		return iamPathProblem(path[1:])
	case path[0] == "name":
		return "the name is what identifies the " + k.Noun
	}
	return messageProblem(k, k.Descriptor(), path)
}

func messageProblem(k *kind.Kind, message protoreflect.MessageDescriptor, path fieldpath.Path) string {
	if len(path) == 0 {
		return ""
	}
	var names []string
	for _, f := range kind.Fields(message) {
		switch name := f.JSONName(); {
		case name == path[0] && f.Refusal != "":
			return fmt.Sprintf("%q is never compared, so remove the path", name)
		case name == path[0]:
			return fieldProblem(k, f, path[1:])
		case f.Refusal != "":
		case path[0] == fieldpath.Any && fieldProblem(k, f, path[1:]) == "":
			return ""
		default:
			names = append(names, name)
		}
	}
	if path[0] == fieldpath.Any {
		return fmt.Sprintf("no field that * matches contains %s", path[1:])
	}
	if message == k.Descriptor() && k.HasOwn("invokers") {
		names = append(names, "invokers")
	}
	return fmt.Sprintf("there is no field %s%s", show(path[0]), fieldHint(k, message, path[0], names))
}

// fieldHint suggests a fix for an unknown field. It looks for the same name deeper on the path to the containers,
// and then for a sibling with a similar spelling.
func fieldHint(k *kind.Kind, message protoreflect.MessageDescriptor, name string, siblings []string) string {
	var way fieldpath.Path
	for _, step := range k.WorkloadPath("containers") {
		fd := message.Fields().ByJSONName(step)
		if fd == nil {
			continue
		}
		message = fd.Message()
		way = way.Child(step)
		if fd.IsList() {
			way = way.Child(fieldpath.Any)
		}
		if message.Fields().ByJSONName(name) != nil {
			return fmt.Sprintf("; insert %q before it", way.String()+".")
		}
	}
	return diag.DidYouMean(name, siblings)
}

func fieldProblem(k *kind.Kind, f kind.Field, rest fieldpath.Path) string {
	switch name, nested := f.JSONName(), f.Nested(); {
	case len(rest) == 0:
		return ""
	case f.IsMap() || name == "env":
		return keyProblem(name, rest)
	case nested == nil || name == k.SplitPath()[0]:
		return fmt.Sprintf("%q is compared as a whole, so end the path there", name)
	case !f.IsList():
		return messageProblem(k, nested, rest)
	case rest[0] != fieldpath.Any && !addr.IsNumber(rest[0]) && kind.NameField(nested) == nil:
		return fmt.Sprintf("%q is a list, so an index or * must follow it", name)
	default:
		problem := messageProblem(k, nested, rest[1:])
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

func iamPathProblem(rest fieldpath.Path) string {
	isRole := len(rest) == 0 || rest[0] == fieldpath.Any || roleForm.MatchString(rest[0])
	isMember := len(rest) < 2 || len(rest) == 2 && (rest[1] == fieldpath.Any || memberForm.MatchString(rest[1]))
	if isRole && isMember {
		return ""
	}
	return `a role and then a member may follow "iam", and a segment with a dot needs quotes, as in iam."roles/run.viewer"`
}
