package plan

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/record"
)

// imagePath is the same for a worker pool.
var imagePath = kind.Service.ContainerPath(fieldpath.Any, "image")

// A fault is what a rollback shows about its cause: how the revisions that it
// left differ from the one that it went to.
type fault struct {
	// images holds the paths of the images in which they differ. If there are any, an image is to blame.
	images []fieldpath.Path
	// left holds each revision that was left, as a spec, with the other paths in which it differs.
	left []leftRevision
}

type leftRevision struct {
	spec     kind.Root
	suspects []string
	// added holds the containers that the other revision lacks. All in them is suspect.
	added fieldpath.Set
}

// faultOf compares the good revision with the bad ones. Containers go by their
// names in the spec. It knows nothing if one of the revisions is gone.
func faultOf(good string, bad []string, revisions map[string]*runpb.Revision, spec kind.Root, scope meaning.Scope) fault {
	var f fault
	k := kind.Of(spec)
	for _, name := range bad {
		if revisions[good] == nil || revisions[name] == nil {
			return fault{}
		}
		left := leftRevision{spec: meaning.SpecOfRevision(k, revisions[name])}
		meaning.Align(kind.WorkloadOf(left.spec), kind.WorkloadOf(spec))
		for _, x := range meaning.Diff(meaning.SpecOfRevision(k, revisions[good]), left.spec, scope) {
			if replacesImage(x) {
				f.images = append(f.images, x.Path)
				continue
			}
			left.suspects = append(left.suspects, x.Path.String())
			if imagePath.Matches(x.Path) && x.After.Present() {
				left.added = append(left.added, x.Path[:len(x.Path)-1])
			}
		}
		if len(left.suspects) > 0 {
			f.left = append(f.left, left)
		}
	}
	return f
}

func replacesImage(x meaning.Difference) bool {
	return imagePath.Matches(x.Path) && x.Before.Present() && x.After.Present()
}

// suspects returns the paths of which a change counts as a fix, besides the images.
func (f fault) suspects() []string {
	if len(f.images) > 0 {
		return nil
	}
	var paths []string
	for _, left := range f.left {
		paths = append(paths, left.suspects...)
	}
	return sortedSet(paths)
}

// mendedPaths returns the suspects in which want is unlike the revisions that
// were left. It returns none if want is still like one of them in all.
func (f fault) mendedPaths(want kind.Root, scope meaning.Scope) []string {
	if len(f.images) > 0 {
		return nil
	}
	var mended []string
	for _, left := range f.left {
		before := len(mended)
		for _, x := range meaning.Diff(left.spec, meaning.TemplateOf(want), scope) {
			// A revision names its image by digest, so that never looks the same.
			suspect := slices.Contains(left.suspects, x.Path.String()) || left.added.Covers(x.Path)
			if suspect && !replacesImage(x) {
				mended = append(mended, x.Path.String())
			}
		}
		if len(mended) == before {
			return nil
		}
	}
	return mended
}

// imagesDigest identifies a spec's images, whatever the containers' names and order.
func imagesDigest(spec kind.Root) string {
	var images []string
	for _, c := range kind.WorkloadOf(spec).GetContainers() {
		images = append(images, c.GetImage())
	}
	slices.Sort(images)
	return record.Digest(images)
}
