package merge

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file handles the fields that keep their live value while they are not declared.

// keptFields returns each container's limits, followed by the fields in the kind's table.
func keptFields(r *fleet.Resource) []keptField {
	var fields []keptField
	for i, c := range kind.WorkloadOf(r.Written).GetContainers() {
		for _, limit := range []string{"cpu", "memory"} {
			path := r.Kind.ContainerPath(kind.Segment(c, i), "resources", "limits", limit)
			fields = append(fields, keptField{path, serverChoosesLimit, hasOneContainer})
		}
	}
	return append(fields, ownerships[r.Kind].kept...)
}

// hasOneContainer reports whether the wanted spec has a single container, in which case the limits have fixed defaults.
func hasOneContainer(wanted, _ kind.Root) bool {
	return len(kind.WorkloadOf(wanted).GetContainers()) == 1
}

func (k keptField) isDeclaredBy(r *fleet.Resource) bool {
	return meaning.Has(r.Written, k.path) || k.reason == protects && r.Zeros.Covers(k.path)
}

// DefaultVaries reports whether runcue cannot know the server's default for the path.
func DefaultVaries(r *fleet.Resource, path fieldpath.Path) bool {
	return slices.ContainsFunc(keptFields(r), func(k keptField) bool { return k.reason != protects && k.path.Covers(path) })
}

// KeptPaths returns the fields that keep their live value, because neither the configuration nor the record declares them.
func KeptPaths(r snapshot.Resource) fieldpath.Set {
	var paths fieldpath.Set
	for _, k := range keptFields(r.Resource) {
		isExcepted := k.unless != nil && k.unless(r.Spec, r.Spec)
		if !k.isDeclaredBy(r.Resource) && !r.Record.Declares(k.path) && !isExcepted {
			paths = append(paths, k.path)
		}
	}
	return paths
}

// NotManaged returns all the paths whose live values runcue does not decide.
func NotManaged(r snapshot.Resource) fieldpath.Set {
	return slices.Concat(r.Unmanaged, KeptPaths(r), slices.DeleteFunc(keyPaths(r.Spec), r.Record.Declares))
}

func (m *Result) keepUndeclared(r snapshot.Resource) {
	for _, k := range keptFields(r.Resource) {
		isUndeclared := !k.isDeclaredBy(r.Resource) && !r.Unmanaged.Covers(k.path) && !r.Record.Declares(k.path)
		if isUndeclared && meaning.Has(r.Spec, k.path) {
			m.keep(r, k)
		}
	}
	staysAtOne := revisionTemplate(m.Spec).GetMaxInstanceRequestConcurrency() == 1 && !meaning.Has(r.Written, concurrencyPath)
	if staysAtOne && belowOneCPU(r.Spec) && !belowOneCPU(m.Spec) {
		m.warnf("concurrency stays 1, which Cloud Run required while cpu was below 1; declare %s to raise it", concurrencyPath)
	}
}

func (m *Result) keep(r snapshot.Resource, k keptField) {
	if k.unless != nil && k.unless(m.Spec, r.Spec) {
		if k.reason == serverChooses && k.unless(r.Spec, r.Spec) {
			// The server chose a value that it would refuse in a request, and it would choose that value again.
			m.Tolerated = append(m.Tolerated, k.path)
		}
		return
	}
	meaning.CopyPath(m.Spec, r.Spec, k.path)
	if k.reason == protects && !hasDefault(r, k.path) {
		m.warnf("%s is set but not declared, and is kept because it protects the %s; declare it, or list it in unmanaged", k.path, r.Kind.Noun)
	}
}

// hasDefault reports whether the live value at the path is only the server's default.
func hasDefault(r snapshot.Resource, path fieldpath.Path) bool {
	part := r.Kind.New()
	meaning.CopyPath(part, r.Spec, path)
	part = proto.CloneOf(part)
	meaning.DropDefaults(part, r.Scope)
	return !meaning.Has(part, path)
}
