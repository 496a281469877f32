package plan

import (
	"cmp"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
)

const rolledBackByHand = "it was rolled back by hand"

// abandonCanary plans the rollback of a service that has a canary on record, to the split.
func (in *intent) abandonCanary(live kind.Root, split traffic.Split) (*Step, *refusal) {
	return reroute{intent: in, split: split}.abandon(live)
}

// abandon pins nothing: the record of the canary's failure is what keeps the traffic where it goes.
func (r reroute) abandon(live kind.Root) (*Step, *refusal) {
	if _, refused := claim(live, r.fleetName, r.opts.TakeOver); refused != nil {
		return nil, refused
	}
	c, step := record.CanaryOf(live), r.stay(live)
	step.replan = func(next kind.Root) (*Step, *refusal) {
		switch {
		case record.CanaryOf(next) != nil:
			return r.abandon(next)
		case canaryWentOn(live, next): // to its promotion
			return r.reroute(next, r.split)
		}
		return nil, refuse("changed", "its canary has ended")
	}
	inFull := r
	inFull.avoidsMask = true
	step.planRest, step.planWithoutMask = step.replan, inFull.abandon
	if c.State == record.Failed && !c.Moved(live) {
		step.warnf("its canary has failed, and %s serves: there is nothing to roll back; use --to to go further back",
			strings.Join(c.Split.Revisions(), " and "))
		return step, nil
	}
	routing, now := traffic.Wanted(live), record.Of(live)
	routing.Split = r.split
	if c.State != record.Failed {
		delete(routing.Tags, c.Tag)
	}
	c.State, c.Reason, c.Split = record.Failed, cmp.Or(c.Reason, rolledBackByHand), r.split
	now.Canary = c
	r.mendTags(routing.Tags, step)
	step.after = withRouting(r.Kind.New(), routing)
	step.Changes = describe(r.Kind, meaning.DiffTraffic(r.Kind, traffic.TargetsOf(live), traffic.TargetsOf(step.after)))
	step.Action, step.SpecMatches, step.marks = Update, false, now.Digested()
	step.Write = maskedUpdateOf(live, rerouted(step, now), r.opts.Version, "annotations", "traffic")
	if r.avoidsMask && kind.RevisionName(live) != "" {
		c.Split = nil // the second write records it
		r.writeInFull(step, now)
	}
	step.From, step.To = r.revisionsNamed(live, []string{c.Revision}), r.revisionsNamed(live, r.split.Revisions())
	step.warnf("the canary counts as failed, so its template is not tried again until it changes")
	return step, nil
}

// canaryWentOn reports whether a service had a canary at the first of two reads,
// and nothing but runcue's own moves of that canary has changed its traffic since.
func canaryWentOn(seen, live kind.Root) bool {
	was, is := record.CanaryOf(seen), record.CanaryOf(live)
	switch {
	case !Promotable(seen):
		return false
	case is != nil:
		return is.Template == was.Template && is.Stable == was.Stable && !is.Moved(live) && !is.Overtaken(live)
	}
	return kind.Exists(live) && record.Of(live).Canary == nil && !was.Overtaken(live)
}

// failCanary returns what becomes of a canary on record when a rollback chooses the split.
func (r reroute) failCanary(live kind.Root) *record.Canary {
	c := record.CanaryOf(live)
	if c == nil || r.pin == traffic.Latest || r.split[c.Revision] > 0 {
		return nil
	}
	c.State, c.Reason, c.Stable, c.Split = record.Failed, cmp.Or(c.Reason, rolledBackByHand), r.pin, r.split
	return c
}
