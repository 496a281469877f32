package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/change"
)

// inline formats a value on one line, in human-readable form.
func inline(v change.Value) string {
	switch {
	case isBinary(v):
		content := wholeText(v)
		return fmt.Sprintf("binary, %d bytes, SHA-256 %x", len(content), sha256.Sum256([]byte(content)))
	case v.Type == meaning.Text || v.Type == meaning.File:
		return unambiguous(wholeText(v))
	case v.Type == meaning.Traffic:
		return trafficText(v.Targets)
	case v.Type == meaning.SecretRef:
		return "secret " + v.Secret.GetSecret() + ":" + cmp.Or(v.Secret.GetVersion(), meaning.DefaultSecretVersion)
	}
	return string(v.JSON)
}

// wholeText returns all lines of a text or a file.
func wholeText(v change.Value) string {
	lines := make([]string, len(v.Items[0]))
	for i, line := range v.Items[0] {
		lines[i] = line.Text
	}
	return strings.Join(lines, "\n")
}

func isBinary(v change.Value) bool {
	return v.Type == meaning.File &&
		slices.ContainsFunc(v.Items[0], func(l change.Line) bool { return !utf8.ValidString(l.Text) || strings.Contains(l.Text, "\x00") })
}

// unambiguous quotes text that is empty, starts or ends with a space, or could be confused with the plan's own punctuation.
func unambiguous(text string) string {
	if text == "" || text != strings.TrimSpace(text) || strings.Contains(text, " -> ") || strings.HasPrefix(text, linePrefix) {
		return strconv.Quote(text)
	}
	return text
}

func trafficText(targets []*runpb.TrafficTarget) string {
	var parts []string
	for _, t := range targets {
		revision := cmp.Or(t.Revision, "latest")
		if t.Percent > 0 {
			parts = append(parts, fmt.Sprintf("%d%% %s", t.Percent, revision))
		}
		if t.Tag != "" {
			parts = append(parts, "tag "+t.Tag+" on "+revision)
		}
	}
	return strings.Join(parts, ", ")
}

// clip cuts text to at most n characters.
func clip(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		return string(runes[:max(0, n-3)]) + "..."
	}
	return text
}

var digestForm = regexp.MustCompile(`@sha256:([0-9a-f]{64})$`)

// shortDigests cuts the digests of two images to 12 digits, or to as many as it takes to show that they differ.
func shortDigests(from, to string) (string, string) {
	a, b := digestForm.FindStringSubmatch(from), digestForm.FindStringSubmatch(to)
	keep := 12
	for a != nil && b != nil && a[1] != b[1] && a[1][:keep] == b[1][:keep] {
		keep++
	}
	shorten := func(image string, m []string) string {
		if m == nil || keep == len(m[1]) {
			return image
		}
		return strings.TrimSuffix(image, m[1][keep:]) + "..."
	}
	return shorten(from, a), shorten(to, b)
}
