package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/deploy/subscriptions"
)

// attachmentTypes returns every type of attachment that runcue manages.
func (c connection) attachmentTypes() []attach.Type {
	return []attach.Type{schedules.Type{Client: c.scheduler}, subscriptions.Type{Client: c.pubsub}}
}

// readAttachments reads the attachments of the selected resources and of the fleet's orphans.
func (r *liveReader) readAttachments(ctx context.Context, c compiled, o plan.Options) ([]attach.Planner, error) {
	var owners []attach.Owner
	declared, isDestroy := map[addr.ID]bool{}, o.Prune && len(c.selected) == 0
	for _, res := range c.fleet.Resources {
		declared[res.ID] = true
		owner := attach.OwnerOf(res.ID, res, r.get(res))
		owner.Prune = o.Prune
		_, isSelected := slices.BinarySearch(c.selected, res.Key)
		// destroy selects no resources, and finds attachments through the records of live resources.
		// If a resource is already deleted, its record is gone too, so only the configuration can name its attachments.
		if owner.IsDeleted = isDestroy && !kind.Exists(owner.Live); isSelected || owner.IsDeleted {
			owners = append(owners, owner)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(r.inventory.Resources), addr.Compare) {
		live := r.inventory.Resources[id]
		isOrphan := c.fleet.Name != "" && snapshot.FleetOf(live) == c.fleet.Name && (isDestroy || !declared[id])
		if isOrphan {
			owner := attach.OwnerOf(id, nil, live)
			owner.Prune = o.Prune
			owners = append(owners, owner)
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
