package secret

import (
	"encoding/base64"
	"regexp"
	"strings"
	"unicode"
)

const (
	shortestToken = 16
	// publicWords label values that look random, but only identify a version of something.
	publicWords = `sha\d*|md5|commit|digest|checksum|hash|revision|version|image`
)

var (
	publicName = regexp.MustCompile(`(?i)(` + publicWords + `)$`)
	// publicToken matches a labelled hash, a commit hash or a part of a UUID, and an image with its tag.
	publicToken = regexp.MustCompile(`(?i:\b(` + publicWords + `))["']?[:= -]+["']?[\w+/]+|(\b|_)([0-9a-f]{40}|[0-9a-f]{7,16})(\b|_)|` +
		`(^|[\s="'])` + imageName + `[:@][\w.:@-]+`)
	// tokens are ordered from a whole word down to a run of letters and digits, so that a path or a prefix cannot disguise a token.
	tokens = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|[\s="',])([\w+/!#$%^&*~-]{16,}=*)`),
		regexp.MustCompile(`([\w+-]{16,}=*)`),
		regexp.MustCompile(`([A-Za-z0-9]{16,})`),
	}
	routeStart = regexp.MustCompile(`^/[a-z]{3,}/`)
	longPart   = regexp.MustCompile(`[^-_/]{11}`)
	host       = regexp.MustCompile(`^(https?://)?([a-z0-9-]+\.){2,}[a-z]+$`)
	longHex    = regexp.MustCompile(`[0-9a-fA-F]{24,}`)
)

// findRandom returns the tokens that look random.
func findRandom(name, text string) []Span {
	isPlain := rarity(text) < leastRarity(shortestToken) && !longHex.MatchString(text) // a quick test that rules out most values
	if isPlain || publicName.MatchString(name) {
		return nil
	}
	text = publicToken.ReplaceAllStringFunc(text, func(token string) string { return strings.Repeat(" ", len(token)) })
	var spans []Span
	for _, pattern := range tokens {
		for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
			token := text[m[2]:m[3]]
			if routeStart.MatchString(token) { // the later patterns check each segment of a path
				continue
			}
			isHexKey := longHex.FindString(token) == token && strings.ContainsAny(token, "0123456789") && strings.ContainsAny(token, "abcdefABCDEF")
			if isHexKey || longPart.MatchString(token) && rarity(token) >= leastRarity(len(token)) && !encodesHost(token) {
				spans = append(spans, Span{m[2], m[3]})
			}
		}
	}
	return spans
}

// encodesHost reports whether the token is only a host's name or URL in base64.
func encodesHost(token string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(token, "="))
	return err == nil && host.Match(decoded)
}

// leastRarity returns the minimum rarity at which a token of the given length looks random.
func leastRarity(length int) int { return 3 + length*3/10 }

// rarity counts the characters that are rare in ordinary words: a change between letter and digit, a change
// to upper case, a symbol, and a third consecutive consonant. About half of a random token's characters
// count, and about a fifth of an identifier's.
func rarity(token string) int {
	count, consonants, previous := 0, 0, '-'
	for _, r := range token {
		mixes := unicode.IsDigit(previous) && unicode.IsLetter(r) || unicode.IsLetter(previous) && unicode.IsDigit(r)
		rises := unicode.IsLower(previous) && unicode.IsUpper(r)
		if consonants++; !unicode.IsLetter(r) || strings.ContainsRune("aeiouAEIOU", r) {
			consonants = 0
		}
		if isRare := mixes || rises || consonants >= 3 || strings.ContainsRune("!#$^&*~", r); isRare && r != previous {
			count++
		}
		previous = r
	}
	return count
}
