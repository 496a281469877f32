package plan

import (
	"github.com/runcue/runcue/internal/api/kind"
)

// MakeDestroy plans the deletion of all that carries the fleet's label, as a prune of an empty configuration would.
func MakeDestroy(in Input) *Plan {
	p := newPlanner(in, nil)
	p.kept, p.Prune, p.FindLeftovers = nil, true, true
	p.plan.Locations = PruneLocations(in.Fleet, nil)
	p.plan.Destroys = true
	p.plan.Steps = p.planDeletions()
	for _, r := range in.Fleet.Resources {
		if live := in.Live.Get(r.ID); kind.Exists(live) && fleetOf(live) != in.Fleet.Name {
			p.plan.Left = append(p.plan.Left, r.Key+" exists without the label of fleet "+in.Fleet.Name+", so it is not deleted")
		}
	}
	return p.plan
}
