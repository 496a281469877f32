// Package prune decides which resources are deleted by --prune and destroy, and in which order. It does no I/O.
//
// An orphan is a live resource that has the fleet's label and is not in the configuration. For destroy, every such resource is one.
package prune

import (
	"fmt"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// An Input holds everything that the deletions depend on.
type Input struct {
	Fleet *fleet.Fleet
	Live  snapshot.Snapshot
	// Prune allows deletions, in the regions of the configuration and in ExtraRegions.
	Prune        bool
	ExtraRegions []string
	Destroy      bool
	// OmittedFiles holds the files of the CUE package that the user did not name.
	OmittedFiles []string
}

// An Orphan is a resource that is not deleted, with the reason.
type Orphan struct {
	ID     addr.ID
	Reason string
}

// A Result says what is deleted and what stays.
type Result struct {
	Delete []addr.ID
	Kept   []Orphan
	// Caution says why a person must review the deletions, so that --yes is not enough. It is empty if nobody has to.
	Caution string
	// Candidates holds the orphans that are deleted unless something still refers to them.
	Candidates []addr.ID
}

// Decide chooses which orphans to delete. The index function returns the callers as they will be after this plan's deploys.
func Decide(in Input, index func() *callers.Index) Result {
	orphans, fleetSize := Orphans(in)
	locations, declared := in.Fleet.Locations(in.ExtraRegions), declaredResources(in)
	doubt, reasons := doubtAbout(in, orphans, declared), map[addr.ID]string{}
	var r Result
	for _, id := range orphans {
		if reasons[id] = whyKept(in, id, locations, declared, doubt); reasons[id] == "" {
			r.Candidates = append(r.Candidates, id)
		}
	}
	if len(r.Candidates) > 0 {
		for id, why := range InUse(index(), in.Live, r.Candidates) {
			reasons[id] = "it is not deleted while " + why
		}
	}
	for _, id := range orphans {
		if reasons[id] != "" {
			r.Kept = append(r.Kept, Orphan{id, reasons[id]})
			continue
		}
		r.Delete = append(r.Delete, id)
		if !in.Destroy {
			r.Caution = doubt
		}
	}
	if len(r.Delete) > 0 && 2*len(r.Delete) >= fleetSize {
		r.Caution = "this would delete half or more of the fleet's live resources"
	}
	return r
}

// Orphans returns the orphans, sorted, and the number of live resources that have the fleet's label.
func Orphans(in Input) (orphans []addr.ID, fleetSize int) {
	if in.Fleet.Name == "" {
		return nil, 0
	}
	// Resources are told apart by uid, because a project that is named both by its ID and by its number shows each of them twice.
	counted, projects, declared := map[string]bool{}, map[string]bool{}, declaredResources(in)
	for _, r := range in.Fleet.Resources {
		projects[r.Project] = true
	}
	for _, id := range slices.SortedFunc(maps.Keys(in.Live.Resources), addr.Compare) {
		live := in.Live.Get(id)
		if !projects[id.Project] || snapshot.FleetOf(live) != in.Fleet.Name || counted[live.GetUid()] {
			continue
		}
		counted[live.GetUid()] = true
		if in.Destroy || declared[live.GetUid()] == nil && !isExternal(in, id) {
			orphans = append(orphans, id)
		}
	}
	return orphans, len(counted)
}

// declaredResources returns the configuration of each live resource that has one, by its uid.
func declaredResources(in Input) map[string]*fleet.Resource {
	declared := map[string]*fleet.Resource{}
	for _, r := range in.Fleet.Resources {
		if live := in.Live.Get(r.ID); kind.Exists(live) {
			declared[live.GetUid()] = r
		}
	}
	return declared
}

func isExternal(in Input, id addr.ID) bool {
	return slices.ContainsFunc(in.Fleet.External, func(e *fleet.External) bool { return mayBeAt(e.Address, id, in.Live.Get(id)) })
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
	return a.NumberIsPlaceholder || number == "" || a.Number == number
}

// whyKept returns the reason why an orphan must not be deleted, or "" if there is none. It does not consider callers, which InUse checks.
func whyKept(in Input, id addr.ID, locations []addr.Location, declared map[string]*fleet.Resource, doubt string) string {
	live := in.Live.Get(id)
	stored, err := snapshot.Claim(live, in.Fleet.Name, false)
	config, running := declared[live.GetUid()], readiness.RunningExecution(kind.AsJob(live))
	switch {
	case isExternal(in, id):
		return "it is declared under external"
	case err != nil:
		return err.Error()
	case stored.Origin == record.Damaged:
		return fmt.Sprintf("it is never deleted: its annotation %s is damaged, and may have said preventDelete", meaning.RecordAnnotation)
	case stored.Origin == record.Copied:
		return "it is never deleted: someone copied its label and annotation from " + stored.CopiedFrom
	case stored.Origin == record.Missing:
		return fmt.Sprintf("it is never deleted: it has the fleet's label but no annotation %s, so it may be a copy", meaning.RecordAnnotation)
	case stored.PreventDelete || config != nil && config.PreventDelete:
		return "it is marked preventDelete; to delete it, first apply it without that"
	case in.Destroy && config == nil && doubt != "":
		return "destroy deletes only what is declared, since " + doubt
	case !slices.Contains(locations, id.Location) && in.Destroy:
		return "--prune-region " + id.Region + " deletes it"
	case !slices.Contains(locations, id.Location):
		return "--prune --prune-region " + id.Region + " deletes it"
	case !in.Prune:
		return "--prune deletes it"
	case running != "":
		return "it is not deleted while execution " + running + " is running; wait for that, and pause any schedule that starts it"
	}
	return ""
}

// InUse returns the resources in ids that must not be deleted because they still have a caller, each with the reason.
// A resource that is kept is itself a caller, so keeping it may also keep the services that it calls.
func InUse(index *callers.Index, live snapshot.Snapshot, ids []addr.ID) map[addr.ID]string {
	deleted, kept := map[addr.ID]bool{}, map[addr.ID]string{}
	for _, id := range ids {
		deleted[id] = true
	}
	for changed := true; changed; {
		changed = false
		for _, id := range ids {
			if !deleted[id] {
				continue
			}
			if why := index.WhyInUse(live.Get(id), deleted); why != "" {
				kept[id], deleted[id], changed = why, false, true
			}
		}
	}
	return kept
}
