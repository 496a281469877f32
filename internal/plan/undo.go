package plan

import (
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/meaning"
)

// warnOfOtherWriter says whose work the changes undo. They undo someone's if a
// value that runcue enforces is not as runcue left it, or if they replace one
// that it has left alone so far.
func (d *draft) warnOfOtherWriter(diffs []meaning.Difference) {
	who := LastWriter(d.Live)
	if len(diffs) == 0 || who == "" || d.Live.GetClient() == Client {
		return
	}
	leftAlone := d.leftAlone(d.live, d.was)
	sums := d.checksums(d.live, d.was)
	undoes := func(x meaning.Difference) bool {
		if leftAlone.Covers(x.Path) {
			return x.Before != nil
		}
		return sums[partOf(x.Path)] != d.was.Checksums[partOf(x.Path)]
	}
	if slices.ContainsFunc(diffs, undoes) {
		d.warnf("this undoes changes made outside runcue; the last write was by %s", who)
	}
}

// leftAlone returns the paths of the spec that runcue does not enforce, under the record.
func (d *draft) leftAlone(spec *runpb.Service, r record) fieldpath.Set {
	paths := fieldpath.Set{trafficPath}
	for _, k := range d.keptFields() {
		paths = append(paths, k.path)
	}
	for _, m := range keyed {
		for key := range m.of(spec) {
			paths = append(paths, m.path.Child(key))
		}
	}
	return append(slices.DeleteFunc(paths, r.declared), d.Unmanaged...)
}

// partOf says which checksum covers the path.
func partOf(path fieldpath.Path) string {
	if path[0] == "template" {
		return "template"
	}
	return "service"
}

// checksums sums up the values that runcue enforces, in a way that the server's
// defaults do not change. No write is made for their sake alone, so the one for
// the service can be out of date. That costs only a needless warning.
func (d *draft) checksums(spec *runpb.Service, r record) map[string]string {
	leftAlone := append(d.leftAlone(spec, r), containerPath(fieldpath.Any, "sourceCode"))
	spec = proto.CloneOf(spec)
	spec.Traffic = meaning.Routing{Split: meaning.RoutingOf(spec.GetTraffic()).Split}.Targets()
	meaning.DropDefaults(spec, d.scope)
	if t := spec.GetTemplate(); t.GetServiceAccount() != "" {
		t.ServiceAccount = d.scope.Account(t.GetServiceAccount())
	}
	lines := map[string][]string{}
	for _, x := range meaning.Contents(spec) {
		if !leftAlone.Covers(x.Path) {
			lines[partOf(x.Path)] = append(lines[partOf(x.Path)], fmt.Sprintf("%q %s", x.Path, x.After))
		}
	}
	const length = 6
	return map[string]string{"service": digest(lines["service"])[:length], "template": digest(lines["template"])[:length]}
}
