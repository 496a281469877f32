package emulator

import (
	"cmp"
	"maps"
	"slices"
)

// allRegions is the location that asks for a list of every region.
const allRegions = "-"

type listRequest interface {
	pageRequest
	GetParent() string
	GetShowDeleted() bool
}

// list returns one page of the resources of kind k, and the next page token. M is the kind's message type.
func list[M message](e *Emulator, k *kind, call *Call, request listRequest) ([]M, string, error) {
	parent := parseAddress(request.GetParent())
	everywhere := parent.region == allRegions && !k.regional && !e.config.has(NoWildcardLocation)
	if err := k.checkRegion(parent.region); err != nil && !everywhere {
		return nil, "", err
	}
	candidates := slices.Collect(maps.Values(e.resources))
	if request.GetShowDeleted() {
		candidates = append(candidates, e.deleted...)
	}
	var views []M
	for _, r := range candidates {
		if r.kind == k && e.lists(parent, r.address) {
			views = append(views, r.view.(M))
		}
	}
	return pageOf(&e.config, call, request, views, func(view M) string {
		if k.regional {
			return newestFirst(view.GetCreateTime())
		}
		return view.GetName() + " " + view.GetUid()
	})
}

// lists reports whether listing parent includes the resource at a.
func (e *Emulator) lists(parent, a address) bool {
	switch {
	case a.project != parent.project:
		return false
	case parent.region == allRegions:
		return !e.hasProblem(UnreachableRegion, a.region) && !e.hasProblem(RegionOutage, a.region)
	}
	return a.region == parent.region
}

// unreachable returns the regions that are omitted from a list of parent.
func (e *Emulator) unreachable(parent address) []string {
	if parent.region != allRegions {
		return nil
	}
	var names []string
	for p := range e.problems {
		if p.problem != UnreachableRegion && p.problem != RegionOutage {
			continue
		}
		name := cmp.Or(p.target, allRegions)
		if e.config.has(UnreachableFullNames) {
			name = address{project: parent.project, region: name}.location()
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
