package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// Digest identifies the plan's changes, and the order in which they are made. It leaves out everything that runcue does not
// own, such as etags, warnings, unmanaged values and values set by other tools.
func (p *Plan) Digest() string {
	lines := slices.Concat(orderLines(p.Deploys), waveLines(p.Waves))
	derive := meaning.Digest
	for _, s := range p.Steps {
		if s.Action == None {
			continue
		}
		lines = append(lines, fmt.Sprintf("%q %s %t %q", s.ID.FullName(), s.Action, s.NewRevision, s.digestDetails()))
		if s.reroutes() {
			lines = append(lines, fmt.Sprintf("%q latest %q", s.ID.FullName(), traffic.Newest(s.Live)))
		}
		for _, c := range s.Changes {
			before, after := c.Values(true)
			lines = append(lines, fmt.Sprintf("%q %q %q %q", s.ID.FullName(), c.Path, before, after))
			if c.Secret {
				derive = slowDigest
			}
		}
	}
	slices.Sort(lines)
	return derive(lines)
}

// reroutes reports whether the step moves traffic between revisions that exist.
// Such a step's changes may say "latest" instead of a revision's name, so the digest must add which revision that is.
func (s *Step) reroutes() bool {
	return s.ID.Kind.HasRevisions() && !s.NewRevision && (s.Spec.Goal == MoveTraffic || s.Rollout.Moves() || s.changes(s.ID.Kind.SplitPath()))
}

// orderLines describes the dependencies between steps. A dependency that changes nothing is replaced by its own dependencies.
func orderLines(nodes []*Node) []string {
	writes := func(n *Node) bool { return n.Step != nil && n.Step.Action != None }
	awaited := map[*Node][]string{}
	var awaitedBy func(*Node) []string
	awaitedBy = func(n *Node) []string {
		if names, known := awaited[n]; known {
			return names
		}
		var names []string
		for _, earlier := range n.After {
			if writes(earlier) {
				names = append(names, earlier.Step.ID.FullName())
			} else {
				names = append(names, awaitedBy(earlier)...)
			}
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		if len(names) > 1 { // one digest stands for them all, so that long chains stay cheap
			names = []string{meaning.Digest(names)}
		}
		awaited[n] = names
		return names
	}
	var lines []string
	for _, n := range nodes {
		if writes(n) && len(awaitedBy(n)) > 0 {
			lines = append(lines, fmt.Sprintf("%q after %q", n.Step.ID.FullName(), awaitedBy(n)))
		}
	}
	return lines
}

// digestDetails returns the parts of a step, other than its changes, that the digest covers.
func (s *Step) digestDetails() string {
	if s.Action == Delete {
		return fmt.Sprint(s.Live.GetGeneration())
	}
	if s.Stop != nil {
		return "skipped"
	}
	if s.Run != nil {
		return s.Spec.Metadata + " run"
	}
	if r := s.Rollout; r.Action != rollout.Done {
		spec, _ := json.Marshal(r.Spec) // only an infinite maxErrorPercent could fail, and vet refuses that
		return fmt.Sprintf("%s rollout %d %d %s", s.Spec.Metadata, r.Action, r.Percent, spec)
	}
	return s.Spec.Metadata
}

// slowDigests remembers each result of slowDigest by the hash of its input, since a command asks for a plan's digest several times.
var slowDigests sync.Map

// slowDigest hashes a plan that contains a hidden value. It is slow on purpose: a reader of the plan knows all the other
// lines, and could test billions of guesses a second at the hidden value against a plain hash.
func slowDigest(lines []string) string {
	// The salt cannot be random, because two runs must agree. The lines name the resource, so a precomputed table does not help.
	const salt, passes, memoryKiB, threads, length = "runcue plan digest", 1, 64 << 10, 1, 8
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	if known, ok := slowDigests.Load(sum); ok {
		return known.(string)
	}
	derived := fmt.Sprintf("%x", argon2.IDKey(sum[:], []byte(salt), passes, memoryKiB, threads, length))
	slowDigests.Store(sum, derived)
	return derived
}
