package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/meaning"
)

// A Leftover is a service of the fleet that has left the configuration, and why it stays.
type Leftover struct {
	ID     fleet.ID
	Reason string
}

// PruneLocations returns where --prune may delete: in each project of the
// fleet, the regions that the configuration or extra names.
func PruneLocations(f *fleet.Fleet, extra []string) []fleet.Location {
	locations := map[fleet.Location]bool{}
	for _, s := range f.Services {
		for _, region := range append([]string{s.Region}, extra...) {
			locations[fleet.Location{Project: s.Project, Region: region}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(locations), func(a, b fleet.Location) int { return cmp.Compare(a.Parent(), b.Parent()) })
}

// prune finds the leftovers, and returns the deletions of those that may go, callers first.
func (p *planner) prune() []*Step {
	leftovers, members := p.findLeftovers()
	locations := PruneLocations(p.Fleet, p.PruneRegions)
	going, staying := map[fleet.ID]bool{}, map[fleet.ID]string{}
	for _, id := range leftovers {
		staying[id] = p.whyNotDelete(id, locations)
		going[id] = staying[id] == ""
	}
	maps.DeleteFunc(going, func(_ fleet.ID, goes bool) bool { return !goes })

	for id := range going {
		p.seekCallers(p.formerCallerLocations(id))
	}

	var usage *Usage
	for settled := len(going) == 0; !settled; { // one that stays may hold another's URL
		if settled = true; usage == nil {
			usage = p.usageAfter(nil)
		}
		for _, id := range leftovers {
			if why := usage.Holds(p.Live.Services[id], going); going[id] && why != "" {
				staying[id], settled = "it is not deleted while "+why, false
				delete(going, id)
			}
		}
	}
	for _, id := range leftovers {
		if !going[id] {
			p.Leftovers = append(p.Leftovers, Leftover{id, staying[id]})
		}
	}
	p.Drastic = len(going) > 0 && 2*len(going) >= members
	return p.deletions(going, usage)
}

// findLeftovers also counts the live services that carry the fleet's label.
func (p *planner) findLeftovers() (leftovers []fleet.ID, members int) {
	if p.Fleet.Name == "" || !p.FindLeftovers {
		return nil, 0
	}
	// Services go by uid, since a project that is named by its ID and by its number shows each twice.
	counted, wanted := map[string]bool{}, map[string]bool{}
	for _, s := range p.Fleet.Services {
		wanted[p.Live.Services[s.ID].GetUid()] = true
	}
	projects := map[string]bool{}
	for _, s := range p.Fleet.Services {
		projects[s.Project] = true
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.Live.Services), compareIDs) {
		live := p.Live.Services[id]
		if !projects[id.Project] || live.GetLabels()[meaning.FleetLabel] != p.Fleet.Name || counted[live.GetUid()] {
			continue
		}
		counted[live.GetUid()] = true
		external := slices.ContainsFunc(p.Fleet.External, func(e *fleet.External) bool { return mayBeAt(e.Address, id, live) })
		if !wanted[live.GetUid()] && !external {
			leftovers = append(leftovers, id)
		}
	}
	return leftovers, len(counted)
}

// mayBeAt reports whether the address could be that of the live service. Either may name the project by its number.
func mayBeAt(a fleet.Address, id fleet.ID, live *runpb.Service) bool {
	number := id.NumberIn(live.GetUrls())
	switch {
	case a.Name != id.Name || a.Region != id.Region:
		return false
	case fleet.IsNumber(a.Project) == fleet.IsNumber(id.Project):
		return a.Project == id.Project
	}
	return a.StandIn || number == "" || a.Number == number
}

// formerCallerLocations returns where the callers that a live service admits were deployed.
func (p *planner) formerCallerLocations(id fleet.ID) []fleet.Location {
	live := p.Live.Services[id]
	var locations []fleet.Location
	for _, member := range recordOf(live).Callers {
		locations = append(locations, p.usageNow().callerLocations(member, live)...)
	}
	return locations
}

func compareIDs(a, b fleet.ID) int { return cmp.Compare(a.Resource(), b.Resource()) }

func (p *planner) whyNotDelete(id fleet.ID, locations []fleet.Location) string {
	was, refused := claim(p.Live.Services[id], p.Fleet.Name, false)
	switch {
	case refused != nil:
		return refused.message
	case was.damaged:
		return fmt.Sprintf("it is never deleted: its annotation %s is damaged, and may have said preventDelete", meaning.RecordAnnotation)
	case was.copiedFrom != "":
		return "it is never deleted: someone copied its marks from " + was.copiedFrom
	case was.Version == 0:
		return fmt.Sprintf("it is never deleted: it has the fleet's label but no annotation %s, so it may be a copy", meaning.RecordAnnotation)
	case was.PreventDelete:
		return "it is marked preventDelete; to delete it, first apply it without that"
	case !slices.Contains(locations, id.Location):
		return "--prune --prune-region " + id.Region + " deletes it"
	case !p.Prune:
		return "--prune deletes it"
	}
	return ""
}

func (p *planner) deletions(going map[fleet.ID]bool, usage *Usage) []*Step {
	ids := map[string]fleet.ID{}
	for id := range going {
		ids[id.Resource()] = id
	}
	callers := func(resource string) (names []string) {
		for _, who := range usage.of(p.Live.Services[ids[resource]]) {
			if going[who.service] && who.service != ids[resource] {
				names = append(names, who.service.Resource())
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	var steps []*Step
	for _, resource := range slices.Concat(graph.Components(slices.Sorted(maps.Keys(ids)), callers)...) {
		step := deletion(ids[resource], p.Live.Services[ids[resource]])
		for _, caller := range callers(resource) {
			step.DependsOn = append(step.DependsOn, ids[caller].Name)
		}
		steps = append(steps, step)
	}
	return steps
}

// deletion deletes exactly the version that was read: one that someone has
// written since may well be wanted again.
func deletion(id fleet.ID, read *runpb.Service) *Step {
	step := &Step{
		Key: id.Name, ID: id, Action: Delete, Live: read, marks: fmt.Sprint(read.GetGeneration()),
		Write: &runpb.DeleteServiceRequest{Name: id.Resource(), Etag: read.GetEtag()},
	}
	step.again = func(live *runpb.Service) (*Step, *refusal) {
		switch {
		case live == nil || live.GetDeleteTime() != nil:
			return &Step{Key: step.Key, ID: id, Action: Delete}, nil
		case live.GetEtag() != read.GetEtag():
			return nil, refuse("changed", "it was written")
		}
		return step, nil
	}
	return step
}
