package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Style says what the reader's device can show. The zero Style suits a file or a CI log.
type Style struct {
	Color    bool
	Terminal bool
	Width    int // in columns; 0 if unknown
}

func (s Style) bold(text string) string   { return s.paint("1", text) }
func (s Style) dim(text string) string    { return s.paint("2", text) }
func (s Style) red(text string) string    { return s.paint("31", text) }
func (s Style) green(text string) string  { return s.paint("32", text) }
func (s Style) yellow(text string) string { return s.paint("33", text) }
func (s Style) cyan(text string) string   { return s.paint("36", text) }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Plain makes text safe to print as part of one line. What could move the
// cursor, reorder the line or hide in it is written as a Go escape, and so is
// what a CI runner would take for a command.
func Plain(text string) string {
	var b strings.Builder
	for rest := text; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if isVisible(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(rest[:size])
		} else {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(rest[:size]), `"`))
		}
		rest = rest[size:]
	}
	// GitHub obeys "::name::" after leading space. It obeys "##[name]" anywhere
	// in a line, as Azure Pipelines does "##vso[name]".
	text = b.String()
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, ":", `\x3a`, 1)
	}
	text = strings.ReplaceAll(text, "##[", `##\x5b`)
	return strings.ReplaceAll(text, "##vso[", `##vso\x5b`)
}

// isVisible is false also for a character that looks like a plain space, or like nothing.
func isVisible(r rune) bool {
	return unicode.IsPrint(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}
