package plan

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// merge adds to want all that is live and not runcue's to change, but for the
// traffic. What is left out afterwards is drift.
func (d *draft) merge() {
	d.keepUnmanaged()
	d.takeUnmanagedFromStable()
	d.takeSkippedImages()
	d.mergeImages()
	d.keepUndeclared()
	d.keepForeignKeys()
	d.keepSources()
	meaning.InheritLimits(kind.WorkloadOf(d.want), kind.WorkloadOf(d.have))
	d.settleCPUIdle()
}

func (d *draft) keepUnmanaged() {
	for _, pattern := range d.Unmanaged {
		if pattern[0] == invokersField {
			continue
		}
		meaning.CopyPath(d.want, d.have, pattern)
		if !meaning.Has(d.have, pattern) {
			d.step.warnf("unmanaged %s matches nothing in the live %s", pattern, d.Kind.Noun)
		}
	}
}

// keepForeignKeys keeps the labels and annotations that runcue has never declared.
func (d *draft) keepForeignKeys() {
	written := kind.Maps(d.Written)
	for i, m := range kind.Maps(d.have) {
		for key := range m.Entries {
			path := m.Path.Child(key)
			_, declared := written[i].Entries[key]
			if !declared && !d.was.Declares(path) && key != fieldpath.Any {
				meaning.CopyPath(d.want, d.have, path)
			}
		}
	}
}

// keyPaths returns the path of each label and annotation.
func keyPaths(spec kind.Root) []fieldpath.Path {
	var paths []fieldpath.Path
	for _, m := range kind.Maps(spec) {
		for key := range m.Entries {
			paths = append(paths, m.Path.Child(key))
		}
	}
	return paths
}

// keepSources leaves an inline source alone while its digest stays the same.
// The server stores it in a bucket, and reads back only that.
func (d *draft) keepSources() {
	for name, digest := range d.now.Sources {
		stored := kind.Container(kind.WorkloadOf(d.have), name).GetSourceCode().GetCloudStorageSource()
		if stored != nil && d.was.Sources[name] == digest {
			meaning.CopyPath(d.want, d.have, d.Kind.ContainerPath(name, "sourceCode"))
		}
	}
}

func (d *draft) settleCPUIdle() {
	decided := slices.Clone(d.Zeros)
	for i, c := range kind.WorkloadOf(d.want).GetContainers() {
		name := kind.Segment(c, i)
		path := meaning.CPUIdlePath(d.Kind, name)
		live := kind.Container(kind.WorkloadOf(d.have), name)
		written := kind.Container(kind.WorkloadOf(d.Written), name)
		switch {
		case live != nil && d.Unmanaged.Covers(path):
			decided = append(decided, path)
		case live.GetResources().GetCpuIdle() && written.GetResources() == nil && c.GetResources() != nil:
			// Created without resources, it got true whatever its neighbours declare.
			d.tolerated = append(d.tolerated, path)
		}
	}
	meaning.SettleCPUIdle(d.want, decided)
}
