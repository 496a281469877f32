// Package migration decides when a job with runOn must run. It does no I/O.
//
// A migration runs once for each new template, and only forwards: going back to an image that has run before does not run it again.
// A job with runOn: "create" follows the same rules until its first success, and then never runs again.
package migration

import (
	"slices"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

// keptRuns is the number of runs before the latest that are remembered.
const keptRuns = 40

// A Run is one execution that runcue started.
type Run struct {
	// Number counts the runs, so that each gets a new token. It starts from the job's
	// generation, which is above the number of any run whose record has been lost.
	Number    int64  `json:"number"`
	Execution string `json:"execution,omitempty"`
	Succeeded bool   `json:"succeeded,omitempty"`
	// Template is a digest of the whole template as it was written.
	// Images and Settings identify the same template, however its images are written.
	Template string            `json:"template,omitempty"`
	Images   []rollout.ImageID `json:"images,omitempty"`
	Settings string            `json:"settings,omitempty"`
}

// A State is what the record of a job with runOn holds.
type State struct {
	// Run is the latest run. Before the first one, it has only a number.
	Run
	// Once is set for runOn: "create".
	Once bool `json:"once,omitempty"`
	// Earlier holds the runs before that, newest first.
	Earlier []Run `json:"earlier,omitempty"`
	// Skipped holds, for each run that --skip-run left out, the unmanaged images that --image gave it. The newest is first.
	Skipped [][]rollout.Image `json:"skipped,omitempty"`
}

// A Relation says how a template relates to those that have run.
type Relation int

// The relations.
const (
	// New means that the template must run.
	New Relation = iota
	// Latest means that the latest run had this template, so its result decides.
	Latest
	// Reverted means that the template goes back to an image that ran before the latest run. It must not run.
	Reverted
)

// Compare says how the template relates to those that have run.
func (s State) Compare(t rollout.Template) Relation {
	settings := t.SettingsDigest()
	if s.Template == t.Digest || s.Settings == settings && rollout.MatchAll(s.Images, t.Images) {
		return Latest
	}
	// A failed run counts as done once the database schema has moved past it, that is, once a later run with new images has succeeded.
	movedPast := s.Succeeded && isFirstOfItsImages(s.Run, s.Earlier)
	for i, run := range s.Earlier {
		isRepeat := run.Template == t.Digest || settings == run.Settings && rollout.MatchAll(run.Images, t.Images)
		isRevert := settings == s.Settings && s.revertsImagesTo(run, t.Images)
		if (isRepeat || isRevert) && (run.Succeeded || movedPast) {
			return Reverted
		}
		movedPast = movedPast || run.Succeeded && isFirstOfItsImages(run, s.Earlier[i+1:])
	}
	return New
}

// revertsImagesTo reports whether the images differ from those of the latest run only by going back to those of the earlier run.
// It is enough that one container goes back, while the others keep their latest images.
func (s State) revertsImagesTo(earlier Run, images []rollout.Image) bool {
	if len(images) == 0 || len(earlier.Images) == 0 || len(s.Images) == 0 {
		return false
	}
	isNew := func(i rollout.Image) bool { return !earlier.has(i) && !s.has(i) }
	goesBack := func(i rollout.Image) bool { return earlier.has(i) && !s.has(i) }
	return rollout.MatchAll(earlier.Images, images) || slices.ContainsFunc(images, goesBack) && !slices.ContainsFunc(images, isNew)
}

func (r Run) has(image rollout.Image) bool {
	return slices.ContainsFunc(r.Images, func(id rollout.ImageID) bool { return id.Matches(image) })
}

// isFirstOfItsImages reports whether none of the older runs succeeded with the images of the run.
func isFirstOfItsImages(run Run, olderRuns []Run) bool {
	same := func(a, b rollout.ImageID) bool { return a.Tag == b.Tag && slices.Equal(a.Digests, b.Digests) }
	return !slices.ContainsFunc(olderRuns, func(older Run) bool {
		return older.Succeeded && slices.EqualFunc(older.Images, run.Images, same)
	})
}

// HasRun reports whether any run that is remembered had the image.
func (s State) HasRun(image rollout.Image) bool {
	return s.has(image) || slices.ContainsFunc(s.Earlier, func(run Run) bool { return run.has(image) })
}

// WithDigests returns the state with digests added to the images that ran under a tag alone. Each gets the digest
// that the same tag has in images. So once pinImages is turned on, a tag that later moves counts as a new image.
func (s State) WithDigests(images []rollout.Image) State {
	learn := func(run Run) Run {
		run.Images = slices.Clone(run.Images)
		for i, id := range run.Images {
			if j := slices.IndexFunc(images, id.Matches); j >= 0 && len(id.Digests) == 0 {
				run.Images[i] = images[j].ID()
			}
		}
		return run
	}
	s.Run, s.Earlier = learn(s.Run), slices.Clone(s.Earlier)
	for i, run := range s.Earlier {
		s.Earlier[i] = learn(run)
	}
	return s
}

// NextRun returns the run of the template that follows the latest one. It has no execution yet.
func (s State) NextRun(t rollout.Template) Run {
	return Run{Number: s.Number + 1, Template: t.Digest, Images: rollout.IDsOf(t.Images), Settings: t.SettingsDigest()}
}

// With returns the state that includes the run. If the run is already known, only its success is added.
func (s State) With(run Run) State {
	s.Earlier = slices.Clone(s.Earlier)
	switch i := slices.IndexFunc(s.Earlier, func(r Run) bool { return r.Number == run.Number }); {
	case run.Number > s.Number:
		if previous := s.Run; previous.Template != "" && previous.Template != run.Template { // a retry adds nothing
			previous.Execution = ""
			s.Earlier = slices.Insert(s.Earlier, 0, previous)
		}
		s.Run, s.Earlier = run, s.Earlier[:min(len(s.Earlier), keptRuns)]
	case run.Execution == s.Execution:
		s.Succeeded = s.Succeeded || run.Succeeded
	case i >= 0:
		s.Earlier[i].Succeeded = s.Earlier[i].Succeeded || run.Succeeded
	}
	return s
}

// HasOnlyFailedWith reports whether an earlier run had these images, and no remembered run has succeeded with them.
func (s State) HasOnlyFailedWith(images []rollout.Image) bool {
	hadImages := func(run Run) bool { return rollout.MatchAll(run.Images, images) }
	succeeded := func(run Run) bool { return run.Succeeded && hadImages(run) }
	return slices.ContainsFunc(s.Earlier, hadImages) && !slices.ContainsFunc(s.Earlier, succeeded) && !succeeded(s.Run)
}
