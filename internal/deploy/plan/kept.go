package plan

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// keptFields gives each container's limits, and then the fields of the kind's table.
func (in *intent) keptFields() []keptField {
	var fields []keptField
	for i, c := range kind.WorkloadOf(in.Written).GetContainers() {
		for _, limit := range []string{"cpu", "memory"} {
			path := in.Kind.ContainerPath(kind.Segment(c, i), "resources", "limits", limit)
			fields = append(fields, keptField{path, serverChoosesLimit, hasOneContainer})
		}
	}
	return append(fields, ownerships[in.Kind].kept...)
}

// hasOneContainer holds where the limits have fixed defaults.
func hasOneContainer(want, _ kind.Root) bool { return len(kind.WorkloadOf(want).GetContainers()) == 1 }

func (d *draft) declares(k keptField) bool {
	return meaning.Has(d.Written, k.path) || k.reason == protects && d.Zeros.Covers(k.path)
}

// defaultVaries reports whether the server's default for the path is unknown.
func (d *draft) defaultVaries(path fieldpath.Path) bool {
	return slices.ContainsFunc(d.kept, func(k keptField) bool { return k.reason != protects && k.path.Covers(path) })
}

// deliberate reports whether the live value at the path is more than a default.
func (d *draft) deliberate(path fieldpath.Path) bool {
	part := d.Kind.New()
	meaning.CopyPath(part, d.have, path)
	part = proto.CloneOf(part)
	meaning.DropDefaults(part, d.scope)
	return meaning.Has(part, path)
}

func (d *draft) keepUndeclared() {
	for _, k := range d.kept {
		if !d.declares(k) && !d.Unmanaged.Covers(k.path) && !d.was.Declares(k.path) && meaning.Has(d.have, k.path) {
			d.keep(k)
		}
	}
	staysAtOne := revisionTemplate(d.want).GetMaxInstanceRequestConcurrency() == 1 && !meaning.Has(d.Written, concurrencyPath)
	if staysAtOne && belowOneCPU(d.have) && !belowOneCPU(d.want) {
		d.step.warnf("concurrency stays 1, as it had to be below 1 CPU; declare %s to raise it", concurrencyPath)
	}
}

func (d *draft) keep(k keptField) {
	if k.unless != nil && k.unless(d.want, d.have) {
		if k.reason == serverChooses && k.unless(d.have, d.have) {
			// The server chose a value that it would not accept, and would again.
			d.tolerated = append(d.tolerated, k.path)
		}
		return
	}
	meaning.CopyPath(d.want, d.have, k.path)
	if k.reason == protects && d.deliberate(k.path) {
		d.step.warnf("%s is set but not declared, and is kept because it protects the %s; declare it, or list it in unmanaged",
			k.path, d.Kind.Noun)
	}
}
