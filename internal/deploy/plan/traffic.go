package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
)

// This file holds what a job lacks: the traffic that a service's revisions share, or the instances that a pool's do.

func (in *intent) trafficUnmanaged() bool { return in.Unmanaged.Overlaps(in.Kind.SplitPath()) }

func (in *intent) declaresTraffic() bool {
	return len(traffic.TargetsOf(in.Written)) > 0 && !in.trafficUnmanaged()
}

// mergeTraffic decides want's traffic, which after a rollback depends on what
// else changes. It returns diffs with the difference in traffic brought up to date.
func (d *draft) mergeTraffic(diffs []meaning.Difference) []meaning.Difference {
	if !d.Kind.HasRevisions() {
		return diffs
	}
	routing := d.wantedRouting(diffs)
	have := traffic.TargetsOf(d.have)
	want := routing.AsTargets(have, traffic.TargetsOf(d.Written))
	traffic.SetTargets(d.want, want)
	return append(without(diffs, fieldpath.Set{d.Kind.SplitPath()}), meaning.DiffTraffic(d.Kind, have, want)...)
}

func (d *draft) wantedRouting(diffs []meaning.Difference) traffic.Routing {
	if d.standing != nil {
		return d.trafficUnderCanary(diffs)
	}
	if d.promotion != nil {
		return d.followRollback(traffic.Wanted(d.have), diffs)
	}
	routing := d.routing()
	if d.declaresTraffic() || d.was.Declares(d.Kind.SplitPath()) && !d.trafficUnmanaged() {
		routing.Split = d.declaredRouting().Split
	}
	if c := d.was.Canary; c != nil {
		d.step.warnf("its canary was promoted by hand, and is forgotten")
		if c.State != record.Failed {
			delete(routing.Tags, c.Tag)
		}
	}
	return d.followRollback(routing, diffs)
}

// declaredRouting gives all traffic to the latest revision, unless the configuration says otherwise.
func (in *intent) declaredRouting() traffic.Routing {
	if in.declaresTraffic() {
		return traffic.Wanted(in.Written)
	}
	return traffic.RoutingOf(nil)
}

// routing returns the live routing, with runcue's tags as declared.
func (d *draft) routing() traffic.Routing {
	r := traffic.Wanted(d.have)
	if !d.trafficUnmanaged() {
		maps.DeleteFunc(r.Tags, func(tag, _ string) bool { return slices.Contains(d.was.Tags, tag) })
		maps.Copy(r.Tags, d.declaredRouting().Tags)
	}
	return r
}

func (d *draft) warnOfTraffic() {
	r := traffic.Wanted(d.want)
	pinned := ownerships[d.Kind].split + " is pinned to " + strings.Join(r.Split.Revisions(), " and ")
	effect := ""
	if d.step.NewRevision {
		effect = ": the new revision will serve 0%"
	}
	switch {
	case d.now.Canary != nil: // which has its own warnings
	case d.now.Pin != "":
		cause := "by a rollback"
		if r.Split[d.now.Pin] == 0 {
			cause = "by hand, after the rollback to " + d.now.Pin
		}
		d.step.warnf("%s %s%s; %s", pinned, cause, effect, d.howToRelease(d.fault))
	case !d.step.NewRevision || r.Split[traffic.Latest] > 0:
	case d.declaresTraffic():
		d.step.warnf("%s%s; give a share to a target without a revision to release it", pinned, effect)
	default:
		release := fmt.Sprintf("declare %s: [{percent: 100}], or ", d.Kind.SplitPath())
		if d.trafficUnmanaged() {
			release = ""
		}
		d.step.warnf(`%s%s; to release it, %srun "gcloud run %s %s --to-latest --region %s --project %s"`,
			pinned, effect, release, ownerships[d.Kind].splitCommand, d.Name, d.Region, d.Project)
	}
	for _, tag := range slices.Sorted(maps.Keys(r.Tags)) {
		if d.step.NewRevision && r.Tags[tag] == traffic.Latest && (d.standing == nil || tag != d.standing.Tag) {
			d.step.warnf("tag %s follows the latest revision: it moves to the new revision", tag)
		}
	}
}

// checkRevisions makes sure that declared traffic goes to revisions that can
// take it. The server accepts such a write, and only then fails the service.
func (p *planner) checkRevisions(step *Step) {
	if step.Write == nil {
		return
	}
	r := p.Fleet.Resource(step.Key)
	sent, serving := traffic.Wanted(step.after).Revisions(), traffic.Serving(step.Live).Revisions()
	for i, target := range traffic.TargetsOf(r.Written) {
		name := target.GetRevision()
		if !slices.Contains(sent, name) || slices.Contains(serving, name) {
			continue
		}
		revision, read := p.Live.Revisions[RevisionID{r.ID, name}]
		at := r.Kind.SplitPath().Child(kind.Segment(target, i), "revision")
		switch state := readiness.OfRevision(revision); {
		case !read && kind.Exists(step.Live):
			p.plan.Unread = append(p.plan.Unread, RevisionID{r.ID, name})
		case state == readiness.Missing:
			p.plan.Diagnostics.Errorf("missing-revision", r.Source.Locate(at), r.Key,
				"%s names revision %s, which does not exist; name one that does, or leave revision out for the latest", at[0], name)
		case state == readiness.RevisionFailed:
			p.plan.Diagnostics.Errorf("missing-revision", r.Source.Locate(at), r.Key,
				"%s names revision %s, which never became ready; name one that did", at[0], name)
		}
	}
}
