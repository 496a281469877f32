// Package change describes the differences between two versions of a resource as a plan shows them, with
// credentials hidden. It takes values and returns values, and does no I/O.
package change

import (
	"bytes"
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// An Impact is a reason to look twice at a change.
type Impact string

// The impacts.
const (
	Billing Impact = "billing"
	Access  Impact = "access"
)

// A Change is one value that a step changes.
type Change struct {
	Path   string
	Impact Impact
	// Callers holds the keys of the resources that a derived grant is for.
	Callers []string
	// Secret is set if a value, or a part of one, looks like a credential.
	Secret bool
	// Reorders is set if the values are the names of env vars, whose order decides what $(NAME) expands to.
	Reorders bool

	// at is Path in segments. It is nil for a change of access.
	at fieldpath.Path
	// These are not exported so that no report can forget to hide them.
	before, after side
}

// IsImage reports whether the values are a container's image.
func (c Change) IsImage() bool {
	n := len(c.at)
	return n >= 3 && c.at[n-3] == "containers" && c.at[n-1] == "image"
}

// Under reports whether the change is at or below the path. A change of access is under no path.
func (c Change) Under(path fieldpath.Path) bool { return c.at != nil && path.Covers(c.at) }

// Equal reports whether two changes are the same, hidden values included.
func (c Change) Equal(other Change) bool {
	return c.Path == other.Path && bytes.Equal(c.before.JSON, other.before.JSON) && bytes.Equal(c.after.JSON, other.after.JSON)
}

// Grant returns the change that gives a role to the member at the path. Callers are the resources that a derived grant is for.
func Grant(path, role string, callers []string) Change {
	return Change{Path: path, Impact: Access, Callers: callers, after: side{Value: meaning.TextValue(role)}}
}

// Revocation returns the change that takes a role from the member at the path.
func Revocation(path, role string) Change {
	return Change{Path: path, Impact: Access, before: side{Value: meaning.TextValue(role)}}
}

// Impacts lists the paths at which a change has each impact.
type Impacts struct{ Billing, Access fieldpath.Set }

// Describe returns a change for each difference in a resource of the kind.
func Describe(k *kind.Kind, diffs []meaning.Difference, impacts Impacts) []Change {
	changes := make([]Change, len(diffs))
	envLists := meaning.EnvPatterns(k)
	for i, x := range diffs {
		matches := func(pattern fieldpath.Path) bool { return pattern.Matches(x.Path) }
		c := Change{Path: x.Path.String(), at: x.Path, Reorders: slices.ContainsFunc(envLists, matches)}
		switch {
		case slices.ContainsFunc(impacts.Billing, matches):
			c.Impact = Billing
		case slices.ContainsFunc(impacts.Access, matches):
			c.Impact = Access
		}
		c.before, c.after = findSecrets(nameOf(x.Path), x.Before, x.After)
		c.Secret = c.before.hides() || c.after.hides()
		changes[i] = c
	}
	return changes
}

// nameOf returns the name that tells whether the value at the path is a credential, or "".
func nameOf(path fieldpath.Path) string {
	if isIdentifier(path) {
		return path[len(path)-1]
	}
	return userGivenName(path)
}

// isIdentifier reports whether the path is that of an image, a revision's name or an account.
func isIdentifier(path fieldpath.Path) bool {
	return len(path) > 0 && slices.Contains([]string{"image", "revision", "serviceAccount"}, path[len(path)-1]) && userGivenName(path) == ""
}

// userGivenName returns the name that the user chose for the value at the path,
// or "". The API's own names, such as encryptionKey, say nothing about secrets.
func userGivenName(path fieldpath.Path) string {
	for i := len(path) - 2; i >= max(len(path)-3, 0); i-- {
		if slices.Contains([]string{"env", "environmentVariables", "annotations", "labels", "httpHeaders", "headers"}, path[i]) {
			return path[i+1]
		}
	}
	return ""
}
