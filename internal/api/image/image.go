// Package image takes the name of a container image apart. It does no I/O.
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

// Parse splits any text. It does not check the parts.
func Parse(text string) Reference {
	var r Reference
	r.Name, r.Digest, _ = strings.Cut(text, "@")
	if colon := strings.LastIndexByte(r.Name, ':'); colon > strings.LastIndexByte(r.Name, '/') { // and so not before a port
		r.Name, r.Tag = r.Name[:colon], r.Name[colon+1:]
	}
	return r
}

// IsValid reports whether the text can name an image, and has no gap such as an unset variable leaves.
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

// WithTag returns the name and the digest, with the tag.
func (r Reference) WithTag(tag string) Reference { return Reference{r.Name, tag, r.Digest} }

// WithoutDigest returns the name and the tag.
func (r Reference) WithoutDigest() Reference { return Reference{Name: r.Name, Tag: r.Tag} }

// WithoutTag returns the name and the digest.
func (r Reference) WithoutTag() Reference { return Reference{Name: r.Name, Digest: r.Digest} }

// Repository returns the name in its full form. Docker Hub's names can be written in several ways.
func (r Reference) Repository() string {
	if repository, err := name.NewRepository(r.Name); err == nil {
		return repository.Name()
	}
	return r.Name
}

// SameName reports whether both are in one repository.
func (r Reference) SameName(other Reference) bool {
	return r.Name == other.Name || r.Repository() == other.Repository()
}

// SameBytes reports whether both have the same name and digest. A tag beside a digest means nothing to Cloud Run.
func (r Reference) SameBytes(other Reference) bool {
	return r.Digest != "" && r.Digest == other.Digest && r.SameName(other)
}

// MayHaveTagOf reports whether r, which was read back, is the other's tag with or without a digest.
// A server may drop the tag beside a digest.
func (r Reference) MayHaveTagOf(other Reference) bool {
	return r.SameName(other) && (r.Tag == other.Tag || r.Tag == "" && r.Digest != "")
}
