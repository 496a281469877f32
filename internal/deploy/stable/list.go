package stable

import (
	"slices"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

const ruleStableImage = "stable-image"

// List returns the stable image of each container of the selected resources, sorted by key, with the main container first.
// It warns of each resource that has none.
func List(f *fleet.Fleet, selected []string, read *snapshot.Reader) ([]fleet.ImageChoice, diag.List) {
	resources := map[string]resource{}
	for _, config := range f.Resources {
		resources[config.Key] = readResource(config.ID, read)
	}
	l := lister{fleet: f, resources: resources}
	var choices []fleet.ImageChoice
	for _, key := range selected {
		for _, i := range named(l.imagesOf(key, resources[key]), f.Resource(key)) {
			if image.IsValid(i.Reference) { // a container that is built from source may have no image
				choices = append(choices, fleet.ImageChoice{Where: key + "/" + i.Container, Image: i.Reference})
			}
		}
	}
	return choices, l.diags
}

type lister struct {
	fleet     *fleet.Fleet
	resources map[string]resource
	diags     diag.List
}

// abandonedBy returns the key of a resource on which the image failed or was rolled back. It returns "" if there is none,
// or if any resource still serves the image. Migrations do not count, since a rollback never touches them.
func (l *lister) abandonedBy(i rollout.Image) string {
	id, abandonedBy := i.ID(), ""
	for _, config := range l.fleet.Resources {
		r := l.resources[config.Key]
		if r.isMigration() {
			continue
		}
		if slices.ContainsFunc(r.images, id.Matches) {
			return ""
		}
		wasBad := func(e rollout.Entry) bool { return e.Outcome.IsBad() && slices.ContainsFunc(e.Images, id.Matches) }
		if abandonedBy == "" && slices.ContainsFunc(r.record.Rollout.History, wasBad) {
			abandonedBy = config.Key
		}
	}
	return abandonedBy
}

func (l *lister) warnf(key, format string, args ...any) {
	l.diags.Warnf(ruleStableImage, diag.Pos{}, key, format, args...)
}

func (l *lister) imagesOf(key string, r resource) []rollout.Image {
	switch {
	case !kind.Exists(r.live):
		l.warnf(key, "it is not deployed, so it is left out")
	case len(r.images) == 0 && record.IsNewer(r.live):
		l.diags.Errorf("newer-record", diag.Pos{}, key, "a newer runcue wrote this %s; upgrade runcue", r.id.Kind.Noun)
	case len(r.images) == 0 && r.isMigration():
		l.warnf(key, "it has not run successfully, so it is left out")
	case len(r.images) == 0:
		l.warnf(key, "it has no stable image, so it is left out")
	case r.isMigration():
		return l.migrationImages(key, r)
	}
	return r.images
}

// migrationImages skips the images that the rest of the fleet has abandoned. A promotion would run them in the next stage,
// where that cannot be undone.
func (l *lister) migrationImages(key string, r resource) []rollout.Image {
	if len(r.record.Run.Skipped) > 0 {
		l.warnf(key, "a run that --skip-run left out is still due, so its image may be older than those of its dependants")
	}
	good := r.goodJobImages()
	i := slices.IndexFunc(good, func(images []rollout.Image) bool { return l.abandonedBy(images[0]) == "" })
	const reason = "it has run %s, which failed or was rolled back on %s, so "
	switch latest := r.images[0]; {
	case i < 0:
		l.warnf(key, reason+"it is left out", latest.Reference, l.abandonedBy(latest))
		return nil
	case i > 0:
		l.warnf(key, reason+"its earlier image is listed", latest.Reference, l.abandonedBy(latest))
	}
	return good[i]
}
