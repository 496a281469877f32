package plan

import (
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/change"
)

func describe(k *kind.Kind, diffs []meaning.Difference) []change.Change {
	return change.Describe(k, diffs, change.Impacts{Billing: ownerships[k].billing, Access: ownerships[k].access})
}

// SameChanges reports whether two steps change the same values in the same way, hidden values included.
func SameChanges(a, b *Step) bool { return slices.EqualFunc(a.Changes, b.Changes, change.Change.Equal) }

// Secrets returns the parts of the resource's values that a plan hides, or would if they changed.
func (s *Step) Secrets() []string {
	return append(change.SecretsOf(s.credentials, s.after, s.Live), change.SecretsIn(s.Changes)...)
}
