package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A form is a pattern for one type of credential. The first group that participates in a match is the credential.
// For speed, the pattern is tried only on text that contains one of the clues.
// A large fleet has many values, and most contain no clue.
type form struct {
	clues   []string
	pattern *regexp.Regexp
}

func newForm(pattern string, clues ...string) form { return form{clues, regexp.MustCompile(pattern)} }

// restOfURL is a group that matches the rest of a URL.
const restOfURL = `([^\s"'<>]+)`

var knownForms = []form{
	// A URL with a password, and the equivalent MySQL and Oracle connection strings.
	newForm(`://[^/\s:"',]*:([^/\s]+)@`, "@"),
	newForm(`(?:^|[\s="'])[\w.-]+:([^/\s]+)@(?:tcp|unix)\(`, "@"),
	newForm(`jdbc:oracle:\w+:[\w$#]+/([^\s@]+)@`, "jdbc:oracle"),
	// A signed URL, and the key of an Azure function.
	newForm(`(?i)[?&;](?:sig|hmac|[\w-]*signature)=([^\s"'<>&]+)`, "?", "&", ";"),
	newForm(`\.azurewebsites\.net/\S*?[?&]code=([^\s"'<>&]+)`, "azurewebsites"),

	// A webhook URL is a credential, because anyone who has it can post to it. Google Chat's is covered by the token in its query.
	newForm(`hooks\.(?:slack(?:-gov)?|zapier)\.com/\w+/`+restOfURL, "hooks."),
	newForm(`(?:discord(?:app)?\.com/api(?:/v\d+)?|\.office(?:365)?\.com)/webhook\w*/`+restOfURL, "/webhook"),
	newForm(`api\.telegram\.org/bot(\d+:[\w-]+)`, "telegram"),
	newForm(`(?:events(?:\.eu)?\.pagerduty\.com/integration|maker\.ifttt\.com/\S+/key|hc-ping\.com)/`+restOfURL,
		"pagerduty", "ifttt", "hc-ping"),

	newForm(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*))`, "PRIVATE KEY"),
	newForm(`(?i)\bbearer ([\w.~+/-]{12,}=*)`, " "),
	newForm(`\b(AKIA[0-9A-Z]{16,}|AIza[\w-]{35,}|ya29\.[\w.-]{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w.-]*)`, "AKIA", "AIza", "ya29.", "eyJ"),
	newForm(`\b((?:gh[pousr]|github_pat|whsec)_\w{20,}|[sr]k_(?:live|test)_\w{10,}|(?:hf|npm|shpat|dop_v1)_[A-Za-z0-9]{30,})`, "_"),
	newForm(`\b(glpat-[\w.-]{20,}|xox[abprs]-[\w-]{10,}|(?:sk|GOCSPX|xapp-\d)-[\w-]{20,})`, "glpat-", "xox", "sk-", "GOCSPX-", "xapp-"),
	newForm(`\b(SG\.[\w-]{20,}\.[\w-]{20,}|hv[sb]\.[\w-]{24,})`, "SG.", "hv"),
}

// possibleForms match text that may be a credential. A match is hidden in output, but does not cause a warning.
var possibleForms = []form{
	// A URL with a token as the user name, with a slash in its password, or without a scheme.
	newForm(`://([\w.~-]{20,})(?::[^/\s]*)?@|\b(?:http|redis|ws|nat|amqp)s?://([\w.~%+=-]+)(?::|:x-oauth-basic)?@[^\s/@]+(?:[\s/]|$)`, "@"),
	newForm(`://[^/\s:"',]*:(\d*[^\d/\s]\S*)@`, "@"),
	newForm(`(?:^|[\s="'])[\w.@-]+:([^/\s]+)@[\w.-]*(?::\d{2,5}\b|/)`, "@"),
	// Any other webhook with a long random part.
	newForm(`://[^\s"']*?hooks?\b[^\s"']*?/((?:\w{20,}|[0-9a-f-]{36})[^\s"'<>]*)`, "hook"),
	// A header without a space, an element of XML, and a password in SQL, in a .netrc file or for Redis.
	newForm(`(?i)(?:^|[\s="'])(?:authorization|(?:x-[\w-]*|api-?|private-)(?:key|token|secret)):([^\s"'][^"'\r\n]*)`, ":"),
	newForm(`(?i)<[\w:.-]*(?:password|secret|token|api-?key)>([^<]+)</`, "</"),
	newForm(`(?i)\b(?:identified by|password) (?:'([^']+)'|"([^"]+)")|\b(?:login \S+\s+password|requirepass) `+shellWord, " "),
	// A name and a value in separate fields of JSON, YAML or XML.
	newForm(`(?i)(?:password|passwd|secret|token|api_?key)["']?[,\s]+["']?value["']?\s*[:=]\s*`+shellWord, "alue"),
	// A line of a .pgpass file.
	newForm(`(?m)^[\w.*/-]+:(?:\d+|\*):[\w*-]+:[\w*-]+:(\S*[^\s\d:]\S*)$`, ":5432:", ":*:"),
}

