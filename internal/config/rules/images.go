package rules

import (
	"path"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/runcue/runcue/internal/api/image"
)

var (
	// imageForm is stricter than package name, which accepts a path component that is empty or starts with a hyphen.
	imageForm = regexp.MustCompile(`^([a-zA-Z0-9-]+((\.[a-zA-Z0-9-]+)+(:\d+)?|:\d+)/)?` + // the registry
		`[a-z0-9]+([._-]+[a-z0-9]+)*(/[a-z0-9]+([._-]+[a-z0-9]+)*)*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64}|@sha512:[0-9a-f]{128})?$`)

	artifactRegistryHost  = regexp.MustCompile(`^[a-z0-9-]+-docker\.pkg\.dev$`)
	containerRegistryHost = regexp.MustCompile(`^((us|eu|asia)\.)?gcr\.io$`)
)

// A repository is an image without its tag or digest. It is zero if the image is missing or malformed.
type repository struct{ host, path string }

func (s *subject) repository(c container) repository {
	return s.repositories.of(c.Image, func() repository {
		reference, err := name.ParseReference(c.Image)
		if err != nil || !imageForm.MatchString(c.Image) {
			return repository{}
		}
		return repository{strings.ToLower(reference.Context().RegistryStr()), reference.Context().RepositoryStr()}
	})
}

// partsAfterProject returns the number of path components after the project, for an image in one of Google's registries.
func (r repository) partsAfterProject() int {
	parts := strings.Split(r.path, "/")
	if strings.Contains(parts[0], ".") { // The project example.com:shop is written example.com/shop.
		return len(parts) - 2
	}
	return len(parts) - 1
}

func (c container) lacksImage() bool { return c.Image == "" && c.SourceCode == nil }

func imageReference(s *subject) {
	for _, c := range s.containers {
		parts := image.Parse(c.Image)
		switch untilDigest := parts.WithoutDigest().String(); {
		case c.lacksImage() && !c.in(s.Unmanaged, "image"):
			s.reportf(c.at("image"), "container %s needs an image", show(c.segment()))
		case !parts.HasValidDigest() && imageForm.MatchString(untilDigest):
			s.reportf(c.at("image"), "the digest of the image %s must be sha256: with 64 lower-case hex digits, or sha512: with 128",
				show(untilDigest))
		case c.Image != "" && !imageForm.MatchString(c.Image):
			s.reportf(c.at("image"), "the image %s must be [HOST/]PATH[:TAG][@sha256:DIGEST], with a lower-case path", show(c.Image))
		}
	}
}

func imageUnmanaged(s *subject) {
	for _, c := range s.containers {
		if c.lacksImage() && c.in(s.Unmanaged, "image") {
			s.reportf(c.at("image"),
				"container %s needs an image for the %s to be created, even though it is unmanaged afterwards", show(c.segment()), s.Kind.Noun)
		}
	}
}

func imageTag(s *subject) {
	for _, c := range s.containers {
		_, tag, _ := strings.Cut(path.Base(c.Image), ":")
		floats := (tag == "" || tag == "latest") && c.SourceCode == nil && !s.PinImages
		if floats && !c.in(s.Unmanaged, "image") && imageForm.MatchString(c.Image) {
			s.reportf(c.at("image"),
				"the image %s means whatever is latest, so a new build is no change to runcue; use a version tag or a digest", show(c.Image))
		}
	}
}

func imageRegistry(s *subject) {
	for _, c := range s.containers {
		if host := s.repository(c).host; host != "" && !image.IsPullableHost(host) {
			s.reportf(c.at("image"),
				"Cloud Run does not pull from %s; pull through an Artifact Registry remote repository, or copy the image", show(host))
		}
	}
}

func imageRepository(s *subject) {
	for _, c := range s.containers {
		switch r := s.repository(c); {
		case r.partsAfterProject() < 2 && artifactRegistryHost.MatchString(r.host):
			s.reportf(c.at("image"), "the image %s lacks a part; Artifact Registry needs %s/PROJECT/REPOSITORY/IMAGE", show(c.Image), r.host)
		case r.partsAfterProject() < 1 && containerRegistryHost.MatchString(r.host):
			s.reportf(c.at("image"), "the image %s lacks a part; write %s/PROJECT/IMAGE", show(c.Image), r.host)
		}
	}
}
