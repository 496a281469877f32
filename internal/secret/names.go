package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A name is checked by its words, in upper case.
var (
	// A stem counts anywhere in a word, and an ending at its end, as in PGPASS.
	secretStems = []string{
		"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "CREDENTIAL", "APIKEY", "PRIVATEKEY", "ACCESSKEY", "AUTHORIZATION",
	}
	secretEndings = []string{"TOKEN", "TOKENS", "PASS", "PASSCODE", "PW", "PWD", "PSW", "PSWD", "KEY", "KEYS", "CREDS", "WEBHOOK"}
	secretWords   = []string{"AUTH", "BASICAUTH", "DSN", "SALT", "COOKIE", "PAT", "BEARER"}
	// These count only at the end of a name: SERVICE_JWT is a credential, and JWT_ISSUER is none.
	secretLastWords = []string{"CRED", "HMAC", "JWT", "MNEMONIC", "PEPPER", "PSK", "SK"}
	// ordinaryWord matches the words that have such an ending by chance.
	ordinaryWord = regexp.MustCompile(`(BY|COM|SUR|TRES|OVER|UNDER|LOW|HIGH|BAND|MULTI)PASS$|` +
		`(MON|DON|TUR|HOC|JOC|WHIS|MIC|TURN|HOT|VAL)KEYS?$`)

	// These names only say something about a secret, or hold what is meant to be seen.
	harmlessName = regexp.MustCompile(`_(ID|NAME|PATH|FILE|DIR|URL|URI|HOST|DOMAIN|ENDPOINT|PORT|TTL|TIMEOUT|EXPIRY|LENGTH|ENABLED|` +
		`HEADER|TYPE|MODE|METHOD|PROVIDER|ISSUER|AUDIENCE|VERSION|PREFIX|ALGORITHM|USER|USERNAME|REF)$|` +
		`(^|_)(PUB|PUBLIC|PUBLISHABLE|SITE|CACHE|PARTITION|SORT|ROUTING|PRIMARY|FOREIGN|KMS)_?KEY`)
	quantityWords = []string{"MAX", "MIN", "NUM", "LIMIT", "TOKENS", "KEYS"}
)

var (
	boolean = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|enabled|disabled|none|null)$`)
	// shortNumber may have a unit, as a duration or a size has.
	shortNumber = regexp.MustCompile(`^[-+]?\d{1,6}(\.\d+)?([eE][-+]?\d{1,2}|ms|[smhd%]|[kKMG]i?B?)?$`)
	duration    = regexp.MustCompile(`^(\d{1,4}(ms|[dhms])){2,4}$`)
	longNumber  = regexp.MustCompile(`^[-+]?\d{7,19}(\.\d+)?$`)
	// reference matches what only says where the value is: a secret's address, a variable or a command's output.
	reference = regexp.MustCompile(`^((?i:bearer|basic|token) )?((secret|sm)://\S+|\$[A-Z_][A-Z0-9_]*|\$\{\w+\}|` +
		`(\$\(([^()]|\([^()]*\))+\)[:/.@_-]?)+)$`)

	// These values are a setting, a path or a placeholder. They are worth no warning, but might be a credential all the same.
	harmlessValue = regexp.MustCompile(`(?i)^(required|optional|/[\w.-]+(/[\w.-]+)+|\.?/[\w-]+\.\w+|projects/\S+|` +
		`\$\{.*\}|%\w+%|\{\{.*\}\})$`)
)

// byName reports whether the name makes the value a possible credential.
func byName(name, value string) bool { return namesSecret(name) && !Evident(name, value) }

// Evident reports whether the value is evidently no credential: it is empty, a
// boolean, a number or a reference. More than six digits are no number if the
// name is that of the credential itself, as DB_PASSWORD is and TOKEN_TTL is not.
func Evident(name, value string) bool {
	if longNumber.MatchString(value) {
		w := words(name)
		counts := slices.ContainsFunc(w, func(word string) bool { return slices.Contains(quantityWords, word) })
		return counts || len(w) == 0 || !isSecretWord(w[len(w)-1])
	}
	isNumber := shortNumber.MatchString(value) || duration.MatchString(value)
	return value == "" || boolean.MatchString(value) || isNumber || reference.MatchString(value)
}

func namesSecret(name string) bool {
	w := words(name)
	return slices.ContainsFunc(w, isSecretWord) || len(w) > 0 && slices.Contains(secretLastWords, w[len(w)-1])
}

func describesSecret(name string) bool {
	return harmlessName.MatchString(strings.Join(words(name), "_"))
}

func isSecretWord(word string) bool {
	hasStem := slices.ContainsFunc(secretStems, func(stem string) bool { return strings.Contains(word, stem) })
	hasEnding := slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	return hasStem || hasEnding && !ordinaryWord.MatchString(word) || slices.Contains(secretWords, word)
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
