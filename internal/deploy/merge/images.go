package merge

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// ImagesToResolve returns, by container, the images whose tags must be resolved to digests before the resource is planned.
func ImagesToResolve(r *fleet.Resource, live kind.Root) map[string]string {
	if !r.PinImages {
		return nil
	}
	liveWorkload := kind.WorkloadOf(snapshot.Pair(r, live, record.Record{}).Spec)
	images := map[string]string{}
	for i, c := range kind.WorkloadOf(r.Written).GetContainers() {
		name := kind.Segment(c, i)
		keepsLiveImage := r.InheritsImage(name) && kind.Container(liveWorkload, name) != nil
		hasOnlyTag := c.GetImage() != "" && c.GetSourceCode() == nil && image.Parse(c.GetImage()).Digest == ""
		if hasOnlyTag && !keepsLiveImage {
			images[name] = c.GetImage()
		}
	}
	return images
}

// setImages applies the images from --image and from o.Images, even to containers whose image is unmanaged.
// Under pinImages, an image keeps its live reference as long as its digest is unchanged.
func (m *Result) setImages(r snapshot.Resource, o Options) {
	if len(r.Replaced)+len(o.Images) > 0 {
		m.Spec = proto.CloneOf(m.Spec) // it shares each unmanaged container with the live spec
	}
	wanted := kind.WorkloadOf(m.Spec)
	for _, i := range o.Images {
		if c := kind.Container(wanted, i.Container); c != nil && r.InheritsImage(i.Container) {
			c.Image = i.Reference
		}
	}
	for i, configured := range kind.WorkloadOf(r.Written).GetContainers() {
		name := kind.Segment(configured, i)
		c, live := kind.Container(wanted, name), kind.Container(kind.WorkloadOf(r.Spec), name).GetImage()
		if _, chosen := r.Replaced[name]; chosen && c != nil {
			c.Image = configured.GetImage()
		}
		if r.PinImages && c != nil && o.isSameImage(image.Parse(live), image.Parse(c.GetImage())) {
			c.Image = live
		}
	}
}

func (o Options) isSameImage(live, wanted image.Reference) bool {
	return live.SameDigest(wanted) || o.IgnoreDigests && wanted.Digest == "" && live.MayHaveTagOf(wanted)
}

// checkChosenImages returns an error if --image names a container that the spec lacks. That can happen if the containers are unmanaged.
func checkChosenImages(r *fleet.Resource, spec kind.Root) error {
	for _, name := range slices.Sorted(maps.Keys(r.Replaced)) {
		if kind.Container(kind.WorkloadOf(spec), name) == nil {
			return diag.Refuse("missing-container",
				"--image sets the container %s, which is unmanaged and not in the live %s; declare it under its live name", name, r.Kind.Noun)
		}
	}
	return nil
}

// managedImageWarnings warns of --image on a container whose image the configuration enforces.
func managedImageWarnings(r *fleet.Resource) []string {
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(r.Replaced)) {
		configured, chosen := r.Replaced[name], image.Parse(kind.Container(kind.WorkloadOf(r.Written), name).GetImage())
		if slices.Contains(r.Pinned, name) {
			chosen = chosen.WithoutDigest()
		}
		if !r.ImageIsUnmanaged(name) && configured != chosen.String() {
			warnings = append(warnings, fmt.Sprintf(
				"the next apply without --image undoes this, since the image is managed; list %s in unmanaged", r.Kind.ContainerPath(name, "image")))
		}
	}
	return warnings
}

// Images returns the images of the spec. Where Cloud Run has dropped the tag beside a digest, the configured tag is restored.
func (m Result) Images(r *fleet.Resource) []rollout.Image {
	images := rollout.ImagesOf(kind.WorkloadOf(m.Spec))
	for i, img := range images {
		configured := kind.Container(kind.WorkloadOf(r.Written), img.Container).GetImage()
		if image.Parse(configured).SameDigest(image.Parse(img.Reference)) {
			images[i].Reference = configured
		}
	}
	return images
}

// A KeptImage is an unmanaged image that stays as it is, although the configuration has another.
type KeptImage struct {
	Live, Configured string
	// WasDeployed is set if the history has the configured image. If it does not, the user may have just edited the configuration.
	WasDeployed bool
}

// KeptImage returns the spec's first such image, or nil.
func (m Result) KeptImage(r snapshot.Resource) *KeptImage {
	for i, c := range kind.WorkloadOf(r.Written).GetContainers() {
		name, configured := kind.Segment(c, i), c.GetImage()
		if configured == "" || !r.InheritsImage(name) {
			continue
		}
		isConfigured := func(i rollout.Image) bool {
			return i.Reference == configured || Options{IgnoreDigests: true}.isSameImage(image.Parse(i.Reference), image.Parse(configured))
		}
		if live := kind.Container(kind.WorkloadOf(m.Spec), name).GetImage(); live != "" && !isConfigured(rollout.Image{Reference: live}) {
			hasConfigured := func(e rollout.Entry) bool { return slices.ContainsFunc(e.Images, isConfigured) }
			return &KeptImage{Live: live, Configured: configured, WasDeployed: slices.ContainsFunc(r.Record.Rollout.History, hasConfigured)}
		}
	}
	return nil
}

// Template returns the template of the spec, in the form in which it is compared with rejections and earlier runs.
func (m Result) Template(r snapshot.Resource) rollout.Template {
	t := rollout.TemplateOf(m.Spec, r.Scope)
	t.Images = m.Images(r.Resource)
	return t
}
