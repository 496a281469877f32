package emulator

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// A build identifies the image that a tag points to at one time. The image's content depends only on these fields.
type build struct {
	tag     string // in full, as in index.docker.io/library/web:latest
	pushes  int
	armOnly bool
}

// An object is an index, a manifest or a configuration in the registry.
type object struct {
	v1.Descriptor
	content []byte
	amd64   *object // for an index, the linux/amd64 child that Cloud Run runs, if any
}

// images holds the images that the registry has served so far. An image is generated when its tag is first requested.
type images struct {
	pushes  map[string]int // by tag
	builds  map[build]*object
	objects map[string]*object // by digest
	// tags maps each REPOSITORY@DIGEST to its tag, so that an image has the same simulated behaviour by digest as by tag.
	tags map[string]string
}

func newImages() images {
	return images{pushes: map[string]int{}, builds: map[build]*object{}, objects: map[string]*object{}, tags: map[string]string{}}
}

// fullTag drops an image's digest, and fills in the registry and the tag where they are implied.
func fullTag(image string) string {
	tagged, _, _ := strings.Cut(image, "@")
	tag, err := name.NewTag(tagged)
	if err != nil {
		return tagged
	}
	return tag.Name()
}

// repositoryOf returns an image's name without its tag and digest.
func repositoryOf(image string) string {
	tagged, _, _ := strings.Cut(image, "@")
	base, _, _ := strings.Cut(path.Base(tagged), ":")
	return path.Join(path.Dir(tagged), base)
}

// Push points an image's tag at a new digest. Existing revisions keep the old digest.
func (e *Emulator) Push(image string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.images.pushes[fullTag(image)]++
}

// Digest returns the digest that an image's tag has in the registry now.
func (e *Emulator) Digest(image string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tagged(image).Digest.String()
}

// tagged returns the index or manifest that an image's tag currently points to.
func (e *Emulator) tagged(image string) *object {
	tag := fullTag(image)
	b := build{tag: tag, pushes: e.images.pushes[tag], armOnly: e.imageHasProblem(ArmOnlyImage, tag)}
	switch {
	case e.images.builds[b] != nil:
	case !e.config.has(LoneManifest):
		e.images.builds[b] = e.images.addIndex(b)
	case b.armOnly:
		e.images.builds[b] = e.images.addManifest(b, "arm64")
	default:
		e.images.builds[b] = e.images.addManifest(b, "amd64")
	}
	return e.images.builds[b]
}

func (im images) addIndex(b build) *object {
	children := []v1.Descriptor{im.addManifest(b, "arm64").Descriptor}
	var amd64 *object
	if !b.armOnly {
		amd64 = im.addManifest(b, "amd64")
		children = append(children, amd64.Descriptor)
	}
	index := add(im, b, types.OCIImageIndex, v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: children})
	index.amd64 = amd64
	return index
}

func (im images) addManifest(b build, architecture string) *object {
	config := add(im, b, types.OCIConfigJSON, v1.ConfigFile{
		OS: "linux", Architecture: architecture, Author: fmt.Sprint(b.tag, " ", b.pushes), RootFS: v1.RootFS{Type: "layers"},
	})
	manifest := add(im, b, types.OCIManifestSchema1, v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: config.Descriptor, Layers: []v1.Descriptor{},
	})
	manifest.Platform = &v1.Platform{OS: "linux", Architecture: architecture}
	return manifest
}

func add[T v1.IndexManifest | v1.Manifest | v1.ConfigFile](im images, b build, mediaType types.MediaType, document T) *object {
	content, _ := json.Marshal(document) // These types always encode.
	digest := v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256(content))}
	o := &object{Descriptor: v1.Descriptor{MediaType: mediaType, Size: int64(len(content)), Digest: digest}, content: content}
	im.objects[digest.String()] = o
	im.tags[digestKey(b.tag, digest.String())] = b.tag
	return o
}

func digestKey(image, digest string) string { return repositoryOf(fullTag(image)) + "@" + digest }

// matches reports whether part is a substring of the image's name, or of the tag that its digest was built for. The
// digest itself is not searched, because its hex digits could match a short substring by chance.
func (im images) matches(image, part string) bool {
	written, digest, pinned := strings.Cut(image, "@")
	return strings.Contains(written, part) || pinned && strings.Contains(im.tags[digestKey(image, digest)], part)
}

// pull returns each container's image resolved to the digest that runs, as a revision or an execution reports it.
func (e *Emulator) pull(w workload) []string {
	var pulled []string
	for _, c := range w.GetContainers() {
		current := e.tagged(c.GetImage())
		written, digest, pinned := strings.Cut(c.GetImage(), "@")
		if !pinned {
			written, digest = repositoryOf(written), current.Digest.String()
		}
		if index := e.images.objects[digest]; index != nil && index.amd64 != nil {
			digest = index.amd64.Digest.String()
		}
		pulled = append(pulled, written+"@"+digest)
	}
	return pulled
}

// dropPinnedTags implements the PinnedTagDropped switch: it rewrites each IMAGE:TAG@DIGEST in spec as IMAGE@DIGEST.
func (e *Emulator) dropPinnedTags(spec message) {
	if !e.config.has(PinnedTagDropped) {
		return
	}
	for _, c := range containersOf(spec) {
		written, digest, pinned := strings.Cut(c.GetImage(), "@")
		if !pinned {
			continue
		}
		if key := digestKey(written, digest); e.images.tags[key] == "" {
			e.images.tags[key] = fullTag(written)
		}
		c.Image = repositoryOf(written) + "@" + digest
	}
}

func containersOf(spec message) []*runpb.Container {
	if job, ok := spec.(*runpb.Job); ok {
		return job.GetTemplate().GetTemplate().GetContainers()
	}
	return templateOf(spec).GetContainers()
}
