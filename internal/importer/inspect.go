package importer

import (
	"cmp"
	"strings"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/document"
	"github.com/runcue/runcue/internal/secret"
)

// inspect warns of the values that should not be committed as they are.
func (s *service) inspect(diags *diag.List) {
	s.inspectValue("", document.Texts([]string{s.Name, s.Project, s.Region}), diags)
	s.inspectValue("", s.body, diags)
}

// inspectValue takes the name under which the node stands. Only a name that a
// user chose, an env var's or a header's, hints at a credential.
func (s *service) inspectValue(name string, n *document.Node, diags *diag.List) {
	if n.Is(document.String) {
		placeholder := document.Placeholder(n.Text)
		if placeholder != "" && !s.observed() && !secret.InValue(placeholder) {
			diags.Warnf(rulePlaceholder, cmp.Or(s.texts[n.Text], s.find(placeholder)), s.key,
				"%s looks like a placeholder and is kept as text; put a value or a CUE tag in its place", placeholder)
		}
		if secret.Likely(name, strings.ReplaceAll(n.Text, placeholder, "")) {
			diags.Warnf(ruleCredential, s.find(n.Text), s.key,
				"%s looks like a credential and is written as it is; move it to Secret Manager before you commit", cmp.Or(name, n.Name))
		}
	}
	for _, item := range n.Items {
		s.inspectValue("", item, diags)
	}
	for _, f := range n.Fields {
		switch {
		case f.Key == "value":
			s.inspectValue(n.Get("name").Scalar(), f.Value, diags)
		case n.Name == "env" || n.Name == "environmentVariables":
			s.inspectValue(f.Key, f.Value, diags)
		default:
			s.inspectValue("", f.Value, diags)
		}
	}
}
