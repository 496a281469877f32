package document

import (
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/diag"
)

// inertValues gives, by folded name, the values that ask for what Cloud Run does anyway. The v2 client has no field for these settings.
var inertValues = map[string][]string{
	"enableservicelinks": {"false"},
	"optional":           {"false"},
	"prioritytier":       {"0", "PRIORITY_TIER_UNSPECIFIED"},
	"protocol":           {"TCP"},
	"successthreshold":   {"0"},
}

// IsInert reports whether the node is a setting without a field, whose loss changes nothing.
func (n *Node) IsInert() bool { return slices.Contains(inertValues[diag.Fold(n.Name)], n.Scalar()) }

// IsZero reports whether the node is 0 or false, with or without quotes, or holds nothing else.
func (n *Node) IsZero() bool {
	for inner := range n.All() {
		if inner.IsScalar() && !slices.Contains([]string{"", "0", "0s", "false"}, strings.ToLower(inner.Text)) {
			return false
		}
	}
	return true
}
