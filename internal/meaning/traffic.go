package meaning

import (
	"cmp"
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
)

// Latest stands for the latest ready revision where a revision's name is expected.
const Latest = ""

// Target returns a traffic target for a revision, or for Latest.
func Target(revision string, percent int32, tag string) *runpb.TrafficTarget {
	kind := runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
	if revision == Latest {
		kind = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
	}
	return &runpb.TrafficTarget{Type: kind, Revision: revision, Percent: percent, Tag: tag}
}

// AllToLatest returns the traffic of a service that says nothing about it.
func AllToLatest() []*runpb.TrafficTarget { return []*runpb.TrafficTarget{Target(Latest, 100, "")} }

// A Routing is what a traffic list means, whatever its order and grouping.
type Routing struct {
	Split map[string]int32  // revision to percent, where that is above 0
	Tags  map[string]string // tag to revision
}

// RoutingOf reads a traffic list.
func RoutingOf(traffic []*runpb.TrafficTarget) Routing {
	if len(traffic) == 0 {
		traffic = AllToLatest()
	}
	r := Routing{map[string]int32{}, map[string]string{}}
	for _, t := range traffic {
		if t.GetPercent() > 0 {
			r.Split[t.GetRevision()] += t.GetPercent()
		}
		if t.GetTag() != "" {
			r.Tags[t.GetTag()] = t.GetRevision()
		}
	}
	return r
}

// Targets gives the routing as a traffic list: the largest share first, then the tags.
func (r Routing) Targets() []*runpb.TrafficTarget {
	var targets []*runpb.TrafficTarget
	for revision, percent := range r.Split {
		targets = append(targets, Target(revision, percent, ""))
	}
	for tag, revision := range r.Tags {
		targets = append(targets, Target(revision, 0, tag))
	}
	slices.SortFunc(targets, func(a, b *runpb.TrafficTarget) int {
		return cmp.Or(cmp.Compare(b.GetPercent(), a.GetPercent()), cmp.Compare(a.GetTag(), b.GetTag()),
			cmp.Compare(a.GetRevision(), b.GetRevision()))
	})
	return targets
}

// diffTraffic gives the two lists without the tags that stay as they are, so
// that the difference does not depend on other people's tags.
func diffTraffic(before, after []*runpb.TrafficTarget) (a, b []*runpb.TrafficTarget, differ bool) {
	from, to := RoutingOf(before), RoutingOf(after)
	for tag, revision := range from.Tags {
		if other, ok := to.Tags[tag]; ok && other == revision {
			delete(from.Tags, tag)
			delete(to.Tags, tag)
		}
	}
	return from.Targets(), to.Targets(), len(from.Tags)+len(to.Tags) > 0 || !maps.Equal(from.Split, to.Split)
}
