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

// An Impact marks a change that needs extra attention in review.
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
	// Callers lists the keys of the resources for which allowCallers makes this grant.
	Callers []string
	// Secret is set if a value, or a part of one, looks like a credential.
	Secret bool
	// Reorders is set if the change reorders env vars. The values are then lists of names.
	// Order matters because it decides what $(NAME) expands to.
	Reorders bool

	// at is Path split into segments. It is nil for a change to IAM members.
	at fieldpath.Path
	// The values are unexported so that a report cannot print them without hiding their secrets.
	before, after side
}

// IsImage reports whether the values are a container's image.
func (c Change) IsImage() bool {
	n := len(c.at)
	return n >= 3 && c.at[n-3] == "containers" && c.at[n-1] == "image"
}

// Under reports whether the change is at or below path. It is always false for a change to IAM members.
func (c Change) Under(path fieldpath.Path) bool { return c.at != nil && path.Covers(c.at) }

// Equal reports whether two changes are the same, hidden values included.
func (c Change) Equal(other Change) bool {
	return c.Path == other.Path && bytes.Equal(c.before.JSON, other.before.JSON) && bytes.Equal(c.after.JSON, other.after.JSON)
}

// Grant returns a change that grants a role to the member at path.
// If allowCallers makes the grant, callers lists the resources that need it.
func Grant(path, role string, callers []string) Change {
	return Change{Path: path, Impact: Access, Callers: callers, after: side{Value: meaning.TextValue(role)}}
}

// Revocation returns a change that revokes a role from the member at path.
func Revocation(path, role string) Change {
	return Change{Path: path, Impact: Access, before: side{Value: meaning.TextValue(role)}}
}

// Impacts lists, for each impact, the paths whose changes have that impact.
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

// nameOf returns the name that is used to guess whether the value at path is a credential, or "" if there is none.
func nameOf(path fieldpath.Path) string {
	if isIdentifier(path) {
		return path[len(path)-1]
	}
	return userGivenName(path)
}

// isIdentifier reports whether path refers to an image, a revision name or a service account.
func isIdentifier(path fieldpath.Path) bool {
	return len(path) > 0 && slices.Contains([]string{"image", "revision", "serviceAccount"}, path[len(path)-1]) && userGivenName(path) == ""
}

// userGivenName returns the name that the user chose for the value at path, such as the name of an env var, or "".
// The API's own field names, such as encryptionKey, do not indicate secrets.
func userGivenName(path fieldpath.Path) string {
	for i := len(path) - 2; i >= max(len(path)-3, 0); i-- {
		if slices.Contains([]string{"env", "environmentVariables", "annotations", "labels", "httpHeaders", "headers"}, path[i]) {
			return path[i+1]
		}
	}
	return ""
}
