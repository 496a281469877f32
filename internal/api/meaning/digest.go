package meaning

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
)

// Digest identifies the lines in 16 hex digits. Live records hold its results, so it must never change.
func Digest(lines []string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}

// TemplateDigest identifies what a spec's template runs.
func TemplateDigest(spec kind.Root, scope Scope) string { return Digest(Fingerprint(spec, scope)) }
