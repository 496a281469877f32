// Package secret guesses whether a literal value is a credential, and which part
// of a longer text is one. It never keeps or prints a value.
package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Hidden stands in for a credential.
const Hidden = "(hidden)"

// A Span is the bytes text[Start:End] of a text.
type Span struct{ Start, End int }

// Likely reports whether the value is probably a credential. It errs towards
// no, and suits a warning.
func Likely(name, value string) bool {
	return InValue(value) || byName(name, value) && !describesSecret(name) && !harmlessValue.MatchString(value)
}

// Possible reports whether the value could be a credential. It errs towards
// yes, and suits hiding.
func Possible(name, value string) bool { return InValue(value) || byName(name, value) }

// InValue reports whether the text holds a credential of a well-known form,
// whatever it is called.
func InValue(text string) bool {
	return len(findForms(knownForms, text)) > 0 || strings.ContainsAny(text, `="`) && len(findSettings(text, setting.surelySecret)) > 0
}

// Within reports whether a credential could be part of the text, as in a command
// line or a configuration file. It errs towards yes, and suits hiding.
func Within(text string) bool { return len(Find("", text)) > 0 }

// Find returns the parts of a value that could be credentials, in order and apart
// from each other. That is all of it if the name, which may be empty, says so.
func Find(name, value string) []Span {
	if byName(name, value) {
		return []Span{{0, len(value)}}
	}
	return merge(slices.Concat(findForms(knownForms, value), findForms(doubtfulForms, value), findSettings(value, setting.possiblySecret)))
}

var (
	flagAlone     = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)
	nameWithValue = regexp.MustCompile(`^([\w.-]+)=`)
	// shellScriptFlag matches the flag after which a shell takes a script, as in "sh -ec".
	shellScriptFlag = regexp.MustCompile(`^-[a-z]{0,3}c$`)
)

// FindInArgs is Find for each argument of a command, where a flag names the argument after it.
func FindInArgs(args []string) [][]Span {
	found := make([][]Span, len(args))
	flag := ""
	for i, arg := range args {
		found[i] = findInArg(flag, arg)
		flag = ""
		if flagAlone.MatchString(arg) {
			flag = arg
		}
	}
	return found
}

// findInArg takes the flag that stands just before the argument, or "".
func findInArg(flag, arg string) []Span {
	if takesValue(flag, arg) && byName(flag, arg) {
		return []Span{{0, len(arg)}}
	}
	// Unless the argument is a script, no shell splits it, so a value in it runs to its end.
	oneSetting := strings.HasPrefix(arg, "-") || flag != "" && !shellScriptFlag.MatchString(flag)
	if m := nameWithValue.FindStringSubmatch(arg); oneSetting && m != nil && byName(m[1], arg[len(m[0]):]) {
		return []Span{{len(m[0]), len(arg)}}
	}
	return Find("", arg)
}

// Extend adds to the spans each place where the text holds one of the known credentials.
// It passes over those that are short enough to occur by chance.
func Extend(spans []Span, text string, known []string) []Span {
	const shortest = 6
	spans = slices.Clone(spans)
	for _, credential := range known {
		if len(credential) < shortest {
			continue
		}
		at := 0
		for {
			i := strings.Index(text[at:], credential)
			if i < 0 {
				break
			}
			spans = append(spans, Span{at + i, at + i + len(credential)})
			at += i + len(credential)
		}
	}
	return merge(spans)
}

// merge sorts the spans, and joins those that touch.
func merge(spans []Span) []Span {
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
