package plan

import (
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/meaning"
)

// changesMarks reports whether the record or the fleet's label must be written.
func (d *draft) changesMarks() bool {
	return d.now.outdates(d.was) || d.Live.GetLabels()[meaning.FleetLabel] != d.fleet
}

// describeMarks says what runcue's own marks will say that they do not yet. The
// digest covers them, so a reviewer must see them. It leaves out what a change
// or a warning shows already.
func (d *draft) describeMarks() {
	if d.Live != nil && d.fleet != "" && d.Live.GetLabels()[meaning.FleetLabel] == "" {
		d.Notes = append(d.Notes, "joins fleet "+d.fleet+", so --prune deletes it once it leaves the configuration")
	}
	if d.now.PreventDelete && !d.was.PreventDelete {
		d.Notes = append(d.Notes, "is marked preventDelete")
	}
	if taken := d.unshown(d.now.managed(), d.was.managed()); len(taken) > 0 {
		d.Notes = append(d.Notes, "runcue now manages "+strings.Join(taken, ", "))
	}
	if given := d.unshown(d.was.managed(), d.now.managed()); len(given) > 0 {
		d.Notes = append(d.Notes, "runcue no longer manages "+strings.Join(given, ", "))
	}
}

// managed returns the paths of all that the record lists.
func (r record) managed() []string {
	paths := slices.Clone(r.Fields)
	for _, tag := range r.Tags {
		paths = append(paths, "traffic."+tag)
	}
	for _, member := range r.members() {
		paths = append(paths, memberPath(member))
	}
	slices.Sort(paths)
	return paths
}

// unshown returns the paths that are not among the others, and that no change is about.
func (d *draft) unshown(paths, others []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.Contains(others, path) || slices.ContainsFunc(d.Changes, func(c Change) bool {
			return strings.HasPrefix(c.Path+".", path+".") || strings.HasPrefix(path, c.Path+".")
		})
	})
}
