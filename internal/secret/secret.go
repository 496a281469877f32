// Package secret guesses whether a literal value is a credential. It takes a
// name and a value, and never keeps or prints either.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A name is judged by its words, in upper case.
var (
	// These count anywhere in a word.
	secretStems = []string{"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "CREDENTIAL", "APIKEY", "PRIVATEKEY", "ACCESSKEY", "AUTHORIZATION"}
	secretWords = []string{"PASS", "PWD", "PW", "AUTH", "KEY", "KEYS", "DSN", "SALT", "COOKIE", "PAT", "BEARER", "WEBHOOK"}

	// These names only say something about a secret, or hold what is meant to be seen.
	harmlessName = regexp.MustCompile(`_(ID|NAME|PATH|FILE|DIR|URL|URI|HOST|DOMAIN|ENDPOINT|PORT|TTL|TIMEOUT|EXPIRY|LENGTH|ENABLED|` +
		`HEADER|TYPE|MODE|METHOD|PROVIDER|ISSUER|AUDIENCE|VERSION|PREFIX|ALGORITHM|USER|USERNAME|REF)$|` +
		`(^|_)(PUBLIC|PUBLISHABLE|SITE|CACHE|PARTITION|SORT|ROUTING|PRIMARY|KMS)_KEY`)
	// These values are a setting, a reference or a placeholder.
	harmlessValue = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|none|enabled|disabled|required|optional|\d{0,6}|/[\w.-]+(/[\w.-]+)+|\.?/[\w-]+\.\w+|projects/\S+|\$\{.*\}|%\w+%|\{\{.*\}\})$`)
)

// forms lists what a credential looks like. A pattern is tried only on text that
// holds one of its clues, since most values hold none and a large fleet has many.
var forms = []struct {
	clues   []string
	pattern *regexp.Regexp
}{
	// A URL with a password, and the same in MySQL's form.
	{[]string{"@"}, regexp.MustCompile(`://[^/\s:@]*:[^/\s]+@|^[\w.-]+:[^/\s]+@(tcp|unix)\(`)},
	{[]string{"=", `"`}, regexp.MustCompile(`(?i)(password|passwd|pwd|secret|token|(api|account|access)[-_]?key)"?\s*(=|":)\s*"?[^\s"&;]+`)},
	{[]string{" "}, regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----|(?i:\bbearer )[\w.~+/-]{12,}`)},
	{[]string{"hooks.slack.com"}, regexp.MustCompile(`hooks\.slack\.com/services/`)},
	{[]string{"AKIA", "AIza", "ya29.", "eyJ"}, regexp.MustCompile(`\b(AKIA[0-9A-Z]{16}|AIza[\w-]{35}|ya29\.[\w-]{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.)`)},
	{[]string{"_"}, regexp.MustCompile(`\b(gh[pousr]_\w{20,}|github_pat_\w{20,}|[sr]k_(live|test)_\w{10,})`)},
	{[]string{"glpat-", "xox", "sk-"}, regexp.MustCompile(`\b(glpat-[\w-]{20,}|xox[abprs]-[\w-]{10,}|sk-[\w-]{20,})`)},
}

var (
	// setting finds the name in NAME=x, "name": x, name: x and --name x.
	setting = regexp.MustCompile(`([\w.-]+)["']?\s*=|([\w.-]+)(?:["']\s*:|:\s)|\B-([\w.-]+)\s`)
	// userInfo finds a URL with a token for a user, or with a slash in its password.
	userInfo = regexp.MustCompile(`://(?:[\w.~-]{20,}|[^/\s:@]*:\d*[^\d/\s]\S*)@`)
)

// Likely reports whether the value is probably a credential. It errs towards
// no, and suits a warning.
func Likely(name, value string) bool {
	w := words(name)
	return InValue(value) || namesSecret(w) && !harmlessName.MatchString(strings.Join(w, "_")) && !harmlessValue.MatchString(value)
}

// Possible reports whether the value could be a credential. It errs towards
// yes, and suits hiding.
func Possible(name, value string) bool {
	return InValue(value) || value != "" && namesSecret(words(name))
}

// InValue reports whether the text holds a credential of a well-known form,
// whatever it is called.
func InValue(text string) bool {
	for _, form := range forms {
		if slices.ContainsFunc(form.clues, func(clue string) bool { return strings.Contains(text, clue) }) && form.pattern.MatchString(text) {
			return true
		}
	}
	return false
}

// Within reports whether a credential could be part of the text, as in a command
// line or a configuration file. It errs towards yes, and suits hiding.
func Within(text string) bool {
	return InValue(text) || userInfo.MatchString(text) ||
		slices.ContainsFunc(setting.FindAllStringSubmatch(text, -1), func(m []string) bool { return namesSecret(words(m[1] + m[2] + m[3])) })
}

func namesSecret(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(secretWords, word) || strings.HasSuffix(strings.TrimSuffix(word, "S"), "TOKEN") ||
			slices.ContainsFunc(secretStems, func(stem string) bool { return strings.Contains(word, stem) })
	})
}

// words splits a name at punctuation and where camel case starts a word.
func words(name string) []string {
	var b strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToUpper(r))
		previous = r
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
