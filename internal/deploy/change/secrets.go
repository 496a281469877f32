package change

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/secret"
)

// A side is the value before or after a change, with the parts of it to hide.
type side struct {
	meaning.Value
	// secrets holds the parts to hide in each of the Texts. It may be nil if there are none.
	secrets [][]secret.Span
}

// findSecrets finds the parts to hide in the old and the new value. name is the value's name from nameOf, or "".
func findSecrets(name string, from, to meaning.Value) (before, after side) {
	before, after = withSecrets(name, from), withSecrets(name, to)
	// If either side is a credential or a reference to a secret, treat the other side as a credential too.
	if before.isCredential() || after.isCredential() {
		return whollySecret(name, from), whollySecret(name, to)
	}
	return before, after
}

func withSecrets(name string, v meaning.Value) side {
	switch v.Type {
	case meaning.Text, meaning.File:
		return side{v, [][]secret.Span{secret.Find(name, v.Texts[0])}}
	case meaning.List:
		return side{v, secret.FindInArgs(v.Texts)}
	}
	return side{Value: v}
}

// whollySecret marks a whole text value as secret, unless it is clearly not a credential.
func whollySecret(name string, v meaning.Value) side {
	if v.Type != meaning.Text || secret.IsHarmless(name, v.Texts[0]) {
		return side{Value: v}
	}
	return side{v, [][]secret.Span{allOf(v.Texts[0])}}
}

func (s side) hides() bool {
	return slices.ContainsFunc(s.secrets, func(spans []secret.Span) bool { return len(spans) > 0 })
}

func (s side) hiddenParts() []string {
	var parts []string
	for i, spans := range s.secrets {
		for _, span := range spans {
			parts = append(parts, s.Texts[i][span.Start:span.End])
		}
	}
	return parts
}

// isCredential reports whether the whole value is a credential, or a reference to one.
func (s side) isCredential() bool {
	return s.Type == meaning.SecretRef || s.Type == meaning.Text && slices.Equal(s.hiddenParts(), s.Texts)
}

// hideKnown hides each known credential that occurs in the value, and returns the ones that it found.
func (s side) hideKnown(k known) (found []string) {
	for i := range s.secrets {
		text := s.Texts[i]
		spans := secret.Merge(slices.DeleteFunc(k.in(text), func(span secret.Span) bool { return occursByChance(text, span) }))
		for _, span := range spans {
			found = append(found, text[span.Start:span.End])
		}
		s.secrets[i] = secret.Merge(s.secrets[i], spans)
	}
	return found
}

// Short credentials match less freely. One that has fewer than shortestPart bytes must match a whole word.
// One that has fewer than shortestWord bytes must match the whole value.
const shortestWord, shortestPart = 4, 6

// occursByChance reports whether the match at span is too short to be treated as a credential.
func occursByChance(text string, span secret.Span) bool {
	part := text[span.Start:span.End]
	switch {
	case len(part) >= shortestPart:
		return false
	case secret.IsHarmless("", part):
		return true
	case len(part) < shortestWord:
		return part != text
	}
	before, _ := utf8.DecodeLastRuneInString(text[:span.Start])
	after, _ := utf8.DecodeRuneInString(text[span.End:])
	return unicode.In(before, unicode.Letter, unicode.Digit) || unicode.In(after, unicode.Letter, unicode.Digit)
}

// hideUnlike completely hides each text of s that does not also occur in other.
func (s side) hideUnlike(other side) {
	for i := range s.secrets {
		if text := s.Texts[i]; text != "" && !slices.Contains(other.Texts, text) {
			s.secrets[i] = allOf(text)
		}
	}
}

func allOf(text string) []secret.Span { return []secret.Span{{Start: 0, End: len(text)}} }

// SecretsIn returns the hidden parts of the changes' values.
func SecretsIn(changes []Change) []string {
	var parts []string
	for _, c := range changes {
		parts = append(append(parts, c.before.hiddenParts()...), c.after.hiddenParts()...)
	}
	return parts
}

// SecretsOf returns the given credentials, plus the parts of the resources' values that a plan would hide.
func SecretsOf(credentials []string, resources ...kind.Root) []string {
	return slices.Concat(credentials, search(Fleet{Resources: resources}).parts)
}

// HideKnown replaces the given credentials in a text. Unlike HideIn, it does not guess at others.
func HideKnown(text string, secrets []string) string {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < shortestPart })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one credential may contain another
	for _, s := range secrets {
		text = strings.ReplaceAll(text, s, secret.Hidden)
	}
	return text
}
