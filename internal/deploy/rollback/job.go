package rollback

import (
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A job has no revisions, so its rollback writes its earlier images back into its template.

func (s subject) restorePreviousImages(live kind.Root) (*plan.Step, error) {
	images := record.Of(live).Rollout.PreviousImages(rollout.LiveOf(live))
	if images == nil {
		return nil, refuse(`no earlier images of the job are on record; deploy one with "runcue apply --image %s=IMAGE"`, s.Key)
	}
	return s.restoreImages(live, images)
}

func (s subject) restoreImages(live kind.Root, images []rollout.Image) (*plan.Step, error) {
	stored, err := s.claim(live)
	if err != nil {
		return nil, err
	}
	step, seen := plan.IdleStep(s.Key, s.ID, live), rollout.LiveOf(live)
	step.Planners.Again = func(live kind.Root) (*plan.Step, error) { return s.restoreImages(live, images) }
	if step.Spec.Matches = rollout.SameImages(images, seen.Images); step.Spec.Matches {
		return step, nil
	}
	stored.Rollout, _, _ = rollout.Next(stored.Rollout, seen, rollout.Rollback{ToImages: images, Time: s.options.Now}) // it fits any state
	spec, scope := merge.LiveSpec(live, stored), snapshot.ScopeOf(s.Address, live)
	if !setImages(kind.WorkloadOf(spec), images) {
		return nil, refuse("its containers have changed since it had its earlier images; apply its earlier configuration")
	}
	step.Action, step.Changes = plan.Update, merge.Describe(s.Kind, meaning.Diff(live, spec, scope))
	step.Spec.After, step.Spec.Write = spec, merge.Replacement(live, spec, scope, s.options.Version)
	step.Warnf("only its images go back; %s", s.howToGoOn(stored.Rollout))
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
