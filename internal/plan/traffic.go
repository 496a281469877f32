package plan

import (
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/meaning"
)

var trafficPath = fieldpath.Of("traffic")

func (in *intent) trafficUnmanaged() bool {
	return slices.ContainsFunc(in.Unmanaged, func(p fieldpath.Path) bool { return p.Covers(trafficPath) || trafficPath.Covers(p) })
}

func (in *intent) declaresTraffic() bool {
	return len(in.Written.GetTraffic()) > 0 && !in.trafficUnmanaged()
}

// mergeTraffic decides want's traffic, which after a rollback depends on what
// else changes. It returns diffs with the difference in traffic brought up to date.
func (d *draft) mergeTraffic(diffs []meaning.Difference) []meaning.Difference {
	live := meaning.RoutingOf(d.live.GetTraffic())
	want := d.routing(live, d.declaresTraffic() || d.was.declared(trafficPath) && !d.trafficUnmanaged())
	want = d.followRollback(want, diffs)
	d.want.Traffic = spell(want, d.live.GetTraffic(), d.Written.GetTraffic())

	diffs = slices.DeleteFunc(diffs, func(x meaning.Difference) bool { return trafficPath.Covers(x.Path) })
	return append(diffs, trafficDiff(d.live.GetTraffic(), d.want.GetTraffic())...)
}

// routing returns the live routing with runcue's tags as declared. If ours is
// set the split is the declared one, or all to the latest if none is.
func (d *draft) routing(live meaning.Routing, ours bool) meaning.Routing {
	declared := meaning.RoutingOf(nil)
	want := meaning.Routing{Split: live.Split, Tags: maps.Clone(live.Tags)}
	if !d.trafficUnmanaged() {
		declared = meaning.RoutingOf(d.Written.GetTraffic())
		maps.DeleteFunc(want.Tags, func(tag, _ string) bool { return slices.Contains(d.was.Tags, tag) })
		maps.Copy(want.Tags, declared.Tags)
	}
	if ours {
		want.Split = declared.Split
	}
	return want
}

// spell gives a routing as the first of the lists that means it, or as a new list.
func spell(r meaning.Routing, lists ...[]*runpb.TrafficTarget) []*runpb.TrafficTarget {
	for _, list := range lists {
		if other := meaning.RoutingOf(list); len(list) > 0 && maps.Equal(other.Split, r.Split) && maps.Equal(other.Tags, r.Tags) {
			return list
		}
	}
	return r.Targets()
}

func trafficDiff(before, after []*runpb.TrafficTarget) []meaning.Difference {
	return meaning.Diff(&runpb.Service{Traffic: before}, &runpb.Service{Traffic: after}, meaning.Scope{})
}

// revisionsOf returns the named revisions that have a share or a tag, sorted.
func revisionsOf(r meaning.Routing) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.Split)), maps.Values(r.Tags))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == meaning.Latest })
}

func (d *draft) warnOfTraffic() {
	r := meaning.RoutingOf(d.want.GetTraffic())
	pinned := "traffic is pinned to " + strings.Join(revisionsOf(meaning.Routing{Split: r.Split}), " and ")
	effect := ""
	if d.NewRevision {
		effect = ": the new revision will serve 0%"
	}
	switch {
	case d.now.Pin != "":
		cause := "by a rollback"
		if r.Split[d.now.Pin] == 0 {
			cause = "by hand, after the rollback to " + d.now.Pin
		}
		d.warnf("%s %s%s; %s", pinned, cause, effect, d.howToRelease(d.fault))
	case !d.NewRevision || r.Split[meaning.Latest] > 0:
	case d.declaresTraffic():
		d.warnf("%s%s; give a share to a target without a revision to release it", pinned, effect)
	default:
		release := "declare traffic: [{percent: 100}], or "
		if d.trafficUnmanaged() {
			release = ""
		}
		d.warnf(`%s%s; to release it, %srun "gcloud run services update-traffic %s --to-latest --region %s --project %s"`,
			pinned, effect, release, d.Name, d.Region, d.Project)
	}
	for _, tag := range slices.Sorted(maps.Keys(r.Tags)) {
		if d.NewRevision && r.Tags[tag] == meaning.Latest {
			d.warnf("tag %s follows the latest revision: it moves to the new revision", tag)
		}
	}
}
