package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A Leftover is a resource of the fleet that has left the configuration, and why it stays.
type Leftover struct {
	ID     addr.ID
	Reason string
}

// PruneLocations returns where --prune may delete: in each project of the
// fleet, the regions that the configuration or extra names.
func PruneLocations(f *fleet.Fleet, extra []string) []addr.Location {
	locations := map[addr.Location]bool{}
	for _, s := range f.Resources {
		for _, region := range append([]string{s.Region}, extra...) {
			locations[addr.Location{Project: s.Project, Region: region}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(locations), func(a, b addr.Location) int { return cmp.Compare(a.Parent(), b.Parent()) })
}

// planDeletions finds the leftovers, and returns the deletions of those that may go, callers first.
func (p *planner) planDeletions() []*Step {
	leftovers, members := p.leftovers()
	locations := PruneLocations(p.Fleet, p.PruneRegions)
	staying := map[addr.ID]string{}
	var going []*Step
	for _, id := range leftovers {
		if why := p.whyNotDelete(id, locations); why != "" {
			staying[id] = why
			continue
		}
		step := deletion(id, p.Live.Get(id))
		step.deleteSchedules(p.Live.Schedules)
		going = append(going, step)
		p.seekCallers(p.usageNow().formerCallerLocations(p.Live.Get(id)))
	}

	if len(going) > 0 {
		usage := p.usageAfter(nil)
		for id, why := range usage.Spare(going) {
			staying[id] = "it is not deleted while " + why
		}
		going = slices.DeleteFunc(going, func(s *Step) bool { return staying[s.ID] != "" })
		going, p.plan.Deletions = p.orderDeletions(going, usage)
	}
	for _, id := range leftovers {
		if why := staying[id]; why != "" {
			p.plan.Leftovers = append(p.plan.Leftovers, Leftover{id, why})
		}
	}
	p.plan.MassDeletion = len(going) > 0 && 2*len(going) >= members
	return going
}

// leftovers also counts the live resources that carry the fleet's label.
func (p *planner) leftovers() (ids []addr.ID, members int) {
	if p.Fleet.Name == "" || !p.FindLeftovers {
		return nil, 0
	}
	// Resources go by uid, since a project that is named by its ID and by its number shows each twice.
	counted, wanted, projects := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, r := range p.Fleet.Resources {
		projects[r.Project] = true
	}
	for _, r := range p.kept {
		wanted[p.Live.Get(r.ID).GetUid()] = true
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.Live.Resources), addr.Compare) {
		live := p.Live.Get(id)
		if !projects[id.Project] || fleetOf(live) != p.Fleet.Name || counted[live.GetUid()] {
			continue
		}
		counted[live.GetUid()] = true
		if !wanted[live.GetUid()] && (p.plan.Destroys || !p.isExternal(id)) { // destroy names all that stays
			ids = append(ids, id)
		}
	}
	return ids, len(counted)
}

func (p *planner) isExternal(id addr.ID) bool {
	return slices.ContainsFunc(p.Fleet.External, func(e *fleet.External) bool { return mayBeAt(e.Address, id, p.Live.Get(id)) })
}

// mayBeAt reports whether the address could be that of the live resource. Either may name the project by its number.
func mayBeAt(a addr.Address, id addr.ID, live kind.Root) bool {
	number := traffic.ProjectNumber(id, live)
	switch {
	case a.Kind != id.Kind || a.Name != id.Name || a.Region != id.Region:
		return false
	case addr.IsNumber(a.Project) == addr.IsNumber(id.Project):
		return a.Project == id.Project
	}
	return a.StandIn || number == "" || a.Number == number
}

func (p *planner) whyNotDelete(id addr.ID, locations []addr.Location) string {
	was, refused := claim(p.Live.Get(id), p.Fleet.Name, false)
	switch {
	case p.isExternal(id):
		return "it is declared under external"
	case refused != nil:
		return refused.message
	case was.Origin == record.Damaged:
		return fmt.Sprintf("it is never deleted: its annotation %s is damaged, and may have said preventDelete", meaning.RecordAnnotation)
	case was.Origin == record.Copied:
		return "it is never deleted: someone copied its marks from " + was.CopiedFrom
	case was.Origin == record.Missing:
		return fmt.Sprintf("it is never deleted: it has the fleet's label but no annotation %s, so it may be a copy", meaning.RecordAnnotation)
	case was.PreventDelete || slices.ContainsFunc(p.Fleet.Resources, func(r *fleet.Resource) bool { return r.PreventDelete && r.ID == id }):
		return "it is marked preventDelete; to delete it, first apply it without that"
	case !slices.Contains(locations, id.Location) && p.plan.Destroys:
		return "--prune-region " + id.Region + " deletes it"
	case !slices.Contains(locations, id.Location):
		return "--prune --prune-region " + id.Region + " deletes it"
	case !p.Prune:
		return "--prune deletes it"
	}
	return ""
}

// deletion deletes exactly the version that was read: one that someone has
// written since may well be wanted again.
func deletion(id addr.ID, read kind.Root) *Step {
	object := id.Kind.New()
	kind.SetText(object, "name", id.FullName())
	kind.SetText(object, "etag", read.GetEtag())
	step := idleStep(id.Name, id, read)
	step.Action, step.Write = Delete, &kind.Write{Verb: kind.Delete, Object: object}
	step.replan = func(live kind.Root) (*Step, *refusal) {
		switch {
		case !kind.Exists(live) || live.GetDeleteTime() != nil:
			gone := idleStep(id.Name, id, id.Kind.Absent())
			gone.Action = Delete
			return gone, nil
		case live.GetEtag() != read.GetEtag():
			return nil, refuse("changed", "it was written")
		}
		return step, nil
	}
	return step
}
