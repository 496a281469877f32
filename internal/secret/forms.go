package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A form is what a credential looks like. The pattern's one group is the credential.
// It is tried only on text that holds one of the clues, since most values hold none
// and a large fleet has many.
type form struct {
	clues   []string
	pattern *regexp.Regexp
}

func newForm(pattern string, clues ...string) form { return form{clues, regexp.MustCompile(pattern)} }

// restOfURL is the group for all that follows in a URL.
const restOfURL = `([^\s"'<>]+)`

var knownForms = []form{
	// A URL with a password, and the same in MySQL's form.
	newForm(`://[^/\s:@]*:([^/\s]+)@`, "@"),
	newForm(`(?:^|[\s="'])[\w.-]+:([^/\s]+)@(?:tcp|unix)\(`, "@"),
	// Oracle's form.
	newForm(`jdbc:oracle:\w+:[\w$#]+/([^\s@]+)@`, "jdbc:oracle"),
	// A signed URL, and the key of an Azure function.
	newForm(`(?i)[?&;](?:sig|hmac|[\w-]*signature)=([^\s"'<>&]+)`, "?", "&", ";"),
	newForm(`\.azurewebsites\.net/\S*?[?&]code=([^\s"'<>&]+)`, "azurewebsites"),

	// Whoever has the URL of a webhook can post to it. Google Chat's has a token in its query.
	newForm(`hooks\.(?:slack(?:-gov)?|zapier)\.com/\w+/`+restOfURL, "hooks."),
	newForm(`(?:discord(?:app)?\.com/api(?:/v\d+)?|\.office(?:365)?\.com)/webhook\w*/`+restOfURL, "/webhook"),
	newForm(`api\.telegram\.org/bot(\d+:[\w-]+)`, "telegram"),
	newForm(`(?:events(?:\.eu)?\.pagerduty\.com/integration|maker\.ifttt\.com/\S+/key|hc-ping\.com)/`+restOfURL,
		"pagerduty", "ifttt", "hc-ping"),

	newForm(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*))`, "PRIVATE KEY"),
	newForm(`(?i)\bbearer ([\w.~+/-]{12,}=*)`, " "),
	newForm(`\b(AKIA[0-9A-Z]{16,}|AIza[\w-]{35,}|ya29\.[\w.-]{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w.-]*)`, "AKIA", "AIza", "ya29.", "eyJ"),
	newForm(`\b(gh[pousr]_\w{20,}|github_pat_\w{20,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{20,})`, "_"),
	newForm(`\b(glpat-[\w.-]{20,}|xox[abprs]-[\w-]{10,}|sk-[\w-]{20,})`, "glpat-", "xox", "sk-"),
	newForm(`\b(GOCSPX-[\w-]{20,}|SG\.[\w-]{20,}\.[\w-]{20,}|hv[sb]\.[\w-]{24,}|xapp-\d-[\w-]{20,})`, "GOCSPX-", "SG.", "hv", "xapp-"),
	newForm(`\b((?:hf|npm|shpat|dop_v1)_[A-Za-z0-9]{30,})`, "hf_", "npm_", "shpat_", "dop_v1_"),
}

// doubtfulForms are worth hiding, but no warning.
var doubtfulForms = []form{
	// A URL with a token for a user, or with a slash in its password.
	newForm(`://([\w.~-]{20,})(?::[^/\s]*)?@`, "@"),
	newForm(`://[^/\s:@]*:(\d*[^\d/\s]\S*)@`, "@"),
	// Any other webhook with a long random part.
	newForm(`://[^\s"']*?hooks?\b[^\s"']*?/((?:\w{20,}|[0-9a-f-]{36})[^\s"'<>]*)`, "hook"),
	// A user and a password as curl takes them.
	newForm(`(?:^|\s)(?:-u|--user)[ =]["']?[\w.@-]+:([^\s"']+)`, "-u"),
	// An element of XML.
	newForm(`(?i)<[\w:.-]*(?:password|secret|token|api-?key)>([^<]+)</`, "</"),
}

func findForms(forms []form, text string) []Span {
	var spans []Span
	for _, f := range forms {
		if !slices.ContainsFunc(f.clues, func(clue string) bool { return strings.Contains(text, clue) }) {
			continue
		}
		for _, m := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
			if found := text[m[2]:m[3]]; !reference.MatchString(found) && !boolean.MatchString(found) {
				spans = append(spans, Span{m[2], m[3]})
			}
		}
	}
	return spans
}
