package conformance

import (
	"encoding/base64"
	"regexp"
	"strings"
)

// Placeholders that replace real values in saved traffic. They match the values in the existing recordings.
const (
	demoProject = "demo-project"
	demoNumber  = "123456789012"
	demoAccount = "deployer@demo-project.iam.gserviceaccount.com"
	demoHash    = "demohash2a"
)

var (
	// etagName is the second half of an etag, which is the resource's name in base64: cHJvamVjdHMv is "projects/".
	etagName = regexp.MustCompile(`cHJvamVjdHMv[\w-]+`)
	address  = regexp.MustCompile(`[\w.+-]+@[\w-]+(\.[\w-]+)+`)

	replacements = []struct {
		pattern *regexp.Regexp
		with    string
	}{
		{regexp.MustCompile(`("(?:creator|lastModifier)":\s*")[^"]+`), "${1}" + demoAccount},
		{regexp.MustCompile(`principal(Set)?://[^\s"\\]+`), demoAccount},
		{regexp.MustCompile(`Bearer [^\s"\\]+`), "Bearer TOKEN"},
		{regexp.MustCompile(`ya29\.[\w.-]+|eyJ[\w-]+\.[\w-]+\.[\w-]*`), "TOKEN"}, // an access token, or a JWT
		{regexp.MustCompile(`-[a-z0-9]{10}(-[a-z]+\.a\.run\.app)`), "-" + demoHash + "${1}"},
		{regexp.MustCompile(`\b\d{11,13}\b`), demoNumber}, // another project's number, such as the quota project's
	}
)

// scrub replaces the project, the accounts and any token in a text.
func scrub(text string, s site) string {
	project := strings.NewReplacer(s.project, demoProject, s.number, demoNumber)
	text = etagName.ReplaceAllStringFunc(text, func(encoded string) string {
		name, _ := base64.RawURLEncoding.DecodeString(encoded) // Any part that does not decode is dropped.
		return base64.RawURLEncoding.EncodeToString([]byte(project.Replace(string(name))))
	})
	text = address.ReplaceAllStringFunc(text, func(account string) string {
		if account == s.account() { // Keep the default account, because the recording tests look for it.
			return account
		}
		return demoAccount
	})
	text = project.Replace(text)
	for _, r := range replacements {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	return text
}
