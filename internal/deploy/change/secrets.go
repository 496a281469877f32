package change

import (
	"slices"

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

// findSecrets takes the name that the user gave the value, or "".
func findSecrets(name string, from, to meaning.Value) (before, after side) {
	before, after = withSecrets(name, from), withSecrets(name, to)
	// A credential that has only moved, as to a flag with a shorter name, is still one.
	wasHidden, isHidden := before.hiddenParts(), after.hiddenParts()
	before.hideAlso(isHidden, wasHidden)
	after.hideAlso(wasHidden, isHidden)
	// What replaces a credential or a reference to one, or is replaced by it, is a credential too.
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

// whollySecret hides all of a text, unless it is evidently no credential.
func whollySecret(name string, v meaning.Value) side {
	if v.Type != meaning.Text || secret.Evident(name, v.Texts[0]) {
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

// hideAlso hides each place that holds one of the parts, unless that part is known to be hidden.
func (s side) hideAlso(parts, known []string) {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return slices.Contains(known, part) })
	for i := range s.secrets {
		s.secrets[i] = secret.Extend(s.secrets[i], s.Texts[i], parts)
	}
}

// isCredential reports whether the whole value is a credential, or a reference to one.
func (s side) isCredential() bool {
	return s.Type == meaning.SecretRef || s.Type == meaning.Text && slices.Equal(s.hiddenParts(), s.Texts)
}

// Hide hides the credentials in the changes, whatever the fields are called.
func Hide(changes []Change, credentials []string) {
	for i := range changes {
		c := &changes[i]
		was, is := c.before.hideCredentials(credentials), c.after.hideCredentials(credentials)
		if !slices.Equal(was, is) && len(is) > 0 { // the one that is replaced is not known, so it could be anywhere
			c.before.hideUnlike(c.after)
		}
		c.Secret = c.before.hides() || c.after.hides()
	}
}

// hideCredentials hides each of the credentials that the value holds, and returns those. A short one must be a whole text.
func (s side) hideCredentials(credentials []string) (found []string) {
	for i := range s.secrets {
		text := s.Texts[i]
		for _, span := range secret.Extend(nil, text, credentials) {
			found = append(found, text[span.Start:span.End])
		}
		s.secrets[i] = secret.Extend(s.secrets[i], text, credentials)
		if slices.Contains(credentials, text) && !secret.Evident("", text) {
			s.secrets[i] = allOf(text)
			found = append(found, text)
		}
	}
	return found
}

// hideUnlike hides all of each text that the other side does not have.
func (s side) hideUnlike(other side) {
	for i := range s.secrets {
		if text := s.Texts[i]; text != "" && !slices.Contains(other.Texts, text) {
			s.secrets[i] = allOf(text)
		}
	}
}

func allOf(text string) []secret.Span { return []secret.Span{{Start: 0, End: len(text)}} }

// SecretsIn returns the hidden parts of the changes' new values.
func SecretsIn(changes []Change) []string {
	var parts []string
	for _, c := range changes {
		parts = append(parts, c.after.hiddenParts()...)
	}
	return parts
}

// SecretsOf returns the parts of the resources' values that a plan with those credentials would hide.
func SecretsOf(credentials []string, resources ...kind.Root) []string {
	var parts []string
	for _, r := range resources {
		for _, x := range meaning.Contents(r) {
			value := withSecrets(userGivenName(x.Path), x.After)
			value.hideCredentials(credentials)
			parts = append(parts, value.hiddenParts()...)
		}
	}
	return parts
}
