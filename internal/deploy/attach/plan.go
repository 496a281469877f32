package attach

import (
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A Plan is the operations on one resource's attachments.
type Plan struct {
	// Urgent is applied before any resource is deployed, once the record has the entries in UrgentEntries.
	Urgent        []Operation
	UrgentEntries record.Attachments
	// Writes and then Removals are applied once the owner serves. In this order, an attachment whose ID changes
	// is created before the old one is deleted. An owner that is being deleted has only Removals.
	Writes, Removals []Operation
	// AwaitsGrant is set if the owner's new grants must take effect before Writes are applied.
	AwaitsGrant   bool
	Prerequisites []Prerequisite
	// DropsDeclarations is set if an attachment, or one of its recorded settings, is no longer declared.
	DropsDeclarations bool
}

// A Result is a Plan, together with the data for the record and the output.
type Result struct {
	Plan
	// Recorded lists the attachments once the step is done, and Pending is what must be stored until then.
	Recorded, Pending record.Attachments
	// NeedsSecondWrite is set if those two differ.
	NeedsSecondWrite bool
	// Needed holds the grants that the attachments need once the step is done. InUse holds those that the live attachments rely on.
	// Kept is the part of InUse that belongs to the attachments that stay as they are.
	Needed, InUse, Kept []string
	Diffs               []meaning.Difference
	Warnings            []string
	// Deferred holds the field of each type whose changes wait for the promotion.
	Deferred []string
}

// AreDeclared reports whether the resource declares any attachment.
func AreDeclared(planners []Planner, r *fleet.Resource) bool {
	return slices.ContainsFunc(planners, func(p Planner) bool { return len(p.Declared(r)) > 0 })
}

// Decide plans all of an owner's attachments. While the owner awaits its promotion, only the urgent changes are made.
func Decide(planners []Planner, owner Owner, awaitsPromotion bool) (Result, error) {
	var r Result
	for _, p := range planners {
		for _, id := range idsOf(p, owner) {
			c, err := p.Plan(owner, id)
			if err != nil {
				return Result{}, err
			}
			if c.Urgent != nil {
				r.Urgent = append(r.Urgent, c.Urgent.Operation)
				r.UrgentEntries.Set(p.Field(), id, c.Urgent.Entry)
			}
			if awaitsPromotion {
				c = r.deferChange(p.Field(), owner.Recorded[p.Field()][id], c)
			}
			r.add(p.Field(), id, c)
		}
	}
	return r, nil
}

// idsOf returns the declared IDs, followed by those that are only recorded.
func idsOf(p Planner, owner Owner) []string {
	var ids []string
	if owner.Config != nil {
		ids = p.Declared(owner.Config)
	}
	for _, id := range slices.Sorted(maps.Keys(owner.Recorded[p.Field()])) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// deferChange returns the part of the change that does not wait for the promotion. If any other part remains, it adds field to r.Deferred.
func (r *Result) deferChange(field string, recorded record.Attachment, c Change) Change {
	now := Change{Entry: recorded}
	if c.Urgent != nil {
		now = Change{Entry: c.Urgent.Entry, Diffs: c.Urgent.Diffs}
	}
	now.LiveGrant = c.LiveGrant
	if len(c.Diffs) > len(now.Diffs) && !slices.Contains(r.Deferred, field) {
		r.Deferred = append(r.Deferred, field)
	}
	return now
}

func (r *Result) add(field, id string, c Change) {
	r.Recorded.Set(field, id, c.Entry)
	r.Pending.Set(field, id, c.Entry)
	r.Pending.Set(field, id, c.Pending)
	r.NeedsSecondWrite = r.NeedsSecondWrite || c.Pending.Name != ""
	r.DropsDeclarations = r.DropsDeclarations || c.DropsDeclaration || c.Pending.Name != "" && c.Entry.Name == ""
	r.AwaitsGrant, r.Prerequisites = r.AwaitsGrant || c.AwaitsGrant, append(r.Prerequisites, c.Prerequisites...)
	r.Diffs, r.Warnings = append(r.Diffs, c.Diffs...), append(r.Warnings, c.Warnings...)
	r.addGrants(c)
	switch {
	case c.Operation == nil:
	case c.Entry.Name == "":
		r.Removals = append(r.Removals, c.Operation)
	default:
		r.Writes = append(r.Writes, c.Operation)
	}
}

func (r *Result) addGrants(c Change) {
	if c.Grant != "" {
		r.Needed = append(r.Needed, c.Grant)
	}
	if c.LiveGrant == "" {
		return
	}
	r.InUse = append(r.InUse, c.LiveGrant)
	if c.Grant == "" && c.Operation == nil {
		r.Kept = append(r.Kept, c.LiveGrant)
	}
}
