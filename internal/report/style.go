package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Style describes the capabilities of an output stream. The zero Style suits a file or a CI log.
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

// Plain makes text safe to print as part of one line.
// Characters that move the cursor, reorder text or are invisible become Go escapes.
// Sequences that a CI runner would interpret as commands are escaped too.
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
	// GitHub Actions interprets "::name::" after leading space, and "##[name]" anywhere in a line.
	// Azure Pipelines interprets "##vso[name]" anywhere in a line.
	text = b.String()
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, ":", `\x3a`, 1)
	}
	text = strings.ReplaceAll(text, "##[", `##\x5b`)
	return strings.ReplaceAll(text, "##vso[", `##vso\x5b`)
}

// isVisible reports whether r can be printed as it is.
// It is false for control characters, invisible characters, and spaces other than U+0020.
func isVisible(r rune) bool {
	return unicode.IsPrint(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}
