package graph

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/runcue/runcue/internal/api/addr"
)

// hostsIn yields each whole host of the form LABEL.LABEL.run.app, in lower case.
func hostsIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		text := unescape(text)
		if strings.Count(text, ".") < 3 {
			return
		}
		for word := range strings.FieldsFuncSeq(text, endsHost) {
			// Dots and hyphens at either end are punctuation, as in "${API:-host}".
			word = strings.Trim(word, ".-")
			suffix := word[max(0, len(word)-len(addr.Domain)):]
			isHost := strings.EqualFold(suffix, addr.Domain) && strings.Count(word, ".") == 3 && !strings.Contains(word, "..")
			if isHost && !yield(strings.ToLower(word)) {
				return
			}
		}
	}
}

func endsHost(r rune) bool {
	inHost := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '.'
	return !inHost
}

// unescape decodes percent and backslash escapes, so that the end of "%2F" or "\n" is not mistaken for the start of a host.
// Escapes can nest, as in a redirect URL inside a redirect URL.
func unescape(text string) string {
	const maxDepth = 4
	for range maxDepth {
		if !strings.ContainsAny(text, `%\`) {
			break
		}
		var b strings.Builder
		for rest := text; rest != ""; {
			var r rune
			r, rest = cutRune(rest)
			b.WriteRune(r)
		}
		text = b.String()
	}
	return text
}

// cutRune reads one character, which may be an escape.
func cutRune(text string) (r rune, rest string) {
	if text[0] == '%' && len(text) >= 3 {
		if code, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return rune(code), text[3:]
		}
	}
	if r, _, rest, err := strconv.UnquoteChar(text, 0); err == nil {
		return r, rest
	}
	r, size := utf8.DecodeRuneInString(text)
	return r, text[size:]
}
