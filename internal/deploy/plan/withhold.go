package plan

import (
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// withhold leaves the fields at the paths as they are live, and so what the record says of them.
func (d *draft) withhold(paths ...fieldpath.Path) {
	isWithheld := func(field string) bool {
		return slices.ContainsFunc(paths, func(path fieldpath.Path) bool { return strings.HasPrefix(field+".", path.String()+".") })
	}
	for _, path := range paths {
		meaning.CopyPath(d.want, d.have, path)
	}
	d.now.Fields = slices.DeleteFunc(d.now.Fields, isWithheld)
	for _, field := range d.was.Fields {
		if isWithheld(field) {
			d.now.Fields = append(d.now.Fields, field)
		}
	}
	if fieldpath.Set(paths).Covers(meaning.TemplatePath) {
		d.now.Sources = d.was.Sources
	}
	if fieldpath.Set(paths).Covers(d.Kind.SplitPath()) {
		d.now.Tags = d.was.Tags
	}
}

// awaitsPromotion reports whether the step ends without its version serving. The old
// revision then still serves, so it plans nothing that widens access, and no change of a schedule.
func (d *draft) awaitsPromotion() bool {
	return d.step.Rollout.Action != rollout.Done && !d.step.Rollout.Promotes()
}

// withholdOpening takes the gates that must not open yet out of the draft, and returns the differences that remain.
func (d *draft) withholdOpening(diffs []meaning.Difference) []meaning.Difference {
	if !d.awaitsPromotion() {
		return diffs
	}
	opened := access.OpenedGates(d.have, d.want)
	d.withhold(opened...)
	for _, path := range opened {
		d.waiting = append(d.waiting, path.String())
	}
	return without(diffs, opened)
}

// withholdSchedules keeps the schedules as they are, and on record.
func (d *draft) withholdSchedules() {
	planned := *d
	planned.step, planned.now = idleStep(d.Key, d.ID, d.live), record.Record{}
	planned.planSchedules()
	if len(planned.step.Changes) > 0 {
		d.waiting = append(d.waiting, "schedules")
	}
	d.now.Schedules = d.was.Schedules
}

// mustWait reports whether admitting the member would widen the access of a service that awaits its promotion.
func (d *draft) mustWait(member string) bool {
	return d.awaitsPromotion() && !access.Has(access.Invokers(d.policy), member) && !d.admitsAlready(member)
}

func (d *draft) warnOfWaiting() {
	if len(d.waiting) > 0 {
		d.step.warnf("these wait for the promotion: %s", strings.Join(d.waiting, ", "))
	}
}
