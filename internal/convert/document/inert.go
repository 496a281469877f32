package document

import (
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/diag"
)

// inertValues lists settings that the v2 client has no field for, with the values that match Cloud Run's default behavior.
// Its keys are normalized with diag.Fold.
var inertValues = map[string][]string{
	"enableservicelinks": {"false"},
	"optional":           {"false"},
	"prioritytier":       {"0", "PRIORITY_TIER_UNSPECIFIED"},
	"protocol":           {"TCP"},
	"successthreshold":   {"0"},
}

// HasNoEffect reports whether the node is a setting that has no v2 field and can be dropped without effect.
func (n *Node) HasNoEffect() bool { return slices.Contains(inertValues[diag.Fold(n.Name)], n.Scalar()) }

// IsZero reports whether every scalar in the node is empty, 0 or false, with or without quotes.
func (n *Node) IsZero() bool {
	for inner := range n.All() {
		if inner.IsScalar() && !slices.Contains([]string{"", "0", "0s", "false"}, strings.ToLower(inner.Text)) {
			return false
		}
	}
	return true
}
