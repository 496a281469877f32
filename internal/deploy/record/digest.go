package record

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// Digest identifies the lines in 16 hex digits. Live records hold its results, so it must never change.
func Digest(lines []string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}

// TemplateDigest returns what a Canary or a Run stores as its Template.
func TemplateDigest(spec kind.Root, scope meaning.Scope) string {
	return Digest(meaning.Fingerprint(spec, scope))
}
