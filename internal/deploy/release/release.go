// Package release decides whether a resource's template may be deployed, how its new revision gets the traffic, and which release
// that belongs to. It turns the configuration and the flags into events for package rollout, and explains the outcome. It does no I/O.
package release

import (
	"maps"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// Options are the user's choices for one resource.
type Options struct {
	NoTraffic, SkipCanary, AllowRejected bool
	// Promotion is set for the promote command.
	Promotion *Promotion
}

// A Promotion says how far to take the revisions that are waiting for their traffic.
type Promotion struct {
	// Percent is the share of the traffic to move to at once. If it is nil, the revisions go through their remaining steps.
	Percent *int32
	// Named holds the keys that the user named explicitly. Other resources are promoted only if they are clearly waiting for a promotion.
	Named []string
}

// A Plan says how a revision gets its traffic, if that does not happen in the write that creates it.
type Plan struct {
	Action rollout.Action
	// Spec has only the Steps that are still to come, and a CheckPath only if the check is still to be made.
	// Its Tag is empty if the revision is not a canary, and simply gets its traffic once it has started.
	canary.Spec
	// Percent is the share that SetPercent asks for.
	Percent int32
	// Reason says why the resource is blocked or held, and what to do about it.
	Reason string
	// Sent is the split in the step's own write, and Promoted is the split after the promotion.
	Sent, Promoted traffic.Split
	// Release is the release of the apply. It is zero for a promotion, which has no release of its own.
	Release rollout.Release
}

// Moves reports whether traffic updates follow the step's write.
func (p Plan) Moves() bool { return p.Action.Moves() }

// Promotes reports whether those updates end with all the traffic on the revision.
func (p Plan) Promotes() bool {
	return p.Action == rollout.Progress || p.Action == rollout.SetPercent && p.Percent == 100
}

// AwaitsPromotion reports whether the old revision still serves after the step.
func (p Plan) AwaitsPromotion() bool { return p.Action != rollout.Done && !p.Promotes() }

// IsCanary reports whether the revision moves as a canary, under a tag.
func (p Plan) IsCanary() bool { return p.Moves() && p.Tag != "" }

// NeedsMetrics reports whether a step of the canary is still to be judged on metrics.
func (p Plan) NeedsMetrics() bool { return len(p.Steps) > 0 && p.ReadsMetrics() }

// IsStuck reports whether the resource is blocked or held, so that its dependants must not start.
func (p Plan) IsStuck() bool { return p.Action == rollout.Blocked || p.Action == rollout.Held }

// CompleteEvent returns the event that promotes the revision.
func (p Plan) CompleteEvent() rollout.Complete {
	return rollout.Complete{Declared: p.Promoted, Release: p.Release}
}

// AdvanceEvent returns the event that gives the revision a share below 100%.
func (p Plan) AdvanceEvent(percent int32) rollout.Advance {
	return rollout.Advance{Verify: p.VerifyEvent(), Percent: percent, Pause: p.Action == rollout.SetPercent, Release: p.Release}
}

// VerifyEvent returns the event that points the tag at the revision's name. If a check is configured, it also records it as passed.
func (p Plan) VerifyEvent() rollout.Verify {
	return rollout.Verify{Tag: p.Tag, CheckPassed: p.CheckPath != ""}
}

// FailEvent returns the event that takes the traffic back from the revision. The revision argument is nil if it could not be read.
func (p Plan) FailEvent(id addr.ID, live kind.Root, revision *runpb.Revision, reason string, now time.Time) rollout.Fail {
	e := rollout.Fail{Reason: reason, Time: now}
	if p.IsCanary() {
		t := rollout.TemplateOf(live, meaning.Scope{Project: id.Project, Region: id.Region})
		t.Images = rollout.ImagesOf(revision)
		e.Template = &t
	}
	return e
}

// CandidateIsIntact reports whether nobody has deployed or moved the traffic since the step's own write.
func (p Plan) CandidateIsIntact(live kind.Root) bool {
	state := record.Of(live).Rollout
	return state.Candidate != nil && !state.IsSuperseded(rollout.LiveOf(live)) && maps.Equal(p.Sent, traffic.Wanted(live).Split)
}

// Diverges reports whether next handles the traffic differently from p. next is the result of planning p again from the live resource.
func (p Plan) Diverges(next Plan, live kind.Root) bool {
	if next.Action == rollout.Done {
		return p.Moves() && record.Of(live).Rollout.Candidate != nil
	}
	bothPause := p.Action.Pauses() && next.Action.Pauses()
	return next.Action != p.Action && !bothPause
}
