package meaning

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
)

// Digest returns a hash of the lines as 16 hex digits.
// Records on live resources store these hashes, so the algorithm must never change.
func Digest(lines []string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}

// TemplateDigest returns the Digest of the spec's Fingerprint.
func TemplateDigest(spec kind.Root, scope Scope) string { return Digest(Fingerprint(spec, scope)) }
