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
