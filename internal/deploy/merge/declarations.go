package merge

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
)

// declarations returns the record of what the configuration declares. An unmanaged field is left out, even if it is declared.
func declarations(r *fleet.Resource) record.Record {
	declared := record.Record{
		FullName: r.FullName(), Key: r.Key, PreventDelete: r.PreventDelete, ExclusiveInvokers: r.ExclusiveInvokers,
		Sources: sourceDigests(kind.WorkloadOf(r.Written)),
	}
	paths := keyPaths(r.Written)
	for _, k := range keptFields(r) {
		if k.isDeclaredBy(r) && k.reason != autoscaled {
			paths = append(paths, k.path)
		}
	}
	if r.DeclaresTraffic() {
		paths = append(paths, r.Kind.SplitPath())
		declared.Tags = slices.Collect(maps.Keys(traffic.Wanted(r.Written).Tags))
	}
	for _, path := range paths {
		if !r.Unmanaged.Covers(path) {
			declared.Fields = append(declared.Fields, path.String())
		}
	}
	return declared
}

// keyPaths returns the path of each label and annotation.
func keyPaths(spec kind.Root) fieldpath.Set {
	var paths fieldpath.Set
	for _, m := range kind.Maps(spec) {
		for key := range m.Entries {
			paths = append(paths, m.Path.Child(key))
		}
	}
	return paths
}

// sourceDigests returns a digest of each container's inline source.
func sourceDigests(w kind.Workload) map[string]string {
	digests := map[string]string{}
	for i, c := range w.GetContainers() {
		if files := c.GetSourceCode().GetInlinedSource().GetSources(); len(files) > 0 {
			sum := sha256.New()
			for _, f := range files {
				fmt.Fprintf(sum, "%q%q", f.GetFilename(), f.GetContent())
			}
			digests[kind.Segment(c, i)] = fmt.Sprintf("%x", sum.Sum(nil)[:16])
		}
	}
	return digests
}
