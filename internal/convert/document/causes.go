package document

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/runenames"

	"github.com/runcue/runcue/internal/diag"
)

// This file finds the causes of syntax errors. A YAML parser often reports an error a line or more away from its cause.

const (
	// oddSpace matches the unusual spaces and invisible characters that text copied from a web page or a chat may contain.
	oddSpace = `[\x{A0}\x{1680}\x{2000}-\x{200D}\x{202F}\x{205F}\x{2060}\x{3000}\x{FEFF}]`
	plainKey = `[\w./"'-]+`
)

// A typo is a common error in the structure of a line.
type typo struct {
	// pattern has two groups: the start of the line, and the incorrect text that follows it.
	pattern *regexp.Regexp
	repair  string
	// fix is the message. It has a %s for the name of the incorrect character, unless the second group is empty.
	fix string
}

var oddSpaceTypo = typo{
	regexp.MustCompile(`(?m)^([ \t-]*(?:` + plainKey + `:? *)?)(` + oddSpace + `+)`),
	" ", "this line has %s; replace it with an ordinary space",
}

var typos = []typo{
	oddSpaceTypo,
	{regexp.MustCompile(`(?m)^( *)([‐‑‒–—−•]) `), "- ", "this line has %s; start a list item with -"},
	{regexp.MustCompile(`(?m)^([ -]*` + plainKey + `)(：)`), ": ", "this line has %s; write : and a space after a key"},
	{regexp.MustCompile(`(?m)^([ -]*` + plainKey + `: *)([“”‘’]).*`), "x", "this line has %s; use straight quotes"},
	{regexp.MustCompile(`(?m)^( *[A-Za-z_][\w./-]*:)()[^\s/].*`), " x", "this line needs a space after the colon of its key"},
	{regexp.MustCompile(`(?m)^()()(?:<{7} .*|={7}\r?|>{7} .*)$`), "", "this line marks a merge conflict; resolve the conflict"},
}

// nearest returns the error for the occurrence of the typo that is closest to the position, or nil.
func (t typo) nearest(text string, pos diag.Pos) *syntaxError {
	var badText string
	found, number := 0, 0
	for line := range strings.Lines(text) {
		number++
		if found > 0 && number-pos.Line >= pos.Line-found {
			break
		}
		if m := t.pattern.FindStringSubmatch(line); m != nil {
			found, badText = number, m[2]
		}
	}
	if found == 0 {
		return nil
	}
	return &syntaxError{diag.Pos{File: pos.File, Line: found}, notYAML + t.describe(badText)}
}

func (t typo) describe(badText string) string {
	if badText == "" {
		return t.fix
	}
	return fmt.Sprintf(t.fix, characterName([]rune(badText)[0]))
}

// characterName returns a description such as "the character U+00A0 (no-break space)".
func characterName(r rune) string {
	return fmt.Sprintf("the character %U (%s)", r, strings.ToLower(runenames.Name(r)))
}

// withCause replaces a parser error with the error for a typo, if fixing that typo lets the parser get further.
func withCause(text string, err error) error {
	original, ok := errors.AsType[*syntaxError](err)
	if !ok || !strings.HasPrefix(original.reason, notYAML) {
		return err
	}
	for _, t := range typos {
		cause := t.nearest(text, original.pos)
		if cause == nil {
			continue
		}
		_, _, after := parseStrictYAML(original.pos.File, t.pattern.ReplaceAllString(text, "${1}"+t.repair))
		if next, failed := errors.AsType[*syntaxError](after); !failed || next.pos.Line > original.pos.Line {
			return cause
		}
	}
	return err
}

var (
	// oddSpaceInSyntax matches an unquoted scalar in which an unusual space imitates indentation, or the space after a dash or a key.
	oddSpaceInSyntax = regexp.MustCompile(`^(?:-|[a-zA-Z_][\w./-]*:)?(` + oddSpace + `)`)
	startsOddly      = regexp.MustCompile(`^(` + oddSpace + `|[“”‘’])`)
)

// checkPlainScalar rejects unquoted text in which an unusual space has silently changed the document's structure.
func checkPlainScalar(text string, pos diag.Pos) error {
	if m := oddSpaceInSyntax.FindStringSubmatch(text); m != nil {
		return &syntaxError{pos, oddSpaceTypo.describe(m[1]) + ", or put the text in quotes"}
	}
	return nil
}

// oddCharacterAt returns a fix if text starts with a Unicode lookalike of a space or a quote. Otherwise it returns "".
func oddCharacterAt(text string) string {
	if found := startsOddly.FindString(text); found != "" {
		return "replace " + characterName([]rune(found)[0]) + " with its ASCII form"
	}
	return ""
}
