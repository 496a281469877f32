// Package image parses and compares container image references. It does no I/O.
package image

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// A Reference is NAME[:TAG][@DIGEST], as it was written.
type Reference struct{ Name, Tag, Digest string }

// Parse splits text into a name, a tag and a digest. It accepts any text and does not validate the parts.
func Parse(text string) Reference {
	var r Reference
	r.Name, r.Digest, _ = strings.Cut(text, "@")
	// A colon before the last slash introduces a port.
	if colon := strings.LastIndexByte(r.Name, ':'); colon > strings.LastIndexByte(r.Name, '/') {
		r.Name, r.Tag = r.Name[:colon], r.Name[colon+1:]
	}
	return r
}

// IsValid reports whether text is a valid image reference with no empty part, such as an unset variable would leave.
func IsValid(text string) bool {
	_, err := name.ParseReference(text)
	r := Parse(text)
	return err == nil && r.String() == text && r.HasValidDigest() && !slices.Contains(strings.Split(r.Name, "/"), "")
}

var digestForm = regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})?$`)

// HasValidDigest reports whether the digest, if there is one, has a known algorithm and that algorithm's length.
func (r Reference) HasValidDigest() bool { return digestForm.MatchString(r.Digest) }

var fileExtensions = []string{".json", ".jsonl", ".yaml", ".yml", ".toml", ".txt", ".env", ".cue", ".tar", ".tgz", ".gz"}

// LooksLikeFile reports whether the text is more likely a file's name than an image's.
func LooksLikeFile(text string) bool {
	hasFileExtension := slices.Contains(fileExtensions, strings.ToLower(path.Ext(text))) && Parse(text).Tag == ""
	isPath := slices.ContainsFunc([]string{"./", "../", "~/", "/dev/fd/"}, func(start string) bool { return strings.HasPrefix(text, start) })
	return hasFileExtension || isPath || text == "-"
}

func (r Reference) String() string {
	text := r.Name
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

// WithTag returns a copy of r with the given tag.
func (r Reference) WithTag(tag string) Reference { return Reference{r.Name, tag, r.Digest} }

// WithoutDigest returns a copy of r without its digest.
func (r Reference) WithoutDigest() Reference { return Reference{Name: r.Name, Tag: r.Tag} }

// WithoutTag returns a copy of r without its tag.
func (r Reference) WithoutTag() Reference { return Reference{Name: r.Name, Digest: r.Digest} }

// Repository returns the fully qualified repository name. It normalizes the several ways to write a Docker Hub name.
func (r Reference) Repository() string {
	if repository, err := name.NewRepository(r.Name); err == nil {
		return repository.Name()
	}
	return r.Name
}

// SameName reports whether r and other are in the same repository.
func (r Reference) SameName(other Reference) bool {
	return r.Name == other.Name || r.Repository() == other.Repository()
}

// SameDigest reports whether r and other have the same repository and digest. Cloud Run ignores the tag when there is a digest.
func (r Reference) SameDigest(other Reference) bool {
	return r.Digest != "" && r.Digest == other.Digest && r.SameName(other)
}

// MayHaveTagOf reports whether r, a reference read from the server, could have been written with other's repository and tag.
// The server may drop the tag from a reference that has a digest, so such a reference matches any tag.
func (r Reference) MayHaveTagOf(other Reference) bool {
	return r.SameName(other) && (r.Tag == other.Tag || r.Tag == "" && r.Digest != "")
}

var pullableHost = regexp.MustCompile(`(^|\.)(pkg\.dev|gcr\.io|docker\.io|hub\.docker\.com|ghcr\.io)$`)

// IsPullableHost reports whether Cloud Run pulls images from the registry.
func IsPullableHost(host string) bool { return pullableHost.MatchString(host) }

// Host returns the host of the image's registry, which is Docker Hub's if the name has none.
func (r Reference) Host() string {
	host, _, _ := strings.Cut(r.Repository(), "/")
	return host
}
