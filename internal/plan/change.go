package plan

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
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
	// Callers holds the keys of the services that a derived grant is for.
	Callers []string
	// Secret is set if a value, or a part of one, looks like a credential.
	Secret bool
	// Reorders is set if the values are the names of env vars, whose order decides what $(NAME) expands to.
	Reorders bool

	// These are not exported so that no report can forget to hide them.
	before, after json.RawMessage
	// secretsBefore and secretsAfter say which parts of them to hide.
	secretsBefore, secretsAfter secrets
	// file is set if they are the content of a file, which JSON holds in base64.
	file bool
}

// SameChanges reports whether two steps change the same values in the same way, hidden values included.
func SameChanges(a, b *Step) bool { return slices.EqualFunc(a.Changes, b.Changes, Change.equal) }

func (c Change) equal(other Change) bool {
	return c.Path == other.Path && bytes.Equal(c.before, other.before) && bytes.Equal(c.after, other.after)
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}

var impacts = []struct {
	path   fieldpath.Path
	impact Impact
}{
	{fieldpath.Of("template.containers.*.resources.cpuIdle"), Billing},
	{containerPath(fieldpath.Any, "resources", "limits", fleet.GPULimit), Billing},
	{fieldpath.Of("template.scaling.minInstanceCount"), Billing},
	{fieldpath.Of("scaling.minInstanceCount"), Billing},
	{fieldpath.Of("scaling.manualInstanceCount"), Billing},
	{fieldpath.Of("scaling.scalingMode"), Billing},
	{fieldpath.Of("ingress"), Access},
	{fieldpath.Of("iapEnabled"), Access},
	{fieldpath.Of("invokerIamDisabled"), Access},
	{fieldpath.Of("defaultUriDisabled"), Access},
	{fieldpath.Of("sshEnabled"), Access},
	{fieldpath.Of("template.serviceAccount"), Access},
}

func describe(diffs []meaning.Difference) []Change {
	changes := make([]Change, len(diffs))
	for i, x := range diffs {
		c := Change{Path: x.Path.String(), before: x.Before, after: x.After, file: inlinedFilePath.Matches(x.Path)}
		c.Reorders = slices.ContainsFunc(envPaths, func(p fieldpath.Path) bool { return p.Matches(x.Path) })
		for _, row := range impacts {
			if row.path.Matches(x.Path) {
				c.Impact = row.impact
			}
		}
		c.findSecrets(userGivenName(x.Path))
		changes[i] = c
	}
	return changes
}

// userGivenName returns the name that the user chose for the value at the path,
// or "". The API's own names, such as encryptionKey, say nothing about secrets.
func userGivenName(path fieldpath.Path) string {
	for i := len(path) - 2; i >= max(len(path)-3, 0); i-- {
		if slices.Contains([]string{"env", "environmentVariables", "annotations", "labels", "httpHeaders"}, path[i]) {
			return path[i+1]
		}
	}
	return ""
}

var (
	inlinedFilePath = fieldpath.Of("template.containers.*.sourceCode.inlinedSource.sources.*.content")
	envPaths        = []fieldpath.Path{fieldpath.Of("template.containers.*.env"), fieldpath.Of("template.sandboxes.templates.*.env")}
)
