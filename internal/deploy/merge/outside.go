package merge

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file tells whether a write would revert a change that another tool made.

// RevertsOutsideChange reports whether the differences undo another tool's change. That is the case if an enforced value
// has changed since runcue wrote it, or if the differences replace a value that runcue has not managed so far.
func RevertsOutsideChange(r snapshot.Resource, diffs []meaning.Difference) bool {
	if len(diffs) == 0 || snapshot.LastWriter(r.Live) == "" || r.Live.GetClient() == snapshot.Client {
		return false
	}
	notEnforced, sums := unenforcedPaths(r, r.Spec, r.Record), checksums(r, r.Spec, r.Record)
	return slices.ContainsFunc(diffs, func(d meaning.Difference) bool {
		if notEnforced.Covers(d.Path) {
			return d.Before.Present() && !r.IsChosenImage(d.Path)
		}
		return sums[checksumKey(d.Path)] != r.Record.Checksums[checksumKey(d.Path)]
	})
}

// unenforcedPaths returns the paths of the spec that runcue does not enforce, according to the record.
func unenforcedPaths(r snapshot.Resource, spec kind.Root, stored record.Record) fieldpath.Set {
	paths := append(keyPaths(spec), r.Kind.SplitPath())
	for _, k := range keptFields(r.Resource) {
		paths = append(paths, k.path)
	}
	return append(slices.DeleteFunc(paths, stored.Declares), r.Unmanaged...)
}

// checksumKey returns the key of the checksum that covers the path.
func checksumKey(path fieldpath.Path) string {
	if meaning.TemplatePath.Covers(path) {
		return "template"
	}
	return "service"
}

// checksums returns short digests of the values that runcue enforces. The server's defaults do not affect them.
// runcue never writes only to update them, so the "service" checksum can be out of date. At worst, that causes a needless warning.
func checksums(r snapshot.Resource, spec kind.Root, stored record.Record) map[string]string {
	ignored := append(unenforcedPaths(r, spec, stored), r.Kind.ContainerPath(fieldpath.Any, "sourceCode"))
	spec = proto.CloneOf(spec)
	traffic.SetTargets(spec, traffic.Wanted(spec).Split.Targets())
	meaning.DropDefaults(spec, r.Scope)
	if w := kind.WorkloadOf(spec); w.GetServiceAccount() != "" {
		kind.SetText(w, "serviceAccount", r.Scope.Account(w.GetServiceAccount()))
	}
	lines := map[string][]string{}
	for _, d := range meaning.Contents(spec) {
		if key := checksumKey(d.Path); !ignored.Covers(d.Path) {
			lines[key] = append(lines[key], fmt.Sprintf("%q %s", d.Path, d.After.JSON))
		}
	}
	const length = 6
	return map[string]string{"service": meaning.Digest(lines["service"])[:length], "template": meaning.Digest(lines["template"])[:length]}
}
