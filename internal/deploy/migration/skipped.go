package migration

import (
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file tracks the runs that --skip-run left out. A skipped run stays due until it runs, or until its image is rolled back.

// keptSkips is the number of skipped runs that are remembered. A rollback can go back no further.
const keptSkips = 10

// RolledBack lists the images that rollbacks have rejected anywhere in the fleet.
type RolledBack []RolledBackImage

// A RolledBackImage is an image that a rollback has rejected on the resource with the key.
type RolledBackImage struct {
	Key string
	ID  rollout.ImageID
}

// Find returns the first of the images that was rolled back, and the key of the resource on which it was rolled back.
func (r RolledBack) Find(images []rollout.Image) (image, key string) {
	for _, i := range images {
		if j := slices.IndexFunc(r, func(rejected RolledBackImage) bool { return rejected.ID.Matches(i) }); j >= 0 {
			return i.Reference, r[j].Key
		}
	}
	return "", ""
}

// Skip returns the state with a new skipped run that has the images. Other containers keep their images from the previous skipped run.
func (s State) Skip(images []rollout.Image) State {
	if len(s.Skipped) > 0 {
		others := slices.DeleteFunc(slices.Clone(s.Skipped[0]), func(old rollout.Image) bool {
			return slices.ContainsFunc(images, func(i rollout.Image) bool { return i.Container == old.Container })
		})
		images = slices.Concat(images, others)
		if rollout.ImagesDigest(images) == rollout.ImagesDigest(s.Skipped[0]) {
			return s
		}
	}
	s.Skipped = append([][]rollout.Image{images}, s.Skipped[:min(len(s.Skipped), keptSkips-1)]...)
	return s
}

// SkippedImages returns the images of the newest skipped run that has not been rolled back.
// It also returns a warning for each newer skipped run that has been rolled back.
func (s State) SkippedImages(rolledBack RolledBack) (images []rollout.Image, warnings []string) {
	for _, run := range s.Skipped {
		image, key := rolledBack.Find(run)
		if key == "" {
			return run, warnings
		}
		warnings = append(warnings, fmt.Sprintf("its skipped run is dropped, since %s was rolled back from %s", key, image))
	}
	return nil, warnings
}

// WhyBlocked returns the reason why the migration must not run, or "" if it may run.
// A migration must not run for the first time with an image that has been rolled back.
func (s State) WhyBlocked(wanted, live []rollout.Image, rolledBack func() RolledBack) string {
	unused := slices.DeleteFunc(slices.Clone(wanted), func(i rollout.Image) bool {
		return s.HasRun(i) || Run{Images: rollout.IDsOf(live)}.has(i)
	})
	if len(unused) == 0 {
		return ""
	}
	image, key := rolledBack().Find(unused)
	if key == "" {
		return ""
	}
	return fmt.Sprintf("image %s was rolled back on %s, so it does not run here. Deploy a fix, revert it, or pass --allow-rejected %[2]s.",
		image, key)
}
