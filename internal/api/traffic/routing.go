// Package traffic knows where a service's requests go: as its spec asks, and as
// the server has really routed them. A worker pool divides its instances in the same
// way, without tags, and so has a routing too. A job serves nothing.
package traffic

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
	allocation := runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
	if revision == Latest {
		allocation = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
	}
	return &runpb.TrafficTarget{Type: allocation, Revision: revision, Percent: percent, Tag: tag}
}

// AllToLatest returns the traffic of a service that says nothing about it.
func AllToLatest() []*runpb.TrafficTarget { return []*runpb.TrafficTarget{Target(Latest, 100, "")} }

// A Routing is what a traffic list means, whatever its order and grouping.
type Routing struct {
	Split Split
	Tags  map[string]string // tag to revision
}

// RoutingOf reads a traffic list.
func RoutingOf(targets []*runpb.TrafficTarget) Routing {
	if len(targets) == 0 {
		targets = AllToLatest()
	}
	r := Routing{Split{}, map[string]string{}}
	for _, t := range targets {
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

// Equal reports whether two routings send every request to the same place.
func (r Routing) Equal(other Routing) bool {
	return maps.Equal(r.Split, other.Split) && maps.Equal(r.Tags, other.Tags)
}

// AsTargets gives the routing as the first of the lists that means it, or else as a new list.
func (r Routing) AsTargets(lists ...[]*runpb.TrafficTarget) []*runpb.TrafficTarget {
	for _, list := range lists {
		if len(list) > 0 && r.Equal(RoutingOf(list)) {
			return list
		}
	}
	return r.Targets()
}

// Revisions returns the named revisions that have a share or a tag, sorted.
func (r Routing) Revisions() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.Split)), maps.Values(r.Tags))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == Latest })
}
