package change

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/runcue/runcue/internal/secret"
)

// known is a sorted list of credentials, in each of their encodings.
type known []string

// newKnown indexes the credentials. It also indexes each line of a multi-line credential, because logs show lines separately.
func newKnown(credentials []string) known {
	var k known
	for _, credential := range slices.Compact(slices.Sorted(slices.Values(credentials))) {
		k = append(k, credential)
		for line := range strings.Lines(credential) {
			if strings.Trim(line, "{}[], \t\r\n") != "" { // skip lines of a key file that have only punctuation
				k = append(k, encodings(strings.TrimSpace(line))...)
			}
		}
	}
	slices.Sort(k)
	return slices.Compact(k)
}

// encodings returns the forms in which a program may print text: unchanged, escaped for Go or JSON, URL-encoded, and URL-decoded.
func encodings(text string) []string {
	inGo := strconv.Quote(text)
	inJSON, _ := json.Marshal(text)      // marshaling a string cannot fail
	decoded, _ := url.PathUnescape(text) // on an error it is empty, which matches nothing
	return []string{text, inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(text), url.PathEscape(text), decoded}
}

// in returns the span of each credential in text. The spans may overlap.
func (k known) in(text string) []secret.Span {
	var spans []secret.Span
	for start := range len(text) {
		if n := k.longestPrefix(text[start:]); n > 0 {
			spans = append(spans, secret.Span{Start: start, End: start + n})
		}
	}
	return spans
}

// longestPrefix returns the length of the longest credential that is a prefix of text, or 0.
func (k known) longestPrefix(text string) int {
	for text != "" {
		i, found := slices.BinarySearch(k, text)
		if found {
			return len(text)
		}
		// Any credential that is a prefix of text is also a prefix of the entry that sorts just before text.
		// So continue with the prefix that the two share.
		shared := 0
		for i > 0 && shared < len(k[i-1]) && k[i-1][shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return 0
}

// HideIn returns a copy of lines in which the credentials, and anything else that looks like one, are replaced with Hidden.
func HideIn(lines, credentials []string) []string {
	k, hidden := newKnown(credentials), slices.Clone(lines)
	for i, line := range lines {
		for _, span := range slices.Backward(secret.Merge(k.in(line), secret.Find("", line))) {
			hidden[i] = hidden[i][:span.Start] + Hidden + hidden[i][span.End:]
		}
	}
	return hidden
}
