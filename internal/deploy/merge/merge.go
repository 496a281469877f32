// Package merge decides who owns each field of a resource, and builds the requests that write it. It does no I/O.
//
// runcue enforces what the configuration declares, and resets most of what it does not. [Update] adds the exceptions
// to the configured spec: unmanaged values, other tools' labels, and the fields that ownership.go lists.
// docs/ownership.md states these rules for users.
package merge

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A Result is the spec to write. Its traffic is still the live one.
type Result struct {
	Spec kind.Root
	// Record lists what the configuration declares. It has no grants, attachments, rollout or run.
	Record record.Record
	// Tolerated holds the paths whose differences do not cause a write on their own, but are included in any new revision.
	Tolerated fieldpath.Set
	// FromStable holds the paths at which the spec has a value of Options.Stable instead of the live one.
	FromStable fieldpath.Set
	Warnings   []string
}

// Options say how images are compared, and where unmanaged values come from. By default, those come from the live resource.
type Options struct {
	// Stable is set if the live template belongs to a revision that must not serve again.
	Stable *Stable
	// Images overrides the live image of each container whose image is unmanaged and not set by --image.
	Images []rollout.Image
	// IgnoreDigests compares pinned images by their tags, because no digest has been looked up.
	IgnoreDigests bool
}

// Stable holds the template of the stable revision, and the paths that take their values from it.
type Stable struct {
	Spec  kind.Root
	Paths fieldpath.Set
}

// Create returns the spec of a resource that does not exist yet.
func Create(r snapshot.Resource) Result {
	spec := meaning.Spec(r.Written)
	meaning.DefaultCPUIdle(spec, r.Zeros)
	meaning.Complete(kind.WorkloadOf(spec))
	return Result{Spec: spec, Record: declarations(r.Resource), Warnings: managedImageWarnings(r.Resource)}
}

// Update returns the configured spec, together with all the live values that are not runcue's to change.
func Update(r snapshot.Resource, o Options) (Result, error) {
	m := Result{Spec: meaning.Spec(r.Written), Record: declarations(r.Resource)}
	m.keepUnmanaged(r)
	m.keepUndeclared(r)
	m.takeFromStable(r, o.Stable)
	m.setImages(r, o)
	m.keepForeignKeys(r)
	m.keepSources(r)
	meaning.InheritLimits(kind.WorkloadOf(m.Spec), kind.WorkloadOf(r.Spec))
	m.settleCPUIdle(r)
	traffic.SetTargets(m.Spec, traffic.TargetsOf(r.Spec))
	m.Warnings = append(m.Warnings, managedImageWarnings(r.Resource)...)
	return m, checkChosenImages(r.Resource, m.Spec)
}

// Defer returns a copy of the result that leaves the paths unchanged. They keep their live values and their entries in the stored record.
func (m Result) Defer(r snapshot.Resource, paths ...fieldpath.Path) Result {
	if len(paths) == 0 {
		return m
	}
	m.Spec = proto.CloneOf(m.Spec)
	for _, path := range paths {
		meaning.CopyPath(m.Spec, r.Spec, path)
	}
	isDeferred := func(field string) bool {
		return slices.ContainsFunc(paths, func(path fieldpath.Path) bool { return strings.HasPrefix(field+".", path.String()+".") })
	}
	m.Record.Fields = slices.DeleteFunc(slices.Clone(m.Record.Fields), isDeferred)
	for _, field := range r.Record.Fields {
		if isDeferred(field) {
			m.Record.Fields = append(m.Record.Fields, field)
		}
	}
	if fieldpath.Set(paths).Covers(meaning.TemplatePath) {
		m.Record.Sources = r.Record.Sources
	}
	if fieldpath.Set(paths).Covers(r.Kind.SplitPath()) {
		m.Record.Tags = r.Record.Tags
	}
	return m
}

func (m *Result) warnf(format string, args ...any) {
	m.Warnings = append(m.Warnings, fmt.Sprintf(format, args...))
}

func (m *Result) keepUnmanaged(r snapshot.Resource) {
	for _, pattern := range r.Unmanaged {
		if pattern[0] == fleet.InvokersField {
			continue
		}
		meaning.CopyPath(m.Spec, r.Spec, pattern)
		if !meaning.Has(r.Spec, pattern) {
			m.warnf("unmanaged %s matches nothing in the live %s", pattern, r.Kind.Noun)
		}
	}
}

func (m *Result) takeFromStable(r snapshot.Resource, stable *Stable) {
	if stable == nil {
		return
	}
	source, inherited := proto.CloneOf(stable.Spec), m.Spec
	meaning.Align(kind.WorkloadOf(source), kind.WorkloadOf(inherited))
	m.Spec = proto.CloneOf(inherited) // it shares memory with the live spec
	for _, path := range stable.Paths {
		meaning.CopyPath(m.Spec, source, path)
	}
	for _, d := range meaning.Diff(inherited, m.Spec, r.Scope) {
		if !r.IsChosenImage(d.Path) {
			m.FromStable = append(m.FromStable, d.Path)
		}
	}
	m.Tolerated = append(m.Tolerated, m.FromStable...)
}

// keepForeignKeys keeps the labels and annotations that runcue has never declared.
func (m *Result) keepForeignKeys(r snapshot.Resource) {
	configured := kind.Maps(r.Written)
	for i, live := range kind.Maps(r.Spec) {
		for key := range live.Entries {
			path := live.Path.Child(key)
			if _, declared := configured[i].Entries[key]; !declared && !r.Record.Declares(path) && key != fieldpath.Any {
				meaning.CopyPath(m.Spec, r.Spec, path)
			}
		}
	}
}

// keepSources leaves an inline source alone while its digest is unchanged. Cloud Run
// stores the source in a bucket, and returns only the bucket's address.
func (m *Result) keepSources(r snapshot.Resource) {
	for name, digest := range m.Record.Sources {
		stored := kind.Container(kind.WorkloadOf(r.Spec), name).GetSourceCode().GetCloudStorageSource()
		if stored != nil && r.Record.Sources[name] == digest {
			meaning.CopyPath(m.Spec, r.Spec, r.Kind.ContainerPath(name, "sourceCode"))
		}
	}
}

func (m *Result) settleCPUIdle(r snapshot.Resource) {
	decided := slices.Clone(r.Zeros)
	for i, c := range kind.WorkloadOf(m.Spec).GetContainers() {
		name := kind.Segment(c, i)
		path := meaning.CPUIdlePath(r.Kind, name)
		live, configured := kind.Container(kind.WorkloadOf(r.Spec), name), kind.Container(kind.WorkloadOf(r.Written), name)
		switch {
		case live != nil && r.Unmanaged.Covers(path):
			decided = append(decided, path)
		case live.GetResources().GetCpuIdle() && configured.GetResources() == nil && c.GetResources() != nil:
			// Cloud Run sets cpuIdle on a container that is created without resources, whatever the other containers declare.
			m.Tolerated = append(m.Tolerated, path)
		}
	}
	meaning.DefaultCPUIdle(m.Spec, decided)
}
