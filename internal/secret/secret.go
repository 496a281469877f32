// Package secret guesses whether a literal value is a credential. It takes a
// name and a value, and never keeps or prints either.
package secret

import (
	"regexp"
	"strings"
)

var (
	// A name is tested with its words in upper case and joined by underscores.
	secretName = regexp.MustCompile(`PASSWORD|PASSWD|PASSPHRASE|SECRET|CREDENTIAL|TOKENS?(_|$)|APIKEY|PRIVATEKEY|AUTHORIZATION|` +
		`(^|_)(PASS|PWD|PW|AUTH|KEYS?|DSN|SALT|COOKIE|PAT|BEARER|WEBHOOK)(_|$)`)
	// These names only say something about a secret, or hold what is meant to be seen.
	harmlessName = regexp.MustCompile(`_(ID|NAME|PATH|FILE|DIR|URL|URI|HOST|DOMAIN|ENDPOINT|PORT|TTL|TIMEOUT|EXPIRY|LENGTH|ENABLED|` +
		`HEADER|TYPE|MODE|METHOD|PROVIDER|ISSUER|AUDIENCE|VERSION|PREFIX|ALGORITHM|USER|USERNAME|REF)$|` +
		`(^|_)(PUBLIC|PUBLISHABLE|SITE|CACHE|PARTITION|SORT|ROUTING|PRIMARY|KMS)_KEY`)
	// These values are a setting, a reference or a placeholder.
	harmlessValue = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|none|\d{0,6}|/[\w.-]+(/[\w.-]+)+|projects/\S+|\$\{.*\}|%\w+%|\{\{.*\}\})$`)

	secretValue = regexp.MustCompile(`://[^/\s:@]*:[^/\s]+@|` + // a URL with a password
		`^[\w.-]+:[^/\s]+@(tcp|unix)\(|` + // the same in MySQL's form
		`(?i:(password|passwd|pwd|secret|token|api[-_]?key)"?\s*(=|":)\s*"?[^\s"&;]+)|` +
		`-----BEGIN [A-Z ]*PRIVATE KEY-----|hooks\.slack\.com/services/|(?i:\bbearer )[\w.~+/-]{12,}|` +
		`\b(AKIA[0-9A-Z]{16}|AIza[\w-]{35}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{10,}|` +
		`[sr]k_(live|test)_\w{10,}|sk-[\w-]{20,}|ya29\.[\w-]{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.)`)

	wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|[-. ]`)
)

// Likely reports whether the value is probably a credential. It errs towards
// no, and suits a warning.
func Likely(name, value string) bool {
	if InValue(value) {
		return true
	}
	name = words(name)
	return secretName.MatchString(name) && !harmlessName.MatchString(name) && !harmlessValue.MatchString(value)
}

// Possible reports whether the value could be a credential. It errs towards
// yes, and suits hiding.
func Possible(name, value string) bool {
	return InValue(value) || value != "" && secretName.MatchString(words(name))
}

// InValue reports whether the text holds a credential of a well-known form,
// whatever it is called.
func InValue(text string) bool { return secretValue.MatchString(text) }

func words(name string) string {
	return strings.ToUpper(wordBreak.ReplaceAllString(name, "${1}_${2}"))
}
