package meaning

import (
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// A Scope is the project and region against which short names are resolved. Number is empty if the project number is not known.
type Scope struct {
	Project string
	Number  string
	Region  string
}

// DefaultAccountSuffix follows the project's number in the email of its default service account.
const DefaultAccountSuffix = "-compute@developer.gserviceaccount.com"

// Account returns the email of the service account that a template's serviceAccount value refers to.
// It returns "" for the default account if the project number is not known.
func (s Scope) Account(written string) string {
	switch {
	case written == "" && s.Number == "":
		return ""
	case written == "":
		return s.Number + DefaultAccountSuffix
	case strings.Contains(written, "@"):
		return written
	}
	project := s.Project
	if domain, name, scoped := strings.Cut(project, ":"); scoped {
		project = name + "." + domain
	}
	return written + "@" + project + ".iam.gserviceaccount.com"
}

// ExpandAccount replaces the short name of a workload's service account with its email, which the API requires.
func (s Scope) ExpandAccount(w kind.Workload) {
	if account := w.GetServiceAccount(); account != "" && !addr.IsNumber(s.Project) {
		kind.SetText(w, "serviceAccount", s.Account(account))
	}
}

// DefaultAccountNumber returns the project number in the email of a default
// service account, or "" for any other email.
func DefaultAccountNumber(email string) string {
	if number, ok := strings.CutSuffix(email, DefaultAccountSuffix); ok && addr.IsNumber(number) {
		return number
	}
	return ""
}

// AccountProject returns the ID or the number of the project that a service account belongs to, or "".
func AccountProject(email string) string {
	_, domain, _ := strings.Cut(email, "@")
	if project, ok := strings.CutSuffix(domain, ".iam.gserviceaccount.com"); ok {
		if name, organization, scoped := strings.Cut(project, "."); scoped {
			return organization + ":" + name
		}
		return project
	}
	return DefaultAccountNumber(email)
}

func (s Scope) sameAccount(a, b string) bool {
	if s.Number == "" && (a == "" || b == "") {
		s.Number = DefaultAccountNumber(a + b)
	}
	return strings.EqualFold(s.Account(a), s.Account(b))
}

// shorten removes the prefix "projects/P/COLLECTION/" from the name of a resource in this project.
func (s Scope) shorten(name, collection string) string {
	for _, project := range []string{s.Project, s.Number} {
		if short, ok := strings.CutPrefix(name, "projects/"+project+"/"+collection+"/"); ok {
			return short
		}
	}
	return name
}

func (s Scope) sameSecret(a, b string) bool {
	return s.shorten(a, "secrets") == s.shorten(b, "secrets")
}

func (s Scope) sameConnector(a, b string) bool {
	collection := "locations/" + s.Region + "/connectors"
	return s.shorten(a, collection) == s.shorten(b, collection)
}

// FullConnector returns a connector's full name. The API may return a short name, but does not accept one in a write.
func (s Scope) FullConnector(name string) string {
	if name == "" || strings.Contains(name, "/") {
		return name
	}
	return "projects/" + s.Project + "/locations/" + s.Region + "/connectors/" + name
}
