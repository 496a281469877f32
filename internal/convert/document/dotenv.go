package document

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/runcue/runcue/internal/diag"
)

// isDotenv reports whether the file has a name such as .env, app.env or .env.production.
func isDotenv(file string) bool {
	parts := strings.Split(strings.ToLower(filepath.Base(file)), ".")
	return slices.Contains(parts[1:], "env") && !slices.Contains([]string{"json", "yaml", "yml"}, parts[len(parts)-1])
}

// hiddenDollar replaces each $ during parsing. The dotenv library always expands variables, which would turn pa$word into pa.
const hiddenDollar = "\uFDD0"

// assignment matches the start of a NAME=VALUE line. Its groups are the name, and a comment in place of the value.
var assignment = regexp.MustCompile(`^\s*(?:export\s+)?([^\s=:#]+)\s*[=:](\s+#)?`)

// parseDotenv reads NAME=VALUE lines as one mapping of strings.
func parseDotenv(file, text string) ([]*Node, diag.List, error) {
	if strings.Count(text, "\n") > MaxValues {
		return nil, nil, &syntaxError{diag.Pos{File: file, Line: MaxValues + 1}, "the file has more than 1,000,000 lines; split it"}
	}
	text = strings.NewReplacer("\r\n", "\n", "$", hiddenDollar).Replace(text) + "\n"
	var bare []string // names without a value, which Docker would take from its own environment
	values, err := dotenv.UnmarshalWithLookup(text, func(name string) (string, bool) {
		bare = append(bare, name)
		return "", false
	})
	if _, unnamed := values[""]; err != nil || unnamed || len(bare) > 0 {
		return nil, nil, &syntaxError{
			diag.Pos{File: file, Line: badDotenvLine(text, values, bare, err)},
			"not a valid .env line; write NAME=VALUE with letters, digits and _ in the name, and close any quote",
		}
	}
	doc, diags := placeVariables(file, text, values)
	if len(values) == 0 {
		return nil, nil, nil
	}
	return []*Node{doc}, diags, nil
}

// placeVariables builds a mapping of the values with their original order and line numbers, which the library discards.
func placeVariables(file, text string, values map[string]string) (*Node, diag.List) {
	var diags diag.List
	start := diag.Pos{File: file, Line: 1, Column: 1}
	b, pos := newMapBuilder(start), start
	for line := range strings.Lines(text) {
		if m := assignment.FindStringSubmatch(line); m != nil {
			if value, ok := values[m[1]]; ok {
				if m[2] != "" {
					value = ""
				}
				b.set(m[1], Text(strings.ReplaceAll(value, hiddenDollar, "$")), pos, &diags)
			}
		}
		pos.Line++
	}
	for _, name := range slices.Sorted(maps.Keys(values)) { // add any variable that follows a closing quote on the same line
		b.add(Field{name, &Node{Kind: String, Text: strings.ReplaceAll(values[name], hiddenDollar, "$"), Name: name, Pos: start}})
	}
	for _, f := range b.node.Fields {
		if strings.Contains(f.Value.Text, "${") {
			diags.Warnf(RuleChanged, f.Value.Pos, "", "the ${...} in %s is not expanded; write the value out, or build it in the CUE", f.Key)
		}
	}
	return b.node, diags
}

// badDotenvLine finds the line that the library could not read. Its own message is not shown, because it quotes values.
func badDotenvLine(text string, parsed map[string]string, bare []string, err error) int {
	var reported int
	if err != nil {
		_, _ = fmt.Sscanf(err.Error(), "line %d:", &reported) // reported stays 0 if the error has no line number
	}
	openQuote := err != nil && strings.Contains(err.Error(), "unterminated") // the library reports this at the end of the file
	number := 0
	for line := range strings.Lines(text) {
		number++
		trimmed := strings.TrimSpace(line)
		if strings.IndexAny(trimmed, "=:") == 0 || len(bare) > 0 && strings.TrimPrefix(trimmed, "export ") == bare[0] {
			return number
		}
		if m := assignment.FindStringSubmatch(line); m != nil && openQuote {
			if _, ok := parsed[m[1]]; !ok {
				return number
			}
		}
	}
	return reported
}
