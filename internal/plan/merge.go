package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

// merge adds to want all that is live and not runcue's to change, but for the
// traffic. What is left out afterwards is drift.
func (d *draft) merge() {
	d.keepUnmanaged()
	d.keepUndeclared()
	d.keepForeignKeys()
	d.keepSources()
	meaning.InheritLimits(d.want.GetTemplate(), d.live.GetTemplate())
	d.settleCPUIdle()
}

func (d *draft) keepUnmanaged() {
	for _, pattern := range d.Unmanaged {
		if pattern[0] != invokersField && !meaning.Graft(d.want, d.live, pattern) {
			d.warnf("unmanaged %s matches nothing in the live service", pattern)
		}
	}
}

// keyed lists the maps whose undeclared keys are someone else's.
var keyed = []struct {
	path fieldpath.Path
	of   func(*runpb.Service) map[string]string
}{
	{fieldpath.Of("labels"), (*runpb.Service).GetLabels},
	{fieldpath.Of("annotations"), (*runpb.Service).GetAnnotations},
	{fieldpath.Of("template.labels"), func(s *runpb.Service) map[string]string { return s.GetTemplate().GetLabels() }},
	{fieldpath.Of("template.annotations"), func(s *runpb.Service) map[string]string { return s.GetTemplate().GetAnnotations() }},
}

func (d *draft) keepForeignKeys() {
	for _, m := range keyed {
		for key := range m.of(d.live) {
			path := m.path.Child(key)
			if _, declared := m.of(d.Written)[key]; !declared && !d.was.declared(path) && key != fieldpath.Any {
				meaning.Graft(d.want, d.live, path)
			}
		}
	}
}

// keepSources leaves an inline source alone while its digest stays the same.
// The server stores it in a bucket, and reads back only that.
func (d *draft) keepSources() {
	for name, digest := range d.now.Sources {
		stored := meaning.Container(d.live.GetTemplate(), name).GetSourceCode().GetCloudStorageSource()
		if stored != nil && d.was.Sources[name] == digest {
			meaning.Graft(d.want, d.live, containerPath(name, "sourceCode"))
		}
	}
}

func (d *draft) settleCPUIdle() {
	decided := slices.Clone(d.Zeros)
	for i, c := range d.want.GetTemplate().GetContainers() {
		name := fieldpath.Item(c.GetName(), i)
		path := containerPath(name, "resources", "cpuIdle")
		live := meaning.Container(d.live.GetTemplate(), name)
		written := meaning.Container(d.Written.GetTemplate(), name)
		switch {
		case live != nil && d.Unmanaged.Covers(path):
			decided = append(decided, path)
		case live.GetResources().GetCpuIdle() && written.GetResources() == nil && c.GetResources() != nil:
			// Created without resources, it got true whatever its neighbours declare.
			d.tolerated = append(d.tolerated, path)
		}
	}
	fleet.SettleCPUIdle(d.want.GetTemplate(), decided)
}

func containerPath(name string, rest ...string) fieldpath.Path {
	return fieldpath.Path{"template", "containers", name}.Child(rest...)
}

// recordDeclarations starts the new record. What is unmanaged is not runcue's,
// even where it is declared.
func (d *draft) recordDeclarations() {
	d.now = record{PreventDelete: d.PreventDelete}
	d.now.Service = d.Resource()
	note := func(path fieldpath.Path) {
		if !d.Unmanaged.Covers(path) {
			d.now.Fields = append(d.now.Fields, path.String())
		}
	}
	for _, k := range d.keptFields() {
		if d.declares(k) {
			note(k.path)
		}
	}
	for _, m := range keyed {
		for key := range m.of(d.Written) {
			note(m.path.Child(key))
		}
	}
	if d.declaresTraffic() {
		note(trafficPath)
		for tag := range meaning.RoutingOf(d.Written.GetTraffic()).Tags {
			d.now.Tags = append(d.now.Tags, tag)
		}
	}
	d.now.Sources = map[string]string{}
	for i, c := range d.Written.GetTemplate().GetContainers() {
		if files := c.GetSourceCode().GetInlinedSource().GetSources(); len(files) > 0 {
			sum := sha256.New()
			for _, f := range files {
				fmt.Fprintf(sum, "%q%q", f.GetFilename(), f.GetContent())
			}
			d.now.Sources[fieldpath.Item(c.GetName(), i)] = fmt.Sprintf("%x", sum.Sum(nil)[:16])
		}
	}
}
