package secret

import (
	"regexp"
	"strings"
	"unicode"
)

// settingWords are the last words of names that describe an option or a location, as in KEY_MANAGER and TOKEN_URL.
const settingWords = `MANAGER|PROVIDER|BACKEND|STORE|DRIVER|SOURCE|STRATEGY|SCHEME|TYPE|MODE|METHOD|FORMAT|ALGORITHM|` +
	`NAME|PATH|FILE|DIR|URL|URI|HOST|DOMAIN|ENDPOINT|ISSUER|AUDIENCE|PROJECT|PROJECT_ID|REGION|LOCATION`

// These patterns match names in the form that the words function returns.
var (
	secretName = regexp.MustCompile(`PASSWORD|PASSWD|PASSPHRASE|SECRET|CREDENTIAL|(API|PRIVATE|ACCESS)KEY|AUTHORIZATION|API_HASH|` +
		`(TOKENS?|PASS|PASSCODE|PWD?|PSWD?|KEYS?|CREDS|WEBHOOK)(_|$)|` + // at the end of a word, as in PGPASS
		`(^|_)(AUTH|BASICAUTH|DSN|SALT|COOKIE|PAT|BEARER)(_|$)|` + // as a word
		`(^|_)(CRED|HMAC|JWT|MNEMONIC|PEPPER|PIN|PSK|SK|T?OTP_SEED)$`) // as the last word: SERVICE_JWT, but not JWT_ISSUER
	ordinaryWord = regexp.MustCompile(`((BY|COM|SUR|TRES|OVER|UNDER|LOW|HIGH|BAND|MULTI)PASS|` +
		`(MON|DON|TUR|HOC|JOC|WHIS|MIC|TURN|HOT|VAL)KEYS?)(_|$)`)
	quantityName  = regexp.MustCompile(`(^|_)(MAX|MIN|NUM|LIMIT|TOKENS|KEYS)(_|$)`)
	settingName   = regexp.MustCompile(`_(` + settingWords + `)$`)
	secretAddress = regexp.MustCompile(`WEBHOOK|SECRET_UR[LI]`)
	// harmlessName matches the name of a secret's metadata, or of a value that is meant to be public. Such a name causes no warning.
	harmlessName = regexp.MustCompile(`_(` + settingWords + `|ID|PORT|TTL|TIMEOUT|EXPIRY|LENGTH|ENABLED|HEADER|VERSION|PREFIX|` +
		`USER|USERNAME|REF)$|(^|_)(PUB|PUBLIC|PUBLISHABLE|SITE|CACHE|PARTITION|SORT|ROUTING|PRIMARY|FOREIGN|KMS)_?KEY`)
)

const (
	plainWord = `(([A-Z]?[a-z]{1,15}|[A-Z]{1,15})\d{0,4}|\d{1,4})`
	imageName = `[a-z0-9.-]+\.[a-z]+(/[a-z0-9._-]+)+(:[\w.-]+)?`
)

// These match values.
var (
	boolean = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|enabled|disabled|none|null)$`)
	digits  = regexp.MustCompile(`^[-+]?(\d{3,19}|\d{7,19}\.\d+)$`)
	// quantity is a number that may have a unit, or a duration.
	quantity = regexp.MustCompile(`^([-+]?\d{1,6}(\.\d+)?([eE][-+]?\d{1,2}|ms|[smhd%]|[kKMG]i?B?)?|(\d{1,4}(ms|[dhms])){2,4})$`)
	// reference matches a value that only points to a credential: a secret's URI, a variable or a command substitution.
	reference = regexp.MustCompile(`^((?i:bearer|basic|token) )?((secret|sm)://\S+|\$[A-Z_][A-Z0-9_]*|\$\{\w+\}|` +
		`(\$\(([^()]|\([^()]*\))+\)[:/.@_-]?)+)$`)
	resourceName = regexp.MustCompile(`^projects/[a-z0-9-]+(/[a-zA-Z]+/[\w.-]+)+$`)
	plainWords   = regexp.MustCompile(`^[./]*` + plainWord + `([-_./]+` + plainWord + `)*/?$`)
	constant     = regexp.MustCompile(`^[A-Z]{2,}(_[A-Z]+\d{0,4}|_\d{1,4})+$`)
	address      = regexp.MustCompile(`^(https?://[a-z0-9.-]+(:\d+)?([-_./]+` + plainWord + `)*/?|` + imageName + `(@sha256:\w+)?)$`)
	// harmlessValue matches a setting, a path or a placeholder. Such a value causes no warning, but could still be a credential.
	harmlessValue = regexp.MustCompile(`(?i)^(required|optional|/[\w.-]+(/[\w.-]+)+|\.?/[\w-]+\.\w+|projects/\S+|` +
		`\$\{.*\}|%\w+%|\{\{.*\}\})$`)
)

// byName reports whether the name makes the value a possible credential.
func byName(name, value string) bool {
	return namesSecret(name) && !IsHarmless(name, value) && !isSetting(words(name), value)
}

// IsHarmless reports whether the value is clearly not a credential, because it is empty, a boolean, a number or a
// reference. A number with three or more digits is not harmless if the name refers to the credential itself, as
// DB_PASSWORD does and TOKEN_TTL does not.
func IsHarmless(name, value string) bool {
	if digits.MatchString(value) {
		return !endsInSecret(words(name)) || quantityName.MatchString(words(name))
	}
	return value == "" || boolean.MatchString(value) || quantity.MatchString(value) || reference.MatchString(value)
}

// isSetting reports whether the value is an ordinary setting even though its name mentions a credential, as in
// KEY_MANAGER=GOOGLE_CLOUD_KMS.
func isSetting(name, value string) bool {
	if endsInSecret(name) || secretAddress.MatchString(name) {
		return resourceName.MatchString(value)
	}
	isChoice := settingName.MatchString(name) && plainWords.MatchString(value)
	isConstant := constant.MatchString(value) && !strings.Contains(name, "PASS")
	return isChoice || isConstant || address.MatchString(value) || resourceName.MatchString(value)
}

func namesSecret(name string) bool {
	name = words(name)
	return secretName.MatchString(name) && secretName.MatchString(ordinaryWord.ReplaceAllString(name, "X_"))
}

func endsInSecret(name string) bool { return namesSecret(name[strings.LastIndexByte(name, '_')+1:]) }

// words returns the words of a name in upper case, joined by underscores. For example, stripeApiKey2 becomes STRIPE_API_KEY.
func words(name string) string {
	var b strings.Builder
	previous := '_'
	for _, r := range name {
		startsWord := !unicode.IsLetter(previous) || unicode.IsLower(previous) && unicode.IsUpper(r)
		if startsWord && b.Len() > 0 && unicode.IsLetter(r) {
			b.WriteByte('_')
		}
		if previous = r; unicode.IsLetter(r) {
			b.WriteRune(unicode.ToUpper(r))
		}
	}
	return b.String()
}
