package compile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// Redact hides the data files' credentials in the diagnostics.
// It matches by value, because a credential may end up in a field whose name does not suggest a secret.
func (s *Source) Redact(diags diag.List) diag.List {
	redacted := slices.Clone(diags)
	for i, d := range redacted {
		redacted[i].Message = s.redactor.Replace(d.Message)
	}
	return redacted
}

// mentionsCredential reports whether one of the group's errors contains a credential from a data file.
func (s *Source) mentionsCredential(f *errorGroup) bool {
	for _, e := range f.errors {
		if text := cause(e).Error(); s.redactor.Replace(text) != text {
			return true
		}
	}
	return false
}

// minCredential is the minimum length at which a credential is hidden everywhere.
// A shorter one could match other text by chance, so it is hidden only where it is quoted.
const minCredential = 6

// Credentials returns the data files' values that are marked as sensitive, or look like credentials.
func (s *Source) Credentials() []string { return s.credentials }

func credentialsIn(data []dataFile) []string {
	var found credentialFinder
	for _, file := range data {
		for _, doc := range file.docs {
			found.search(doc, file.field)
		}
	}
	return found.texts
}

// newRedactor returns a replacer that hides each credential, including its quoted, escaped and truncated forms.
func newRedactor(credentials []string) *strings.Replacer {
	var forms []string
	for _, text := range credentials {
		for _, quoted := range []string{quote(text), strconv.Quote(text)} {
			forms = append(forms, quoted)
			if len(text) >= minCredential {
				forms = append(forms, text, quoted[1:len(quoted)-1], quoted[1:min(len(quoted)-1, maxArgument)])
			}
		}
	}
	// The longest comes first, since one credential may start with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, secret.Hidden)
	}
	return strings.NewReplacer(pairs...)
}

type credentialFinder struct{ texts []string }

// search records the credentials in n, which is the value of a field with the given name.
func (c *credentialFinder) search(n *document.Node, name string) {
	if n.Get("sensitive").Scalar() == "true" { // a Terraform output
		for inner := range n.Get("value").All() {
			if inner.Scalar() != "" {
				c.texts = append(c.texts, inner.Text)
			}
		}
	}
	if n.IsScalar() {
		c.searchText(n.Text, name)
	}
	for _, item := range n.Items {
		c.search(item, name)
	}
	for _, field := range n.Fields {
		if field.Key == "value" { // of an env var or of an output
			c.search(field.Value, cmp.Or(n.Get("name").Scalar(), name))
		} else {
			c.search(field.Value, field.Key)
		}
	}
}

func (c *credentialFinder) searchText(text, name string) {
	isSecretName := name == "secret" // as in env: NAME: secret: "db-url"
	if secret.Likely(name, text) && !isSecretName {
		c.texts = append(c.texts, text)
	}
	for _, span := range secret.Find("", text) {
		if span.Start < span.End {
			c.texts = append(c.texts, text[span.Start:span.End])
		}
	}
}
