package plan

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
	"github.com/runcue/runcue/internal/secret"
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
	// Secret is set if a value looks like a credential.
	Secret bool

	// These are not exported so that no report can forget to hide them.
	before, after json.RawMessage
}

// Hidden stands in for a value that is not shown.
const Hidden = "(hidden)"

// Values returns the API's JSON values, nil where there is none. Unless reveal
// is set, a secret literal is replaced by Hidden.
func (c Change) Values(reveal bool) (before, after json.RawMessage) {
	hide := func(v json.RawMessage) json.RawMessage {
		if reveal || !c.Secret || v == nil || isSecretReference(v) {
			return v
		}
		return quote(Hidden)
	}
	return hide(c.before), hide(c.after)
}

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
		c := Change{Path: x.Path.String(), before: x.Before, after: x.After}
		for _, row := range impacts {
			if row.path.Matches(x.Path) {
				c.Impact = row.impact
			}
		}
		// A literal that becomes a reference, or was one, is the secret itself.
		swapped := x.Before != nil && x.After != nil && isSecretReference(x.Before) != isSecretReference(x.After)
		c.Secret = swapped || holdsSecret(x.Path, x.Before) || holdsSecret(x.Path, x.After)
		changes[i] = c
	}
	return changes
}

func isSecretReference(v json.RawMessage) bool { return bytes.HasPrefix(v, []byte(`{"secretKeyRef":`)) }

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

func holdsSecret(path fieldpath.Path, v json.RawMessage) bool {
	var (
		file []byte
		text string
		args []string
	)
	switch {
	case inlinedFilePath.Matches(path) && json.Unmarshal(v, &file) == nil:
		return secret.Within(string(file))
	case json.Unmarshal(v, &text) == nil:
		return secret.Possible(userGivenName(path), text) || secret.Within(text)
	case json.Unmarshal(v, &args) == nil:
		return slices.ContainsFunc(args, secret.InValue) || secret.Within(strings.Join(args, " "))
	}
	return false
}

var inlinedFilePath = fieldpath.Of("template.containers.*.sourceCode.inlinedSource.sources.*.content")
