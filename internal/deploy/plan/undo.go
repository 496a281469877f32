package plan

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
)

// warnOfOtherWriter says whose work the changes undo. They undo someone's if a
// value that runcue enforces is not as runcue left it, or if they replace one
// that it has left alone so far.
func (d *draft) warnOfOtherWriter(diffs []meaning.Difference) {
	who := LastWriter(d.live)
	if len(diffs) == 0 || who == "" || d.live.GetClient() == Client {
		return
	}
	leftAlone := d.leftAlone(d.have, d.was)
	sums := d.checksums(d.have, d.was)
	undoes := func(x meaning.Difference) bool {
		if leftAlone.Covers(x.Path) {
			return x.Before.Present() && !d.isChosenImage(x.Path)
		}
		return sums[partOf(x.Path)] != d.was.Checksums[partOf(x.Path)]
	}
	if slices.ContainsFunc(diffs, undoes) {
		d.step.undoes = true
		d.step.warnf("this undoes changes made outside runcue; the last write was by %s", who)
	}
}

// leftAlone returns the paths of the spec that runcue does not enforce, under the record.
func (d *draft) leftAlone(spec kind.Root, r record.Record) fieldpath.Set {
	paths := fieldpath.Set{d.Kind.SplitPath()}
	for _, k := range d.kept {
		paths = append(paths, k.path)
	}
	paths = append(paths, keyPaths(spec)...)
	return append(slices.DeleteFunc(paths, r.Declares), d.Unmanaged...)
}

// partOf says which checksum covers the path.
func partOf(path fieldpath.Path) string {
	if meaning.TemplatePath.Covers(path) {
		return "template"
	}
	return "service"
}

// checksums sums up the values that runcue enforces, in a way that the server's
// defaults do not change. No write is made for their sake alone, so the one for
// the service can be out of date. That costs only a needless warning.
func (d *draft) checksums(spec kind.Root, r record.Record) map[string]string {
	leftAlone := append(d.leftAlone(spec, r), d.Kind.ContainerPath(fieldpath.Any, "sourceCode"))
	spec = proto.CloneOf(spec)
	traffic.SetTargets(spec, traffic.Wanted(spec).Split.Targets())
	meaning.DropDefaults(spec, d.scope)
	if w := kind.WorkloadOf(spec); w.GetServiceAccount() != "" {
		kind.SetText(w, "serviceAccount", d.scope.Account(w.GetServiceAccount()))
	}
	lines := map[string][]string{}
	for _, x := range meaning.Contents(spec) {
		if !leftAlone.Covers(x.Path) {
			lines[partOf(x.Path)] = append(lines[partOf(x.Path)], fmt.Sprintf("%q %s", x.Path, x.After.JSON))
		}
	}
	const length = 6
	return map[string]string{"service": meaning.Digest(lines["service"])[:length], "template": meaning.Digest(lines["template"])[:length]}
}
