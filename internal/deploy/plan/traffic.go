package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file holds what a job lacks: the traffic that a service's revisions share, or the instances that a pool's do.

func (in *intent) trafficUnmanaged() bool { return in.Unmanaged.Overlaps(in.Kind.SplitPath()) }

func (in *intent) declaresTraffic() bool {
	return len(traffic.TargetsOf(in.Written)) > 0 && !in.trafficUnmanaged()
}

// enforcedSplit returns the split that the configuration declares, or that it has just stopped declaring. Otherwise it returns nil.
func (d *draft) enforcedSplit() traffic.Split {
	if d.Kind.HasRevisions() && (d.declaresTraffic() || d.was.Declares(d.Kind.SplitPath()) && !d.trafficUnmanaged()) {
		return d.declaredRouting().Split
	}
	return nil
}

// changesTraffic reports whether the configuration asks for other traffic than the resource has.
func (d *draft) changesTraffic() bool {
	return d.Kind.HasRevisions() && !d.routing().Equal(d.seen.Wanted)
}

// withTrafficDiff adds the difference in traffic that the step's own write makes.
func (d *draft) withTrafficDiff(diffs []meaning.Difference) []meaning.Difference {
	if !d.Kind.HasRevisions() {
		return diffs
	}
	return append(diffs, meaning.DiffTraffic(d.Kind, traffic.TargetsOf(d.have), traffic.TargetsOf(d.want))...)
}

// shown returns the differences that the plan shows. The first split of a new candidate is only a
// means to an end, so the plan shows the changes of tags alone, and describes the rollout separately.
func (d *draft) shown(diffs []meaning.Difference) []meaning.Difference {
	if !d.step.NewRevision || !d.step.Rollout.Moves() {
		return diffs
	}
	from, to := d.seen.Wanted, d.routing()
	to.Split = from.Split
	if !d.step.Rollout.IsCanary() {
		to = traffic.Wanted(d.step.after)
	}
	return append(without(diffs, fieldpath.Set{d.Kind.SplitPath()}), meaning.DiffTraffic(d.Kind, from.Targets(), to.Targets())...)
}

// declaredRouting gives all traffic to the latest revision, unless the configuration says otherwise.
func (in *intent) declaredRouting() traffic.Routing {
	if in.declaresTraffic() {
		return traffic.Wanted(in.Written)
	}
	return traffic.RoutingOf(nil)
}

// routing returns the routing that the resource would have without a rollout: the live one, with what the configuration enforces.
func (d *draft) routing() traffic.Routing {
	r := traffic.Wanted(d.have)
	if d.promotion != nil {
		return r
	}
	if !d.trafficUnmanaged() {
		maps.DeleteFunc(r.Tags, func(tag, _ string) bool { return slices.Contains(d.was.Tags, tag) })
		maps.Copy(r.Tags, d.declaredRouting().Tags)
	}
	switch split := d.enforcedSplit(); {
	case split != nil:
		r.Split = split
	case d.step.NewRevision && d.was.Rollout.Split != nil: // runcue's own pin ends with the new revision
		r.Split = traffic.AllTo(traffic.Latest)
	}
	return r
}

func (d *draft) warnOfTraffic() {
	r, state := traffic.Wanted(d.want), d.now.Rollout
	pinned := ownerships[d.Kind].split + " is pinned to " + strings.Join(r.Split.Revisions(), " and ")
	switch {
	case d.step.Rollout.Action != rollout.Done: // which has its own warnings
	case d.stableIsCurrent && state.RolledBack:
		d.step.warnf(`%s by a rollback, until the next new revision or "runcue rollback %s --release"`, pinned, d.Key)
	case d.stableIsCurrent && state.Split != nil:
		d.step.warnf("%s until the next new revision, since the last canary went back", pinned)
	case d.was.Rollout.Tag != "" && d.was.Rollout.Candidate == nil:
		d.step.warnf("its canary was promoted by hand, or replaced, so the tag %s is removed", d.was.Rollout.Tag)
	case !d.step.NewRevision || r.Split[traffic.Latest] > 0:
	case d.declaresTraffic():
		d.step.warnf("%s: the new revision will serve 0%%; give a share to a target without a revision to release it", pinned)
	default:
		d.step.warnf("%s, and is unmanaged: the new revision will serve 0%%", pinned)
	}
	if d.step.NewRevision && len(d.fromStable) > 0 {
		d.step.warnf("the unmanaged values come from %s, since the newest revision went back", d.was.Rollout.Stable)
	}
	for _, tag := range slices.Sorted(maps.Keys(r.Tags)) {
		if d.step.NewRevision && r.Tags[tag] == traffic.Latest && tag != state.Tag {
			d.step.warnf("tag %s follows the latest revision: it moves to the new revision", tag)
		}
	}
}

// warnOfNoTraffic covers what --no-traffic cannot hold.
func (d *draft) warnOfNoTraffic() {
	switch {
	case !d.opts.NoTraffic || d.step.Rollout.Action.Pauses():
	case d.step.Run != nil:
		d.step.warnf("--no-traffic does not hold a job: it runs now")
	case d.step.NewRevision && d.Kind == kind.WorkerPool:
		d.step.warnf("--no-traffic does not hold a worker pool: its new revision goes live")
	case d.step.NewRevision && !traffic.Serves(d.live):
		d.step.warnf("--no-traffic does not hold a service's first revision: it goes live")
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
