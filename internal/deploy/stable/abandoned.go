package stable

import (
	"slices"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

// members holds the live resources of one fleet.
type members []resource

// migrationImages returns the newest images that the migration has run and that the rest of the fleet has not abandoned, or nil.
// A promotion or a new region would run an abandoned image again, and a migration cannot be undone.
func (m members) migrationImages(migration resource) []rollout.Image {
	for _, images := range migration.goodJobImages() {
		if m.abandonedBy(images[0]) == "" {
			return images
		}
	}
	return nil
}

// abandonedBy returns the key of a resource on which the image failed or was rolled back. It returns "" if there is none,
// or if any resource still serves the image. Migrations do not count, since a rollback never touches them.
func (m members) abandonedBy(i rollout.Image) string {
	id, abandonedBy := i.ID(), ""
	for _, r := range m {
		if r.isMigration() {
			continue
		}
		if slices.ContainsFunc(r.images, id.Matches) {
			return ""
		}
		wasBad := func(e rollout.Entry) bool { return e.Outcome.IsBad() && slices.ContainsFunc(e.Images, id.Matches) }
		if abandonedBy == "" && slices.ContainsFunc(r.record.Rollout.History, wasBad) {
			abandonedBy = r.key
		}
	}
	return abandonedBy
}
