package secret

import (
	"regexp"
	"strings"
)

// A setting is a name with a value, inside a script, a URL or a configuration file.
// The text's language is unknown, so the punctuation decides where the value ends.
type setting struct {
	name string
	// separator is what stands between the name and the value, such as `=`, `": ` or a space.
	separator string
	// before and after are the whole text before the name, and after the separator.
	before, after string
}

var (
	// settingStart matches the name and the separator of NAME=x, "name": x, name: x and --name x.
	settingStart = regexp.MustCompile(`([\w.-]+)((?:\\?["'])?[ \t]*=[ \t]*|\\?["'][ \t]*:\s*|:(?:[ \t]+|\r?(?m:$)))|` +
		`\B(-[\w.-]+)((?:[ \t]|\\\r?\n)+)`)
	sureName = regexp.MustCompile(`(?i)(password|passwd|pwd|secret|token|(api|account|access)[-_]?key)$`)
	// settingsFile matches several lines that are each a setting, a section or a comment, as in a .env or .ini file.
	settingsFile = regexp.MustCompile(`^(?:[ \t]*(?:(?:[#;\[]|[\w.-]+[ \t]*=).*|\r)?\n)+(?:[\w.-]+[ \t]*=.*)?$`)

	flagStart  = regexp.MustCompile(`^(--|-[a-zA-Z][a-z-]*(=|\s|$))`)
	switchName = regexp.MustCompile(`^--?(no|enable|disable|skip)-`)
)

func (s setting) possiblySecret() bool { return namesSecret(s.name) }

func (s setting) surelySecret() bool {
	return strings.ContainsAny(s.separator, `="`) && sureName.MatchString(s.name)
}

// takesValue reports whether the text after a flag starts with the flag's value.
func takesValue(flag, next string) bool {
	return !switchName.MatchString(flag) && !flagStart.MatchString(next)
}

// findSettings returns the values of the settings that are secret, but for those that are evidently none.
func findSettings(text string, isSecret func(setting) bool) []Span {
	var spans []Span
	onePerLine := strings.Contains(text, "\n") && settingsFile.MatchString(text)
	done := 0 // the end of the last value that was read
	for _, m := range settingStart.FindAllStringSubmatchIndex(text, -1) {
		start, end, nameEnd := m[0], m[1], max(m[3], m[7])
		s := setting{name: text[start:nameEnd], separator: text[nameEnd:end], before: text[:start], after: text[end:]}
		if start < done || !isSecret(s) {
			continue
		}
		for _, v := range s.values(onePerLine) {
			done = end + v.End
			if !Evident(s.name, s.after[v.Start:v.End]) {
				spans = append(spans, Span{end + v.Start, end + v.End})
			}
		}
	}
	return spans
}

// Each of these matches at the start of a value. Its first group that takes part is the value.
var (
	// computed matches a shell's command substitution, or a variable that stands alone.
	computed = regexp.MustCompile("^\"?(\\$\\(|`|\\$\\w+(\"|[\\s;&]|$))")
	// A shell joins what follows a closing quote to the same word.
	quoted = regexp.MustCompile(`(?s)^(?:"""(.*?)"""|\\"(.*?)\\"|"((?:[^"\\]|\\.)*)"(?:[\s,;&|)}\]/>]|$)|` +
		`'((?:[^']|'')*)'(?:[\s,;&|)}\]/>"]|$)|` +
		`((?:"(?:[^"\\]|\\.)*"|'[^']*'|["'].*|\\.|\S)+))`)
	// A word ends before a space, before the next name=, or with the quotes or the command that it stands in.
	word           = regexp.MustCompile(`^((?:\\.|\S)*?)(?:[;&,][\w.-]+=|["'][,})\]]|["']?;?(?:\s|$))`)
	withScheme     = regexp.MustCompile(`^((?i:basic|bearer|token|api-?key) +[^\s,;"']+)`)
	queryValue     = regexp.MustCompile(`^([^\s"'&]*)`)
	toSemicolon    = regexp.MustCompile(`^([^;\r\n]*)`)
	toQuote        = regexp.MustCompile(`^([^"'\r\n]*)`)
	restOfLine     = regexp.MustCompile(`^([^\r\n]*)`)
	literalInFlow  = regexp.MustCompile(`^(true|false|null|-?[\d.]+)(?:[ \t]*[}\]]|,[\s"']|[ \t]+#)`)
	blockIndicator = regexp.MustCompile(`^([|>][-+\d]*)?[ \t]*\r?\n`)
)

// values returns where in s.after the setting's value is. A list or a map has several.
func (s setting) values(onePerLine bool) []Span {
	colon, equals := strings.Contains(s.separator, ":"), strings.Contains(s.separator, "=")
	spaced := strings.HasSuffix(s.separator, " ")
	startsLine := s.before == "" || endsWithAny(s.before, "\n")
	pattern := word
	switch {
	case s.after == "" || computed.MatchString(s.after):
		return nil
	case !colon && !equals && !takesValue(s.name, s.after):
		return nil
	case s.separator == "= " && !onePerLine: // a shell's empty value
		return nil
	case colon && blockIndicator.MatchString(s.after):
		return blockValues(s.after, len(s.before)-strings.LastIndexByte(s.before, '\n')-1)
	case (colon || equals && spaced) && opensCollection.MatchString(s.after):
		return collectionValues(s.after)
	case strings.ContainsAny(s.after[:1], `"'`) || strings.HasPrefix(s.after, `\"`):
		pattern = quoted
	case colon && literalInFlow.MatchString(s.after):
		pattern = literalInFlow
	case colon && endsWithAny(s.before, `"'`): // a header, as in curl -H "Name: value"
		pattern = toQuote
	case equals && withScheme.MatchString(s.after): // a header, as in Authorization=Basic abc
		pattern = withScheme
	case equals && endsWithAny(s.before, "?&"):
		pattern = queryValue
	case equals && endsWithAny(s.before, ";"): // a connection string
		pattern = toSemicolon
	case colon || equals && (spaced || onePerLine && startsLine):
		pattern = restOfLine
	}
	return []Span{firstGroup(pattern.FindStringSubmatchIndex(s.after))}
}

func endsWithAny(text, chars string) bool {
	return text != "" && strings.ContainsAny(text[len(text)-1:], chars)
}

// firstGroup returns the first group that took part in a match, or an empty span.
func firstGroup(match []int) Span {
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return Span{match[i], match[i+1]}
		}
	}
	return Span{}
}
