package plan

import (
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file plans --skip-run, and the migrations that --only leaves out.

const skipWarning = "its run is skipped and stays due, so the job is left as it is, and the resources that depend on it are deployed anyway"

// skipRun returns the step that replaces the planned step under --skip-run. The job's template stays as it is.
// An unmanaged image given with --image is not in the configuration, so the step saves it in the record for the next apply.
func (in *intent) skipRun(planned *Step) *Step {
	images := chosenUnmanagedImages(in.config)
	step := IdleStep(planned.Key, planned.ID, planned.Live)
	switch {
	case len(images) == 0 || planned.Action == Blocked:
	case planned.Action == Create:
		return in.createWithoutRun(planned)
	default:
		step = step.EditRecord(in.Version, func(r record.Record) record.Record {
			r.Run = new(migration.StateOf(r.Run, planned.Live).Skip(images))
			return r
		})
		step.Spec.Metadata, step.Notes = fmt.Sprint(images), []string{"the next apply runs it with " + images[0].Reference}
		if step.Spec.Matches {
			step.Action = None
		}
	}
	step.Spec.Goal, step.DependsOn = LeaveAlone, planned.DependsOn
	step.Warnf(skipWarning)
	return step
}

// createWithoutRun plans the creation of a job whose run is skipped. The job has no record yet
// in which to save an image, so it is created with the image in its template.
func (in *intent) createWithoutRun(planned *Step) *Step {
	planned.Run = nil
	planned.Planners.Again = func(live kind.Root) (*Step, error) {
		step, err := in.again(live)
		if err == nil {
			step.Run = nil
		}
		return step, err
	}
	planned.Warnf("its run is skipped and stays due, and the resources that depend on it are deployed anyway")
	return planned
}

// planSkippedRuns adds a step for each skipped migration that is not selected, if its record must keep an image.
func (p *planner) planSkippedRuns() {
	for _, key := range p.SkipRun {
		if r := p.Fleet.Resource(key); p.intents[key] == nil && len(chosenUnmanagedImages(r)) > 0 && p.runIsDue(r) {
			p.planResources(p.newIntent(r))
		}
	}
}

// runIsDue reports whether a resource that is not selected is a migration that needs to run.
func (p *planner) runIsDue(r *fleet.Resource) bool {
	if r.RunOn == "" {
		return false
	}
	in := p.newIntent(r)
	review := in.review(snapshot.Pair(r, p.Live.Get(r.ID), in.asRead), &snapshot.Reader{Snapshot: p.Live})
	t, _ := in.mergeSpec(review) // a mistake in --image is reported when the job is selected
	return in.decideRun(review.Resource, t).Due != nil
}

func chosenUnmanagedImages(r *fleet.Resource) []rollout.Image {
	return slices.DeleteFunc(rollout.ImagesOf(kind.WorkloadOf(r.Written)), func(i rollout.Image) bool {
		return !r.ImageIsUnmanaged(i.Container) || r.InheritsImage(i.Container)
	})
}

// HasSkippedRun reports whether a job's record holds a skipped run. Planning it then needs the records of the whole fleet.
func HasSkippedRun(live kind.Root) bool {
	return kind.Of(live) == kind.Job && len(record.Of(live).Runs().Skipped) > 0
}

// rolledBackImages returns the images that rollbacks have rejected, except on the resources that --allow-rejected names.
func rolledBackImages(in Input) migration.RolledBack {
	var images migration.RolledBack
	for _, r := range in.Fleet.Resources {
		for _, rejection := range record.Of(in.Live.Get(r.ID)).Rollout.Rejected {
			if rejection.Cause != rollout.ByRollback || slices.Contains(in.AllowRejected, r.Key) {
				continue
			}
			for _, id := range rejection.Images {
				images = append(images, migration.RolledBackImage{Key: r.Key, ID: id})
			}
		}
	}
	return images
}
