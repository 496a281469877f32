package plan

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A Promotion says how far to take the revisions that are waiting for their traffic.
type Promotion struct {
	// Percent is a share to move to at once. If it is nil, they go through their remaining steps.
	Percent *int32
	// Named holds the keys that the user has written out. Any other is passed over unless it is plainly waiting for a promotion.
	Named []string
}

// Promotable reports whether promote can move a live resource, if the user names it.
func Promotable(live kind.Root) bool {
	state := record.Of(live).Rollout
	return state.Candidate != nil || state.IsDisplaced(rollout.LiveOf(live))
}

// whyNotPromote says why the newest revision of a resource is not promoted unless the user names it. It returns
// "" if that revision serves, or is plainly waiting. It also reports whether naming the resource would help.
func whyNotPromote(live kind.Root) (why string, canBeNamed bool) {
	state, seen := record.Of(live).Rollout, rollout.LiveOf(live)
	rejection, rejected := state.RejectionOf(seen.Newest)
	switch {
	case state.IsWithdrawn():
		return "it went back when a canary on its cycle failed", true
	case state.Candidate != nil && state.Candidate.InheritedImage != "":
		return "its new revision has the image " + state.Candidate.InheritedImage + ", which may have been rolled back", true
	case state.Candidate != nil:
	case state.IsDisplaced(seen):
		return "another tool has moved the traffic away from " + seen.Newest, true
	case rejected && rejection.Cause == rollout.ByCanary:
		return "its canary has failed (" + rejection.Reason + ")", false
	case rejected:
		return seen.Newest + " was rolled back", false
	}
	return "", true
}

// MakePromotion plans the rest of the selected services' canaries, and what has waited for those: wider access and schedules.
func MakePromotion(in Input, promotion Promotion) *Plan {
	groups := in.Graph.Groups()
	p := newPlanner(in, groups)
	p.plan.Locations = PruneLocations(in.Fleet, nil)
	var promoted []string
	leftOut := map[string]string{}
	for _, key := range in.Selected {
		r := in.Fleet.Resource(key)
		live, named := in.Live.Get(r.ID), slices.Contains(promotion.Named, key)
		switch why, canBeNamed := whyNotPromote(live); {
		case named && !canBeNamed:
			p.plan.refuse(r, refuse("promote", `%s; apply a fix, or try it again with "runcue apply --allow-rejected %s"`, why, key))
		case Promotable(live) && (named || why == ""):
			promoted = append(promoted, key)
			p.planPromotion(r, &promotion)
		case named:
			p.plan.Diagnostics.Warnf("promote", r.Source.Locate(nil), key, "it is not held, so there is nothing to promote")
		case why != "":
			leftOut[key] = why
		}
	}
	needed := in.Graph.Closure(promoted)
	for _, key := range slices.Sorted(maps.Keys(leftOut)) {
		if r := in.Fleet.Resource(key); slices.Contains(needed, key) {
			p.steps[key] = blockedPromotion(r, in.Live.Get(r.ID), leftOut[key])
		} else if Promotable(in.Live.Get(r.ID)) {
			p.plan.Left = append(p.plan.Left, key+" is left out unless you name it, since "+leftOut[key])
		}
	}
	p.holdGrants(nil)
	p.order(groups)
	return p.plan
}

func (p *planner) planPromotion(r *fleet.Resource, promotion *Promotion) {
	if r.CanaryUncompiled && promotion.Percent == nil {
		p.plan.refuse(r, refuse("promote", "its canary has a mistake, so its steps are not known; fix that, or pass --percent"))
		return
	}
	in := p.intent(r)
	in.promotion = promotion
	// Who may call depends on other resources too.
	in.uncertain = slices.Contains(p.Fleet.Uncompiled, r.Key) || len(p.Fleet.Uncompiled) > 0 && AdmitsCallers(r, p.Live.Get(r.ID))
	p.intents[r.Key] = in
	p.planResource(r.Key)
}

// blockedPromotion returns the step of a resource that is not promoted. It writes nothing,
// and fails, so that what was paused along with it is not promoted without it.
func blockedPromotion(r *fleet.Resource, live kind.Root, why string) *Step {
	reason := why + ", so what depends on it is not promoted; apply a fix, or name the services to promote"
	step := idleStep(r.Key, r.ID, live)
	step.Action, step.Rollout = Blocked, Rollout{Action: rollout.Blocked, Reason: reason}
	step.replan = func(kind.Root) (*Step, *refusal) { return step, nil }
	step.warnf("%s", reason)
	return step
}

// withholdAllButGates keeps a promotion from applying what has changed in the configuration since the canary began.
func (d *draft) withholdAllButGates() {
	var paths []fieldpath.Path
	for _, f := range kind.Fields(d.Kind.Descriptor()) {
		if path := (fieldpath.Path{f.JSONName()}); !access.GatePaths().Covers(path) {
			paths = append(paths, path)
		}
	}
	d.withhold(paths...)
	d.now.PreventDelete, d.step.Warnings = d.was.PreventDelete, nil
}

// promoteTrafficAlone plans the promotion of a service whose configuration does not compile.
func (d *draft) promoteTrafficAlone() {
	d.want, d.now = proto.CloneOf(d.have), d.was
	d.planRollout(false)
	d.finishRollout()
	d.step.sent = d.seen.Wanted.Split
	if d.step.SpecMatches = !d.now.Outdates(d.was); !d.step.SpecMatches {
		d.step.Write = recordUpdateOf(d.ID, d.live, d.now, d.opts.Version)
	}
	if d.step.Rollout.Moves() {
		d.step.Action = Update
		d.step.warnf("the configuration has a mistake, so access and schedules stay as they are until the next apply")
	}
}
