package kind

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
)

// NameField returns the field that identifies a list item, or nil if items of this type are identified by index.
// Ports are identified by index, because a port's name is its protocol.
func NameField(item protoreflect.MessageDescriptor) protoreflect.FieldDescriptor {
	if item.Name() == "ContainerPort" {
		return nil
	}
	return item.Fields().ByName("name")
}

// Segment returns the path segment of a list item: its name, or its index if it has no name.
func Segment(item protoreflect.ProtoMessage, index int) string {
	m, name := item.ProtoReflect(), ""
	if fd := NameField(m.Descriptor()); fd != nil {
		name = m.Get(fd).String()
	}
	return fieldpath.Item(name, index)
}

// Container returns the container with the path segment, or nil.
func Container(w Workload, segment string) *runpb.Container {
	for i, c := range w.GetContainers() {
		if Segment(c, i) == segment {
			return c
		}
	}
	return nil
}

// Ingress returns the container that receives requests, which is the container with a port or the only container.
// It returns nil if there is none.
func Ingress(w Workload) *runpb.Container {
	for _, c := range w.GetContainers() {
		if len(c.GetPorts()) > 0 || len(w.GetContainers()) == 1 {
			return c
		}
	}
	return nil
}

// Main returns the application container, as opposed to the sidecars, or nil if that is ambiguous.
// In a service it is the Ingress container. Otherwise it is the only container that no other container depends on.
func Main(w Workload) *runpb.Container {
	if c := Ingress(w); c != nil && takesRequests(w) {
		return c
	}
	var awaited []string
	for _, c := range w.GetContainers() {
		awaited = append(awaited, c.GetDependsOn()...)
	}
	last := slices.DeleteFunc(slices.Clone(w.GetContainers()), func(c *runpb.Container) bool { return slices.Contains(awaited, c.GetName()) })
	if len(last) != 1 {
		return nil
	}
	return last[0]
}

var sidecarWord = regexp.MustCompile(`proxy|collector|otel|agent|sidecar|exporter|fluent|envoy|nginx`)

// LikelyMain returns Main, or else the container that looks least like a sidecar.
// The result is a guess, so use it only for display and never to decide a write. It is nil only if there are no containers.
func LikelyMain(w Workload) *runpb.Container {
	if main := Main(w); main != nil || len(w.GetContainers()) == 0 {
		return main
	}
	signs := func(c *runpb.Container) (n int) {
		if sidecarWord.MatchString(c.GetName() + " " + path.Base(c.GetImage())) {
			n += 2
		}
		if len(c.GetPorts()) > 0 || c.GetStartupProbe() != nil {
			n++
		}
		return n
	}
	return slices.MinFunc(w.GetContainers(), func(a, b *runpb.Container) int { return signs(a) - signs(b) })
}

// takesRequests reports whether the workload belongs to a service.
// In a job or a worker pool, a port does not identify the main container, because it is just as likely to belong to a sidecar.
func takesRequests(w Workload) bool {
	switch w := w.(type) {
	case *runpb.RevisionTemplate:
		return true
	case *runpb.Revision:
		return !strings.Contains(w.GetName(), "/"+WorkerPool.Collection+"/")
	}
	return false
}
