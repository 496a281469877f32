package engine

import (
	"context"
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// attachmentTypes returns every type of attachment that runcue manages.
func (c connection) attachmentTypes() []attach.Type {
	return []attach.Type{schedules.Type{Client: c.scheduler}}
}

// readAttachments reads the attachments of the selected resources.
// With --prune, it also reads the attachments of the fleet's other live resources.
func (r *liveReader) readAttachments(ctx context.Context, c compiled, o plan.Options) ([]attach.Planner, error) {
	var owners []attach.Owner
	for _, res := range c.fleet.Resources {
		owner := attach.OwnerOf(res.ID, res, r.get(res))
		_, isSelected := slices.BinarySearch(c.selected, res.Key)
		// destroy selects no resources, and finds attachments through the records of live resources.
		// If a resource is already deleted, its record is gone too, so only the configuration can name its attachments.
		if owner.IsDeleted = o.Prune && len(c.selected) == 0 && !kind.Exists(owner.Live); isSelected || owner.IsDeleted {
			owners = append(owners, owner)
		}
	}
	for id, live := range r.inventory.Resources {
		if o.Prune && snapshot.FleetOf(live) == c.fleet.Name {
			owners = append(owners, attach.OwnerOf(id, nil, live))
		}
	}
	var planners []attach.Planner
	for _, t := range r.attachmentTypes() {
		planner, err := t.Read(ctx, owners)
		if err != nil {
			return nil, err
		}
		planners = append(planners, planner)
	}
	return planners, nil
}
