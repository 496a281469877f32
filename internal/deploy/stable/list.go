package stable

import (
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
	var l lister
	for _, config := range f.Resources {
		r := readResource(config.ID, read)
		r.key = config.Key
		resources[config.Key], l.all = r, append(l.all, r)
	}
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
	all   members
	diags diag.List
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

// migrationImages returns the images of a migration, and warns if they are not those of its latest run.
func (l *lister) migrationImages(key string, r resource) []rollout.Image {
	if len(r.record.Run.Skipped) > 0 {
		l.warnf(key, "a run that --skip-run left out is still due, so its image may be older than those of its dependants")
	}
	images := l.all.migrationImages(r)
	const reason = "it has run %s, which failed or was rolled back on %s, so "
	switch latest := r.images[0]; {
	case images == nil:
		l.warnf(key, reason+"it is left out", latest.Reference, l.all.abandonedBy(latest))
	case l.all.abandonedBy(latest) != "":
		l.warnf(key, reason+"its earlier image is listed", latest.Reference, l.all.abandonedBy(latest))
	}
	return images
}
