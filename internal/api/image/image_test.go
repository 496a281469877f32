package image

import (
	"strings"
	"testing"
)

func TestLooksLikeFile(t *testing.T) {
	for text, want := range map[string]bool{
		"build.json": true, "out/Images.TXT": true, "@refs.yaml": true, "./digest": true, "-": true,
		"nginx": false, "gcr.io/acme/next.js": false, "gcr.io/acme/a.json:1": false, "app:v1.json": false,
	} {
		if got := LooksLikeFile(text); got != want {
			t.Errorf("LooksLikeFile(%q) = %t, want %t", text, got, want)
		}
	}
}

func TestHasValidDigest(t *testing.T) {
	hex := func(n int) string { return strings.Repeat("a", n) }
	for digest, want := range map[string]bool{
		"": true, "sha256:" + hex(64): true, "sha512:" + hex(128): true,
		"sha256:" + hex(63): false, "sha512:" + hex(64): false, "sha512:" + hex(129): false, "sha1:" + hex(40): false,
	} {
		if got := (Reference{Name: "app", Digest: digest}).HasValidDigest(); got != want {
			t.Errorf("%q: got %t, want %t", digest, got, want)
		}
	}
}
