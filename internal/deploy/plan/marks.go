package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/record"
)

// recordDeclarations starts the new record. What is unmanaged is not runcue's,
// even where it is declared.
func (d *draft) recordDeclarations() {
	d.now = record.Record{PreventDelete: d.PreventDelete, Sources: sourceDigests(kind.WorkloadOf(d.Written))}
	d.now.FullName = d.FullName()
	declared := keyPaths(d.Written)
	for _, k := range d.kept {
		if d.declares(k) && k.reason != autoscaled {
			declared = append(declared, k.path)
		}
	}
	if d.declaresTraffic() {
		declared = append(declared, d.Kind.SplitPath())
		d.now.Tags = slices.Collect(maps.Keys(traffic.Wanted(d.Written).Tags))
	}
	for _, path := range declared {
		if !d.Unmanaged.Covers(path) {
			d.now.Fields = append(d.now.Fields, path.String())
		}
	}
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

// changesMarks reports whether the record or the fleet's label must be written.
func (d *draft) changesMarks() bool {
	return d.now.Outdates(d.was) || fleetOf(d.live) != d.fleetName
}

// describeMarks says what runcue's own marks will say that they do not yet. The
// digest covers them, so a reviewer must see them. It leaves out what a change
// or a warning shows already.
func (d *draft) describeMarks() {
	d.step.marks = d.fleetName + " " + d.now.Declarations()
	if kind.Exists(d.live) && d.fleetName != "" && fleetOf(d.live) == "" {
		d.step.Notes = append(d.step.Notes, "joins fleet "+d.fleetName+", so --prune deletes it once it leaves the configuration")
	}
	if d.now.PreventDelete && !d.was.PreventDelete {
		d.step.Notes = append(d.step.Notes, "is marked preventDelete")
	}
	if taken := d.unshown(managed(d.now), managed(d.was)); len(taken) > 0 {
		d.step.Notes = append(d.step.Notes, "runcue now manages "+strings.Join(taken, ", "))
	}
	if given := d.unshown(managed(d.was), managed(d.now)); len(given) > 0 {
		d.step.Notes = append(d.step.Notes, "runcue no longer manages "+strings.Join(given, ", "))
	}
}

// managed returns the paths of all that the record lists.
func managed(r record.Record) []string {
	paths := slices.Clone(r.Fields)
	for _, tag := range r.Tags {
		paths = append(paths, "traffic."+tag)
	}
	for _, s := range r.Schedules {
		paths = append(paths, schedulePath(s.Name).String())
	}
	for _, member := range r.Members() {
		paths = append(paths, memberPath(member))
	}
	slices.Sort(paths)
	return paths
}

// unshown returns the paths that are not among the others, and that no change is about.
func (d *draft) unshown(paths, others []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.Contains(others, path) || slices.ContainsFunc(d.step.Changes, func(c change.Change) bool {
			return strings.HasPrefix(c.Path+".", path+".") || strings.HasPrefix(path, c.Path+".")
		})
	})
}

// amend returns the step that changes the record of s's resource, as it is at the time of the write.
func (s *Step) amend(version string, edit func(record.Record) record.Record) *Step {
	var plan planFunc
	plan = func(live kind.Root) (*Step, *refusal) {
		step := idleStep(s.Key, s.ID, live)
		step.Action, step.replan = Adopt, plan
		was, err := record.Read(live)
		if err != nil {
			return step, refuse("newer-record", "%v", err)
		}
		now := edit(was)
		step.SpecMatches = now.String() == was.String() || !kind.Exists(live)
		if !step.SpecMatches {
			step.Write = recordUpdateOf(s.ID, live, now, version)
		}
		return step, nil
	}
	step, _ := plan(s.Live) // s.Live has been claimed already
	return step
}
