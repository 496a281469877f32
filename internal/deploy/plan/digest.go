package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"

	"github.com/runcue/runcue/internal/deploy/record"
)

// Digest identifies the plan's changes. It leaves out all that runcue does not
// own, such as etags, warnings, and unmanaged or foreign values.
func (p *Plan) Digest() string {
	var lines []string
	derive := record.Digest
	for _, s := range p.Steps {
		if s.Action == None {
			continue
		}
		lines = append(lines, fmt.Sprintf("%q %s %t %q", s.ID.FullName(), s.Action, s.NewRevision, s.basis()))
		for _, c := range s.Changes {
			lines = append(lines, fmt.Sprintf("%q %q %q %q", s.ID.FullName(), c.Path, c.before.JSON, c.after.JSON))
			if c.Secret {
				derive = slowDigest
			}
		}
	}
	slices.Sort(lines)
	return derive(lines)
}

// basis is what the digest covers of a step besides its changes.
func (s *Step) basis() string {
	if s.Action == Delete {
		return fmt.Sprint(s.Live.GetGeneration())
	}
	if s.Run != nil {
		return s.marks + " run"
	}
	if c := s.Canary; c != nil {
		spec, _ := json.Marshal(c.Spec) // a rule keeps its one float finite
		return fmt.Sprintf("%s canary %d %d %s", s.marks, c.Aim, c.Percent, spec)
	}
	return s.marks
}

// slowDigests remembers each result of slowDigest by the hash of its input, since a command asks for a plan's digest several times.
var slowDigests sync.Map

// slowDigest is for a plan with a hidden value. Its reader knows all the other lines,
// and could test billions of guesses a second against a plain hash.
func slowDigest(lines []string) string {
	// The salt cannot be random, as two runs must agree. The lines name project and service, so no table serves two plans.
	const salt, passes, memoryKiB, threads, length = "runcue plan digest", 1, 64 << 10, 1, 8
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	if known, ok := slowDigests.Load(sum); ok {
		return known.(string)
	}
	derived := fmt.Sprintf("%x", argon2.IDKey(sum[:], []byte(salt), passes, memoryKiB, threads, length))
	slowDigests.Store(sum, derived)
	return derived
}
