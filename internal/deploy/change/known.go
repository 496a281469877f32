package change

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/runcue/runcue/internal/secret"
)

// known holds credentials in each of their spellings, sorted.
type known []string

// newKnown indexes the credentials. Each line of one counts too, since a log shows them one at a time.
func newKnown(credentials []string) known {
	var k known
	for _, credential := range slices.Compact(slices.Sorted(slices.Values(credentials))) {
		k = append(k, credential)
		for line := range strings.Lines(credential) {
			if strings.Trim(line, "{}[], \t\r\n") != "" { // a key file's lone brackets are no secret
				k = append(k, spellings(strings.TrimSpace(line))...)
			}
		}
	}
	slices.Sort(k)
	return slices.Compact(k)
}

// spellings returns the ways in which a program may print the text: as it is, in quotes, and into or out of a URL.
func spellings(text string) []string {
	inGo := strconv.Quote(text)
	inJSON, _ := json.Marshal(text)      // a string cannot fail
	decoded, _ := url.PathUnescape(text) // on an error it is empty, which matches nothing
	return []string{text, inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(text), url.PathEscape(text), decoded}
}

// in returns each place where the text holds a credential. The spans may overlap.
func (k known) in(text string) []secret.Span {
	var spans []secret.Span
	for start := range len(text) {
		if n := k.longestPrefix(text[start:]); n > 0 {
			spans = append(spans, secret.Span{Start: start, End: start + n})
		}
	}
	return spans
}

// longestPrefix returns the length of the longest credential that starts the text, or 0.
func (k known) longestPrefix(text string) int {
	for text != "" {
		i, found := slices.BinarySearch(k, text)
		if found {
			return len(text)
		}
		// A credential that starts the text also starts the entry that sorts just before the text.
		shared := 0
		for i > 0 && shared < len(k[i-1]) && k[i-1][shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return 0
}

// HideIn returns the lines with Hidden for each of the credentials, and for whatever else looks like one.
func HideIn(lines, credentials []string) []string {
	k, hidden := newKnown(credentials), slices.Clone(lines)
	for i, line := range lines {
		for _, span := range slices.Backward(secret.Merge(k.in(line), secret.Find("", line))) {
			hidden[i] = hidden[i][:span.Start] + Hidden + hidden[i][span.End:]
		}
	}
	return hidden
}
