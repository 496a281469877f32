package plan

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
)

// ImagesToPin returns, by path segment, the images of a resource whose tags must be resolved before it is planned.
func ImagesToPin(r *fleet.Resource, live kind.Root) map[string]string {
	if !r.PinImages {
		return nil
	}
	have := meaning.Spec(live)
	meaning.Align(kind.WorkloadOf(have), kind.WorkloadOf(r.Written))
	images := map[string]string{}
	for i, c := range kind.WorkloadOf(r.Written).GetContainers() {
		segment := kind.Segment(c, i)
		_, chosen := r.Replaced[segment]
		kept := !chosen && imageUnmanaged(r, segment) && kind.Container(kind.WorkloadOf(have), segment) != nil
		if !kept && c.GetImage() != "" && c.GetSourceCode() == nil && image.Parse(c.GetImage()).Digest == "" {
			images[segment] = c.GetImage()
		}
	}
	return images
}

func imageUnmanaged(r *fleet.Resource, segment string) bool {
	return r.Unmanaged.Covers(r.Kind.ContainerPath(segment, "image"))
}

// mergeImages lets --image outrank unmanaged, and leaves a pinned image as it is spelt while its bytes stay the same.
func (d *draft) mergeImages() {
	if len(d.Replaced) > 0 {
		d.want = proto.CloneOf(d.want) // it shares an unmanaged container with have
	}
	want, have := kind.WorkloadOf(d.want), kind.WorkloadOf(d.have)
	for i, written := range kind.WorkloadOf(d.Written).GetContainers() {
		segment := kind.Segment(written, i)
		c, live := kind.Container(want, segment), kind.Container(have, segment).GetImage()
		if _, chosen := d.Replaced[segment]; chosen && c != nil {
			c.Image = written.GetImage()
		}
		if d.PinImages && c != nil && d.isSameImage(image.Parse(live), image.Parse(c.GetImage())) {
			c.Image = live
		}
	}
}

// checkChosenImages refuses --image for a container that the unmanaged live ones do not include.
func (d *draft) checkChosenImages() *refusal {
	want := kind.WorkloadOf(d.want)
	for _, segment := range slices.Sorted(maps.Keys(d.Replaced)) {
		if kind.Container(want, segment) == nil {
			return refuse("missing-container",
				"--image sets the container %s, which is unmanaged and not in the live %s; declare it under its live name", segment, d.Kind.Noun)
		}
	}
	return nil
}

// isChosenImage reports whether --image has set the value at the path.
func (d *draft) isChosenImage(path fieldpath.Path) bool {
	for segment := range d.Replaced {
		if d.Kind.ContainerPath(segment, "image").Matches(path) {
			return true
		}
	}
	return false
}

func (d *draft) isSameImage(live, wanted image.Reference) bool {
	return live.SameBytes(wanted) || d.opts.IgnoreDigests && wanted.Digest == "" && live.MayHaveTagOf(wanted)
}

// warnOfManagedImages covers --image on a container whose image the configuration enforces.
func (d *draft) warnOfManagedImages() {
	for _, segment := range slices.Sorted(maps.Keys(d.Replaced)) {
		configured, chosen := d.Replaced[segment], image.Parse(kind.Container(kind.WorkloadOf(d.Written), segment).GetImage())
		if slices.Contains(d.Pinned, segment) {
			chosen = chosen.WithoutDigest()
		}
		if !imageUnmanaged(d.Resource, segment) && configured != chosen.String() {
			d.step.warnf("the next apply without --image undoes this, since the image is managed; list %s in unmanaged",
				d.Kind.ContainerPath(segment, "image"))
		}
	}
}

// An imageChange is how a container's image differs from the live one.
type imageChange int

const (
	sameTag  imageChange = iota // pinning is at most turned on or off
	movedTag                    // a pinned tag has other bytes
	otherImage
)

func (d *draft) imageChange(segment string) imageChange {
	live := image.Parse(kind.Container(kind.WorkloadOf(d.have), segment).GetImage())
	wanted := image.Parse(kind.Container(kind.WorkloadOf(d.want), segment).GetImage())
	switch pinned := slices.Contains(d.Pinned, segment); {
	case live == wanted:
		return sameTag
	case !live.MayHaveTagOf(wanted):
		return otherImage
	case pinned && live.Digest != "":
		return movedTag
	case pinned || wanted.Digest == "" && live.Tag == wanted.Tag:
		return sameTag
	}
	return otherImage
}

// imagesFixRollback reports whether the wanted images are not those that a rollback has left. While the pin
// holds, one must be among the step's own changes. A moved tag counts only in a container that was at fault.
func (d *draft) imagesFixRollback(state pinState) bool {
	// A server may drop the tag beside a digest. Then only the record shows that pinning has just been turned off.
	wanted := imagesDigest(d.want)
	if d.was.RolledBack(wanted) || d.was.RolledBack(d.pinnedAs(image.Reference.WithoutTag)) || wanted == d.was.Unpinned && state == pinned {
		return false
	}
	asLive := proto.CloneOf(d.want) // spelt as the images may have been when they were rolled back
	replaces := false
	for i, c := range kind.WorkloadOf(d.want).GetContainers() {
		segment := kind.Segment(c, i)
		live := kind.Container(kind.WorkloadOf(d.have), segment).GetImage()
		switch change := d.imageChange(segment); {
		case change == movedTag && fieldpath.Set(d.fault.images).Covers(d.Kind.ContainerPath(segment, "image")):
			return true
		case change == otherImage:
			replaces = replaces || live != "" && c.GetImage() != ""
		default:
			kind.WorkloadOf(asLive).GetContainers()[i].Image = live
		}
	}
	rolledBack := d.was.RolledBack(imagesDigest(asLive)) || d.was.RolledBack(d.pinnedAs(image.Reference.WithoutDigest))
	return !rolledBack && (replaces || state != pinned)
}

// pinnedAs returns the digest of the wanted images, with each pinned one spelt another way.
func (d *draft) pinnedAs(rewrite func(image.Reference) image.Reference) string {
	spec := proto.CloneOf(d.want)
	for _, segment := range d.Pinned {
		if c := kind.Container(kind.WorkloadOf(spec), segment); c != nil {
			c.Image = rewrite(image.Parse(kind.Container(kind.WorkloadOf(d.Written), segment).GetImage())).String()
		}
	}
	return imagesDigest(spec)
}

// unpinnedMark returns what the record keeps of the tags that were pinned, or "" if none was.
func (d *draft) unpinnedMark() string {
	if len(d.Pinned) == 0 {
		return ""
	}
	return d.pinnedAs(image.Reference.WithoutDigest)
}
