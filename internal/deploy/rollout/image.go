package rollout

import (
	"cmp"
	"slices"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// An Image is the image of one container.
type Image struct {
	// Container is the container's name, or its index if it has none.
	Container string `json:"container"`
	Reference string `json:"image"`
	// Digests holds the digests that the reference resolves to, according to a registry or a revision. A multi-platform
	// image has two: the digest of its index, and the digest of its linux/amd64 image. A revision shows the second.
	Digests []string `json:"-"`
}

// ImagesOf returns the images of a template or a revision, with the main container's first.
func ImagesOf(w kind.Workload) []Image {
	var images []Image
	main := kind.Main(w)
	for i, c := range w.GetContainers() {
		at := len(images)
		if c == main {
			at = 0
		}
		images = slices.Insert(images, at, Image{Container: kind.Segment(c, i), Reference: c.GetImage()})
	}
	return images
}

// SameImages reports whether two lists have the same images, however they are written.
func SameImages(a, b []Image) bool { return MatchAll(IDsOf(a), b) }

// An ImageID identifies an image by hashes, which keeps the record small.
type ImageID struct {
	Repository string `json:"repository"`
	// Tag covers the repository too. It is empty if only a digest is known.
	Tag     string   `json:"tag,omitempty"`
	Digests []string `json:"digests,omitempty"`
	// SentWithDigest is set if the image was sent with a digest. Otherwise Digests has only digests from a revision or a registry.
	SentWithDigest bool `json:"sentWithDigest,omitempty"`
	// TagIsShared is set if a good image may have the same tag, as with :main. Only a digest then tells the two apart.
	TagIsShared bool `json:"tagIsShared,omitempty"`
}

// ID returns the image's identity.
func (i Image) ID() ImageID {
	reference := image.Parse(i.Reference)
	repository := reference.Repository()
	id := ImageID{Repository: hash(repository), SentWithDigest: reference.Digest != ""}
	if reference.Tag != "" || reference.Digest == "" {
		id.Tag = hash(repository, cmp.Or(reference.Tag, "latest"))
	}
	for _, digest := range append([]string{reference.Digest}, i.Digests...) {
		if digest != "" && !slices.Contains(id.Digests, hash(digest)) {
			id.Digests = append(id.Digests, hash(digest))
		}
	}
	return id
}

// IDsOf returns the identity of each image.
func IDsOf(images []Image) []ImageID {
	var ids []ImageID
	for _, i := range images {
		ids = append(ids, i.ID())
	}
	return ids
}

// Matches reports whether i is the image that id identifies. They match if they have a digest in common.
// Otherwise Matches compares names and tags, unless the digests prove that the images differ.
func (id ImageID) Matches(i Image) bool {
	other := i.ID()
	// Different digests may still be the index and the linux/amd64 image of one build. They prove
	// that the images differ only if both are of the same sort.
	sameSort := id.SentWithDigest || len(i.Digests) > 0
	switch {
	case id.sharesDigest(other):
		return true
	case len(other.Digests) > 0 && id.TagIsShared, len(other.Digests) > 0 && len(id.Digests) > 0 && sameSort:
		return false
	}
	return id.Tag != "" && id.Tag == other.Tag
}

// MatchAll reports whether the images are exactly those with the IDs. The main image must come first in both lists.
func MatchAll(ids []ImageID, images []Image) bool {
	if len(ids) != len(images) || len(ids) > 0 && !ids[0].Matches(images[0]) {
		return false
	}
	return !slices.ContainsFunc(ids, func(id ImageID) bool { return !slices.ContainsFunc(images, id.Matches) })
}

// needsLookup reports whether a registry lookup is needed to tell if i is the image that id identifies.
func (id ImageID) needsLookup(i Image) bool {
	other := i.ID()
	switch {
	case id.Repository != other.Repository || len(id.Digests) == 0 || len(i.Digests) > 0 || id.sharesDigest(other):
		return false
	case other.SentWithDigest:
		return !id.SentWithDigest
	}
	return id.Tag == "" || id.TagIsShared && id.Tag == other.Tag
}

func (id ImageID) sharesDigest(other ImageID) bool {
	return slices.ContainsFunc(id.Digests, func(digest string) bool { return slices.Contains(other.Digests, digest) })
}

// idBeside returns the identity of a bad image, with TagIsShared set if a good image may have the same tag.
// good holds the good images as they were sent, and is empty if they are not known.
func (i Image) idBeside(good []Image) ImageID {
	id := i.ID()
	sameTag := func(other Image) bool { return other.ID().Tag == id.Tag }
	id.TagIsShared = id.Tag != "" && (len(good) == 0 || slices.ContainsFunc(good, sameTag))
	return id
}

// hash is short, since it only has to tell apart the few values that one resource has had.
func hash(parts ...string) string { return meaning.Digest(parts)[:12] }

// WithDigests adds to each image the digest that a revision shows for the same container. The revision's images may be nil.
func WithDigests(sent, shown []Image) []Image {
	images := slices.Clone(sent)
	for i := range min(len(sent), len(shown)) {
		if digest := image.Parse(shown[i].Reference).Digest; digest != "" {
			images[i].Digests = []string{digest}
		}
	}
	return images
}
