package secret

import (
	"regexp"
	"strings"
)

// entryStart matches what stands before the value on a line of a YAML list or map.
var entryStart = regexp.MustCompile(`^\s*(- +)?([\w.-]+:(\s+|$))?`)

// blockValues returns the values on the lines that YAML nests under a name in the given
// column. The text starts just after the name's colon. A block of text is one value.
func blockValues(text string, column int) []Span {
	isText := strings.ContainsAny(text[:1], "|>")
	var spans []Span
	next := strings.IndexByte(text, '\n') + 1
	for line := range strings.Lines(text[next:]) {
		start := next
		next += len(line)
		line = strings.TrimRight(line, " \t\r\n")
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch {
		case line == "":
		case indent < column || indent == column && !strings.HasPrefix(line[indent:], "- "):
			return spans
		case !isText:
			spans = append(spans, Span{start + len(entryStart.FindString(line)), start + len(line)})
		case len(spans) == 0:
			spans = append(spans, Span{start + indent, start + len(line)})
		default:
			spans[0].End = start + len(line)
		}
	}
	return spans
}

var (
	opensCollection = regexp.MustCompile(`^(\[|\{\s*["'}\w])`)
	// collectionToken matches a bracket, or else a scalar and the colon that makes it a key.
	collectionToken = regexp.MustCompile(`[\[\]{}]|(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s,:\[\]{}]+))(\s*:)?`)
)

// collectionValues returns the scalars, but not the keys, of the list or map in brackets that the text starts with.
func collectionValues(text string) []Span {
	var spans []Span
	at, depth := 1, 1
	for depth > 0 {
		m := collectionToken.FindStringSubmatchIndex(text[at:])
		if m == nil {
			break
		}
		switch token := text[at+m[0] : at+m[1]]; {
		case token == "[" || token == "{":
			depth++
		case token == "]" || token == "}":
			depth--
		case !strings.HasSuffix(token, ":"):
			scalar := firstGroup(m)
			spans = append(spans, Span{at + scalar.Start, at + scalar.End})
		}
		at += m[1]
	}
	// An empty span at the end tells the caller how far the text has been read.
	return append(spans, Span{at, at})
}
