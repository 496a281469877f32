package plan

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file keeps a run that --skip-run has left out due, and drops it if its image is rolled back.

const skipWarning = "its run is skipped and stays due, so the job is left as it is, and what depends on it goes on without"

// skipRun returns the step that --skip-run puts in the place of the planned one. The job's template stays as it is.
// The configuration cannot remember an unmanaged image that --image has given, so the record does.
func (in *intent) skipRun(planned *Step) *Step {
	images := in.chosenUnmanagedImages()
	step := idleStep(planned.Key, planned.ID, planned.Live)
	switch {
	case len(images) == 0 || planned.Action == Blocked:
	case planned.Action == Create:
		return in.createWithoutRun(planned)
	default:
		step = step.amend(in.opts.Version, func(r record.Record) record.Record {
			runs := *cmp.Or(r.Run, &migration.State{Run: migration.Run{Number: planned.Live.GetGeneration()}})
			isReplaced := func(old rollout.Image) bool { _, chosen := in.Replaced[old.Container]; return chosen }
			runs.Skipped = append(slices.DeleteFunc(slices.Clone(runs.Skipped), isReplaced), images...)
			r.Run = &runs
			return r
		})
		step.marks = fmt.Sprint(images)
		step.Notes = append(step.Notes, "the next apply runs it with "+images[0].Reference)
		if step.SpecMatches {
			step.Action = None
		}
	}
	step.goal, step.DependsOn = leaveAlone, planned.DependsOn
	step.warnf(skipWarning)
	return step
}

// planSkippedRuns gives a step to each job that is not selected, if its record must keep the image of a skipped run.
func (p *planner) planSkippedRuns() {
	for _, key := range p.SkipRun {
		r := p.Fleet.Resource(key)
		if in := p.intent(r); p.intents[key] == nil && len(in.chosenUnmanagedImages()) > 0 && p.runIsDue(r) {
			p.intents[key] = in
			p.planResource(key)
		}
	}
}

// createWithoutRun plans a job that does not exist yet, and so has no record to keep an image in. Its template keeps it.
func (in *intent) createWithoutRun(planned *Step) *Step {
	planned.Run = nil
	planned.replan = func(live kind.Root) (*Step, *refusal) {
		step, refused := in.plan(live)
		if refused == nil {
			step.Run = nil
		}
		return step, refused
	}
	planned.warnf("its run is skipped and stays due, and what depends on it goes on without")
	return planned
}

// chosenUnmanagedImages returns the unmanaged images that --image has set.
func (in *intent) chosenUnmanagedImages() []rollout.Image {
	return slices.DeleteFunc(rollout.ImagesOf(kind.WorkloadOf(in.Written)), func(i rollout.Image) bool {
		_, chosen := in.Replaced[i.Container]
		return !chosen || !imageUnmanaged(in.Resource, i.Container)
	})
}

// HasSkippedRun reports whether a job's record holds a skipped run. Planning it then takes the records of the whole fleet.
func HasSkippedRun(live kind.Root) bool {
	return kind.Of(live) == kind.Job && len(record.Of(live).Runs().Skipped) > 0
}

// takeSkippedImages gives a migration the images of its skipped run, unless one of them has been rolled back since.
func (d *draft) takeSkippedImages() {
	skipped := d.was.Runs().Skipped
	if d.RunOn != fleet.OnChange || len(skipped) == 0 {
		return
	}
	for _, i := range skipped {
		if key := d.whoRolledBack(i); key != "" {
			d.step.warnf("its skipped run is dropped, since %s was rolled back from %s", key, i.Reference)
			return
		}
	}
	d.want = proto.CloneOf(d.want) // it shares an unmanaged container with have
	for _, i := range skipped {
		if c := kind.Container(kind.WorkloadOf(d.want), i.Container); c != nil && d.isInherited(i) {
			c.Image = i.Reference
			d.skippedImages = append(d.skippedImages, i)
		}
	}
}

// blockMigrationOfRejectedImage keeps a migration from running for the first time with an image that has been rolled back.
func (d *draft) blockMigrationOfRejectedImage() {
	if d.RunOn != fleet.OnChange || slices.Contains(d.opts.AllowRejected, d.Key) {
		return
	}
	for _, i := range d.wantedImages() {
		isLive := slices.ContainsFunc(d.seen.Images, func(live rollout.Image) bool { return live.ID().Matches(i) })
		if isLive || d.was.Runs().HasRun(i) {
			continue
		}
		if key := d.whoRolledBack(i); key != "" {
			d.blockedBy = fmt.Sprintf("image %s was rolled back on %s, so it does not run here. "+
				"Deploy a fix, revert it, or pass --allow-rejected %[2]s.", i.Reference, key)
		}
	}
}

// whoRolledBack returns the key of a resource on which a rollback has rejected the image, or "".
func (d *draft) whoRolledBack(i rollout.Image) string {
	for _, rejected := range d.rolledBackImages() {
		if rejected.id.Matches(i) {
			return rejected.key
		}
	}
	return ""
}

// A rejectedImage is an image that a rollback has rejected on the resource with the key.
type rejectedImage struct {
	key string
	id  rollout.ImageID
}

// rolledBackImages returns what rollbacks have rejected on the resources that were read, unless --allow-rejected names them.
func rolledBackImages(in Input) []rejectedImage {
	var images []rejectedImage
	for _, r := range in.Fleet.Resources {
		if slices.Contains(in.AllowRejected, r.Key) {
			continue
		}
		for _, rejection := range record.Of(in.Live.Get(r.ID)).Rollout.Rejected {
			for _, id := range rejection.Images {
				if rejection.Cause == rollout.ByRollback {
					images = append(images, rejectedImage{r.Key, id})
				}
			}
		}
	}
	return images
}
