package plan

import (
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// restorePreviousImages plans the rollback of a job. A job has no revisions, so its template gets its earlier images back.
func (v reverter) restorePreviousImages(live kind.Root) (*Step, *refusal) {
	images := record.Of(live).Rollout.PreviousImages(rollout.LiveOf(live))
	if images == nil {
		return nil, refuse("rollback", `no earlier images of the job are on record; deploy one with "runcue apply --image %s=IMAGE"`, v.Key)
	}
	return v.restoreImages(live, images)
}

func (v reverter) restoreImages(live kind.Root, images []rollout.Image) (*Step, *refusal) {
	seen := rollout.LiveOf(live)
	was, refused := claim(live, v.fleetName, v.opts.TakeOver)
	switch {
	case !kind.Exists(live):
		return nil, refuse("changed", "it was deleted")
	case refused != nil:
		return nil, refused
	}
	step := idleStep(v.Key, v.ID, live)
	step.replan = func(live kind.Root) (*Step, *refusal) { return v.restoreImages(live, images) }
	if step.SpecMatches = rollout.SameImages(images, seen.Images); step.SpecMatches {
		return step, nil
	}
	now := was
	now.Rollout, _, _ = rollout.Next(was.Rollout, seen, rollout.Rollback{ToImages: images, Time: v.opts.Now}) // a rollback fits any state
	step.after = remarked(live, now)
	if !setImages(kind.WorkloadOf(step.after), images) {
		return nil, refuse("rollback", "its containers have changed since it had its earlier images; apply its earlier configuration")
	}
	scope := scopeOf(v.Address, live)
	step.Action, step.Changes = Update, describe(v.Kind, meaning.Diff(live, step.after, scope))
	object := proto.CloneOf(step.after)
	makeSendable(object, scope)
	step.Write = updateOf(live, object, v.opts.Version)
	step.warnf("only its images go back; %s", v.howToGoOn(now.Rollout))
	return step, nil
}

// setImages gives each container its image, and reports whether the workload has exactly those containers.
func setImages(w kind.Workload, images []rollout.Image) bool {
	if len(images) != len(w.GetContainers()) {
		return false
	}
	for _, i := range images {
		c := kind.Container(w, i.Container)
		if len(images) == 1 {
			c = w.GetContainers()[0]
		}
		if c == nil {
			return false
		}
		c.Image = i.Reference
	}
	return true
}
