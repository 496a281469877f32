// Package traffic describes how a service's requests are split between revisions, both as requested in the spec and as actually served.
// A worker pool splits its instances in the same way, without tags, so it has a routing too. A job has no traffic.
package traffic

import (
	"cmp"
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
)

// Latest is used in place of a revision name to mean the latest ready revision.
const Latest = ""

// Target returns a traffic target for a revision, or for Latest.
func Target(revision string, percent int32, tag string) *runpb.TrafficTarget {
	allocation := runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
	if revision == Latest {
		allocation = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
	}
	return &runpb.TrafficTarget{Type: allocation, Revision: revision, Percent: percent, Tag: tag}
}

// AllToLatest returns the default traffic list, which sends all requests to the latest revision.
func AllToLatest() []*runpb.TrafficTarget { return []*runpb.TrafficTarget{Target(Latest, 100, "")} }

// A Routing is the normalized form of a traffic list. It does not depend on how the targets are ordered or grouped.
type Routing struct {
	Split Split
	Tags  map[string]string // tag to revision
}

// RoutingOf returns the routing of a traffic list. An empty list means AllToLatest.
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

// Targets returns the routing as a traffic list, with the largest share first and the tags last.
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

// AsTargets returns the first of the lists that is equivalent to r, or a new list if none is.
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
