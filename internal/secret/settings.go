package secret

import (
	"regexp"
	"strings"
)

var (
	// settingStart matches the name and the separator of NAME=x, "name": x, name: x and --name x.
	settingStart = regexp.MustCompile(`([\w.-]+)(?:(?:\\?["'])?[ \t]*=(?:> )?[ \t]*|\\?["'][ \t]*:\s*|:(?:[ \t]+|\r?(?m:$)))|` +
		`\B(-[\w.-]+)(?:[ \t]|\\\r?\n)+`)
	// sureSetting matches a name and separator whose value is almost certainly a credential.
	sureSetting = regexp.MustCompile(`(?i)(password|passwd|pwd|secret|token|(api|account|access)[-_]?key)\\?('?\s*=|")`)
	// settingsFile matches several lines that are each a setting, a section or a comment, as in a .env file.
	settingsFile = regexp.MustCompile(`^(?:[ \t]*(?:(?:[#;\[]|[\w.-]+[ \t]*=).*|\r)?\n)+(?:[\w.-]+[ \t]*=.*)?$`)

	flagStart  = regexp.MustCompile(`^(--|-[a-zA-Z][a-z-]*(=|\s|$))`)
	switchName = regexp.MustCompile(`^--?(no|enable|disable|skip)-`)
)

// takesValue reports whether the text after a flag starts with the flag's value.
func takesValue(flag, next string) bool {
	return !switchName.MatchString(flag) && !flagStart.MatchString(next)
}

// findSettings returns the secret values in a script, a URL or a configuration file.
// It calls isSecret with each name and its separator.
func findSettings(text string, isSecret func(start string) bool) []Span {
	var spans []Span
	isFile := strings.Contains(text, "\n") && settingsFile.MatchString(text)
	done := 0 // the end of the last value that was read
	for _, m := range settingStart.FindAllStringSubmatchIndex(text, -1) {
		nameEnd := max(m[3], m[5])
		before, name, separator, rest := text[:m[0]], text[m[0]:nameEnd], text[nameEnd:m[1]], text[m[1]:]
		isFlagWithoutValue := !strings.ContainsAny(separator, ":=") && !takesValue(name, rest)
		if m[0] < done || !isSecret(name+separator) || isFlagWithoutValue {
			continue
		}
		for _, v := range values(before, separator, rest, isFile) {
			done = m[1] + v.End
			if byName(name, rest[v.Start:v.End]) {
				spans = append(spans, Span{m[1] + v.Start, done})
			}
		}
	}
	return spans
}

const (
	inQuotes   = `"(?:[^"\\]|\\.)*"|'[^']*'`
	noBrackets = `(?:` + inQuotes + `|[^\[\]{}"'])`
)

// Each of these patterns matches at the start of a value. The first group that participates in the match is the value.
var (
	// computed matches a shell's command substitution, or a variable that stands alone.
	computed = regexp.MustCompile("^\"?(\\$\\(|`|\\$\\w+(\"|[\\s;&]|$))")
	// A shell joins what follows a closing quote to the same word.
	quoted = regexp.MustCompile(`(?s)^(?:"""(.*?)"""|\\"(.*?)\\"|"((?:[^"\\]|\\.)*)"(?:[\s,;&|)}\]/>]|$)|` +
		`'((?:[^']|'')*)'(?:[\s,;&|)}\]/>"]|$)|((?:` + inQuotes + `|["'].*)(?:` + inQuotes + `|["'].*|\\.|\S)*))`)
	// A word ends at a space, at the next name=, or at the end of the enclosing quotes or command.
	word = regexp.MustCompile(`^(?:((?i:basic|bearer|token|api-?key) +[^\s,;"']+)|` +
		`((?:\\.|\S)*?)(?:[;&,][\w.-]+=|["'][,})\]]|["']?;?(?:\s|$)))`)
	afterColon = regexp.MustCompile(`^(?:(true|false|null|-?[\d.]+)(?:[ \t]*[}\]]|,[\s"']|[ \t]+#)|([^\r\n]*))`)
	restOfLine = regexp.MustCompile(`^([^\r\n]*)`)
	toQuote    = regexp.MustCompile(`^([^"'\r\n]*)`)
	inQuery    = regexp.MustCompile(`^((?i:basic |bearer |token )?[^\s"'&]*)`)
	inDSN      = regexp.MustCompile(`^([^;\r\n]*)`)
	// collection matches a list or a map. If the nesting is more than two levels deep, it matches the rest of the text.
	collection = regexp.MustCompile(`(?s)^(?:[\[{](?:` + noBrackets + `|[\[{]` + noBrackets + `*[\]}])*[\]}]|(?:\[|\{\s*["'\w]).*)`)
	blockStart = regexp.MustCompile(`^(?:([|>])[-+\d]*)?[ \t]*\r?\n\s*`)
	// scalar matches a key without a group, or a value with a group.
	scalar = regexp.MustCompile(`(?:` + inQuotes + `)\s*:|[\w.-]+:\s|- |"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s,\[\]{}][^\r\n,\]}]*)`)
)

// values returns the spans of a setting's values in rest.
// The text's language is unknown, so the surrounding punctuation selects the syntax.
func values(before, separator, rest string, isFile bool) []Span {
	follows := func(chars string) bool { return before != "" && strings.ContainsAny(before[len(before)-1:], chars) }
	isColon, isEquals := strings.Contains(separator, ":"), strings.Contains(separator, "=")
	isSpaced, startsLine := isEquals && strings.HasSuffix(separator, " "), before == "" || follows("\n")
	pattern := word
	switch {
	case computed.MatchString(rest), separator == "= " && !isFile: // the latter is a shell's empty value
		return nil
	case isColon && blockStart.MatchString(rest):
		return blockValues(rest, len(before)-strings.LastIndexByte(before, '\n')-1)
	case (isColon || isSpaced) && collection.MatchString(rest):
		return groups(scalar, collection.FindString(rest))
	case quoted.MatchString(rest):
		pattern = quoted
	case isColon && follows(`"'`) && separator[0] == ':': // a header, as in curl -H "Name: value"
		pattern = toQuote
	case isEquals && follows("?&"):
		pattern = inQuery
	case isEquals && follows(";"):
		pattern = inDSN
	case isColon:
		pattern = afterColon
	case isSpaced, isEquals && isFile && startsLine:
		pattern = restOfLine
	}
	return groups(pattern, rest)
}

// blockValues returns the values on the lines that are indented under a name at the given column.
// A YAML block scalar is a single value.
func blockValues(text string, column int) []Span {
	end := strings.IndexByte(text, '\n') + 1
	for line := range strings.Lines(text[end:]) {
		content := strings.TrimLeft(line, " \t\r\n")
		if indent := len(line) - len(content); content != "" && indent <= column && (indent < column || !strings.HasPrefix(content, "- ")) {
			break
		}
		end += len(line)
	}
	if m := blockStart.FindStringSubmatch(text[:end]); m[1] != "" {
		return []Span{{len(m[0]), max(len(m[0]), len(strings.TrimRight(text[:end], " \t\r\n")))}}
	}
	return groups(scalar, text[:end])
}
