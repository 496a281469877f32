package migration

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

// HasSucceededWith reports whether each of the images was part of a successful run that is remembered.
func (s State) HasSucceededWith(images []rollout.Image, job *runpb.Job) bool {
	latest := s.Run
	latest.Succeeded = latest.Succeeded || latest.Execution != "" && latest.isLatestSuccessOf(job)
	runs := append([]Run{latest}, s.Earlier...)
	isUntested := func(i rollout.Image) bool {
		return !slices.ContainsFunc(runs, func(run Run) bool { return run.Succeeded && run.has(i) })
	}
	return len(images) > 0 && !slices.ContainsFunc(images, isUntested)
}