const (
	// shellWord matches one shell word. The start of a command substitution matches without a group, so it is not treated as a credential.
	shellWord = `(?:\$\(\w+\s|"([^"]+)"|'([^']+)'|([^\s"']*[^\s"';]))`
	// otherArgs skips from a program's name to one of its flags.
	otherArgs = `(?:\s(?:` + inQuotes + `|\\\r?\n|[^\n;|&])*?)??\s`
)

// passwordFlags are the flags of common clients whose names do not say that they take a password.
var passwordFlags = []form{
	newForm(`\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|cqlsh|cypher-shell|rabbitmqadmin|login|7z)`+otherArgs+`-p\s*`+shellWord, "-p"),
	newForm(`\bsshpass\s+(?:-v\s+)?-p\s*`+shellWord+`|(?:^|\s)-p([a-zA-Z]+\d[^\s="']*)(?:\s|$)`, "-p"),
	newForm(`\b(?:redis|valkey|keydb)-(?:cli|benchmark)`+otherArgs+`-a\s*`+shellWord, "-a"),
	newForm(`\b(?:sqlcmd|bcp|mosquitto_\w+|zip|unzip)`+otherArgs+`-P\s*`+shellWord, "-P"), //nolint:misspell // the MQTT broker's name
	newForm(`\bldap\w+`+otherArgs+`-w\s*`+shellWord, "-w"),
	newForm(`\b(?:sqlplus|expdp|impdp)`+otherArgs+`\w+/([^\s@]+)`, "sqlplus", "pdp"),
	newForm(`\b(?:mysqladmin`+otherArgs+`password|redis-cli`+otherArgs+`(?i:auth)|openssl`+otherArgs+`-k)\s+`+shellWord,
		"mysqladmin", "redis-cli", "openssl"),
	newForm(`\b(?:echo|printf)\s+(?:-n\s+)?`+shellWord+`\s*\|[^\n;|&]*--password-stdin`, "--password-stdin"),
	newForm(`\b(?:lftp`+otherArgs+`-u\s*[\w.@-]+,|https?`+otherArgs+`(?:-a|--auth)[ =][\w.@-]+:)`+shellWord, "lftp", " -a", "--auth"),
	// A user and a password in one argument, as curl and smbclient take them.
	newForm(`(?:^|\s)(?:-[a-zA-Z]{0,9}u\s*|-U\s*|--(?:proxy-)?user[ =])(?:"[\w.@\\+-]*:([^"]+)"|'[\w.@\\+-]*:([^']+)'|`+
		`["']?(?:[\w.@\\+-]*:|\w+%)(?://|`+shellWord+`))`, "-"),
}

func findForms(forms []form, text string) []Span {
	var spans []Span
	for _, f := range forms {
		if slices.ContainsFunc(f.clues, func(clue string) bool { return strings.Contains(text, clue) }) {
			spans = append(spans, groups(f.pattern, text)...)
		}
	}
	return slices.DeleteFunc(spans, func(s Span) bool {
		found := text[s.Start:s.End]
		isNextFlag := strings.HasSuffix(text[:s.Start], " ") && flagStart.MatchString(found)
		return isNextFlag || reference.MatchString(found) || boolean.MatchString(found)
	})
}

// groups returns, for each match of the pattern, the first group that participated in the match.
func groups(pattern *regexp.Regexp, text string) []Span {
	var spans []Span
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if i := slices.IndexFunc(m[2:], func(at int) bool { return at >= 0 }); i >= 0 {
			spans = append(spans, Span{m[2+i], m[3+i]})
		}
	}
	return spans
}
