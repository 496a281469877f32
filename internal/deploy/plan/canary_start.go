package plan

import (
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
)

// startCanary decides whether the new revision is a canary, and if so where the traffic waits meanwhile.
func (d *draft) startCanary() {
	aim, split := d.aimOfNewRevision()
	if aim == NoCanary {
		return
	}
	c := &Canary{Spec: d.spec(), Aim: aim}
	started := &record.Canary{
		State: record.Running, Stable: split.Largest(), Generation: d.live.GetGeneration() + 1,
		Follows: traffic.Newest(d.live), Template: record.TemplateDigest(d.want, d.scope), Tag: c.Tag, Split: split,
		Unchecked: c.CheckPath != "",
	}
	if d.standing != nil && split[d.standing.Stable] > 0 {
		started.Stable = d.standing.Stable
	}
	if aim != ToPromotion {
		c.Steps, started.State = nil, record.Held
	}
	if aim == BehindHold {
		d.step.warnf(`its traffic is held by hand, so the new revision is held at 0%%; "runcue promote %s" goes on`, d.Key)
	}
	d.step.Canary, d.now.Canary = c, started
}

// aimOfNewRevision also returns the split, by the names of revisions, that serves while the new one starts.
func (d *draft) aimOfNewRevision() (Aim, traffic.Split) {
	serving, latestShare := traffic.Serving(d.live).Split, traffic.Wanted(d.want).Split[traffic.Latest]
	c, aim := d.standing, ToPromotion
	switch {
	case d.Kind != kind.Service || len(serving) == 0:
		return NoCanary, nil
	case c == nil && (latestShare == 0 || !d.opts.NoTraffic && (d.Canary == nil || d.opts.SkipCanary)):
		return NoCanary, nil
	case c == nil && latestShare < 100, c != nil && c.Moved(d.live):
		aim = BehindHold // the split is someone else's
	case c == nil:
	case c.State == record.Held && !d.opts.SkipCanary, c.State == record.Failed && len(c.Split) > 1:
		aim = BehindHold
	default:
		serving = traffic.AllTo(c.Stable) // an earlier canary has not earned its share
	}
	if d.opts.NoTraffic {
		aim = ToHold
	}
	return aim, serving
}

// routeCanary gives the write that starts a canary its traffic: the split that serves, and the tag on the latest revision.
// It gives step.after the traffic that the step ends with.
func (d *draft) routeCanary() {
	if !d.step.Aim().Moves() {
		return
	}
	routing := traffic.Wanted(d.want)
	if d.standing != nil && d.standing.State != record.Failed {
		delete(routing.Tags, d.standing.Tag)
	}
	d.step.promoted, d.step.release = d.declaredRouting().Split, d.release
	if d.step.Canary.Promotes() {
		d.step.after = withRouting(d.step.after, traffic.Routing{Split: d.step.promoted, Tags: routing.Tags})
	}
	if d.step.NewRevision {
		routing.Split, routing.Tags[d.step.Canary.Tag] = d.now.Canary.Split, traffic.Latest
		d.want = withRouting(d.want, routing)
	}
	if !d.step.Canary.Promotes() {
		d.step.after = d.want
	}
}

func withRouting(spec kind.Root, r traffic.Routing) kind.Root {
	spec = proto.CloneOf(spec)
	traffic.SetTargets(spec, r.Targets())
	return spec
}

// warnOfNoTraffic covers what --no-traffic cannot hold.
func (d *draft) warnOfNoTraffic() {
	switch {
	case !d.opts.NoTraffic || d.step.Aim().Moves() || d.step.Pinned:
	case d.step.Run != nil:
		d.step.warnf("--no-traffic does not hold a job: it runs now")
	case d.step.NewRevision && d.Kind == kind.WorkerPool:
		d.step.warnf("--no-traffic does not hold a worker pool: its new revision goes live")
	case d.step.NewRevision && !traffic.Serves(d.live):
		d.step.warnf("--no-traffic does not hold a service's first revision: it goes live")
	}
}
