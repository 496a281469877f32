// Package secret guesses which parts of a text are credentials. It uses three heuristics: the value's name (names.go
// and settings.go), well-known formats (forms.go), and tokens that look random (random.go).
package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Hidden is the text that replaces a credential in output.
const Hidden = "(hidden)"

// A Span is the bytes text[Start:End] of a text.
type Span struct{ Start, End int }

// Likely reports whether the value is probably a credential. It avoids false positives, so use it to decide whether to warn.
func Likely(name, value string) bool {
	return InValue(value) || byName(name, value) && !harmlessName.MatchString(words(name)) && !harmlessValue.MatchString(value)
}

// Possible reports whether the value could be a credential.
// It avoids false negatives, so use it to decide whether to hide a value in an error message.
func Possible(name, value string) bool {
	return InValue(value) || namesSecret(name) && !IsHarmless(name, value)
}

// InValue reports whether the text contains a credential in a well-known format, regardless of its name.
func InValue(text string) bool {
	return len(findForms(knownForms, text)) > 0 || strings.ContainsAny(text, `="`) && len(findSettings(text, sureSetting.MatchString)) > 0
}

// upperCaseSetting matches the start of an env var that is written as in YAML, such as "DB_PASSWORD: ".
var upperCaseSetting = regexp.MustCompile(`\b[A-Z][A-Z0-9]*_[A-Z0-9_]+: `)

// InProse is like InValue for text that a person wrote, such as a commit message. It does not take "auth: fix login" for a setting.
func InProse(text string) bool {
	hasSetting := upperCaseSetting.MatchString(text) && len(findSettings(text, namesSecret)) > 0
	return InValue(text) || hasSetting || len(findForms(passwordFlags, text)) > 0
}

// Within reports whether a credential could be part of the text, as in a command line or a configuration file.
func Within(text string) bool { return len(Find("", text)) > 0 }

// Find returns the parts of a value that could be credentials, as sorted spans that do not overlap.
// If the name indicates a credential, the result is the whole value. The name may be empty.
func Find(name, value string) []Span {
	if byName(name, value) {
		return []Span{{0, len(value)}}
	}
	return Merge(findSettings(value, namesSecret), findRandom(name, value),
		findForms(knownForms, value), findForms(possibleForms, value), findForms(passwordFlags, value))
}

var (
	flagAlone     = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)
	nameWithValue = regexp.MustCompile(`^([\w.-]+)=`)
	// shellScriptFlag matches the flag after which a shell takes a script, as in "sh -ec".
	shellScriptFlag = regexp.MustCompile(`^-[a-z]{0,3}c$`)
	shellSyntax     = regexp.MustCompile(`[\s"';|&]`)
)

// FindInArgs is like Find for each argument of a command line. It treats a flag as the name of the argument that follows it.
func FindInArgs(args []string) [][]Span {
	// No shell splits these arguments, so mask shell syntax to keep each argument a single word.
	var line strings.Builder
	for _, arg := range args {
		line.WriteString(shellSyntax.ReplaceAllString(arg, "_") + " ")
	}
	passwords := Merge(findForms(passwordFlags, line.String()))

	found := make([][]Span, len(args))
	previous, start := "", 0
	for i, arg := range args {
		found[i] = findInArg(previous, arg)
		for ; len(passwords) > 0 && passwords[0].Start < start+len(arg); passwords = passwords[1:] {
			found[i] = Merge(found[i], []Span{{passwords[0].Start - start, len(arg)}})
		}
		previous, start = arg, start+len(arg)+1
	}
	return found
}

func findInArg(previous, arg string) []Span {
	followsFlag := flagAlone.MatchString(previous)
	if followsFlag && takesValue(previous, arg) && byName(previous, arg) {
		return []Span{{0, len(arg)}}
	}
	// In NAME=VALUE, the value extends to the end of the argument, unless the argument is a script.
	oneSetting := strings.HasPrefix(arg, "-") || followsFlag && !shellScriptFlag.MatchString(previous)
	if m := nameWithValue.FindStringSubmatch(arg); oneSetting && m != nil && byName(m[1], arg[len(m[0]):]) {
		return []Span{{len(m[0]), len(arg)}}
	}
	return Find("", arg)
}

// Merge returns the spans of all the lists in order, joining spans that touch or overlap.
func Merge(lists ...[]Span) []Span {
	spans := slices.Concat(lists...)
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var merged []Span
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
