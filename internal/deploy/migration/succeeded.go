package migration

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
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

// HasSucceeded reports whether any run that is remembered has succeeded.
func (s State) HasSucceeded() bool {
	return s.Succeeded || slices.ContainsFunc(s.Earlier, func(run Run) bool { return run.Succeeded })
}

// withSuccessByHand returns the state with the job's latest execution as its first successful run, if that has succeeded.
// Running a one-time job twice may do harm, so it does not matter who started the execution.
func (s State) withSuccessByHand(job *runpb.Job) State {
	run := Run{Number: s.Number + 1, Execution: addr.ShortName(job.GetLatestCreatedExecution().GetName()), Succeeded: true}
	if s.HasSucceeded() || !run.isLatestSuccessOf(job) {
		return s
	}
	return s.With(run)
}
