package diag

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word most likely misspells, or "" if none
// is close. Case, hyphens and underscores do not count as differences.
func Closest(word string, candidates []string) string {
	word = Fold(word)
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, c := range candidates {
		d := levenshtein.ComputeDistance(word, Fold(c))
		if d < len(word) && (d < bestDistance || d == bestDistance && c < best) {
			best, bestDistance = c, d
		}
	}
	return best
}

// DidYouMean returns a message suffix that suggests the closest candidate, or "" if none is close.
func DidYouMean(word string, candidates []string) string { return Propose(Closest(word, candidates)) }

// Propose returns the message suffix `; did you mean "name"?`, or "" if name is empty.
func Propose(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", name)
}

// Fold normalizes a name by lowering its case and removing underscores and hyphens, so that its camelCase, snake_case
// and kebab-case forms are equal.
func Fold(word string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(word), "_", ""), "-", "")
}
