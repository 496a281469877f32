package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Digest identifies the plan's changes. It leaves out all that runcue does not
// own, such as etags, warnings, and unmanaged or foreign values.
func (p *Plan) Digest() string {
	var lines []string
	for _, s := range p.Steps {
		if s.Action == None {
			continue
		}
		lines = append(lines, fmt.Sprintf("%q %s %t %q", s.ID.Resource(), s.Action, s.NewRevision, s.marks))
		for _, c := range s.Changes {
			lines = append(lines, fmt.Sprintf("%q %q %q %q", s.ID.Resource(), c.Path, c.before, c.after))
		}
	}
	slices.Sort(lines)
	return digest(lines)
}

func digest(lines []string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return fmt.Sprintf("%x", sum[:8])
}
