package compile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// An empty -t tag may be intentional, for example as a name suffix. So it is reported only where it causes an error.

const emptyTagFix = "give it a value, and check that the shell variable behind it is set"

// emptyTagAmong looks for a tag that -t sets to "" and that one of the named helper fields receives.
// It returns the tag and the field's position, or "" if there is none.
func (r *reader) emptyTagAmong(names []string) (string, token.Pos) {
	for _, setting := range r.source.opts.Tags {
		tag, value, hasValue := strings.Cut(setting, "=")
		if !hasValue || value != "" {
			continue
		}
		for _, name := range names {
			for _, declaration := range r.files.helpers()[name] {
				field, ok := declaration.(*ast.Field)
				if ok && slices.ContainsFunc(field.Attrs, func(a *ast.Attribute) bool { return receives(a, setting) }) {
					return tag, field.Pos()
				}
			}
		}
	}
	return "", token.NoPos
}

// emptyTagAdvice returns a hint about an empty tag that is declared or referenced at one of an error's positions, or "".
func (r *reader) emptyTagAdvice(places []token.Pos) string {
	for _, p := range places {
		if tag, _ := r.emptyTagAmong(r.files.namesAt(p)); tag != "" {
			return fmt.Sprintf("; -t %s= is empty: %s", tag, emptyTagFix)
		}
	}
	return ""
}

// These patterns match an image or a service name with a missing part.
var (
	gapInImage = regexp.MustCompile(`^[/:@]|[/:@]$|[/:@][/:@]|:[-.]`)
	gapInName  = regexp.MustCompile(`^-|-$`)
)

// checkGap reports an error if an empty tag has left part of the value missing.
// The error points at the tag, so it appears once however many services are affected.
func (d *decoder) checkGap(v cue.Value, gap *regexp.Regexp) {
	r := d.reader
	if len(r.source.opts.Tags) == 0 {
		return
	}
	if text, _ := v.String(); !gap.MatchString(text) {
		return
	}
	if tag, at := r.emptyTagAmong(r.files.namesBehind(v)); tag != "" {
		d.failed = true
		r.diags.Errorf(checkIncomplete, r.files.pos(at), "", "-t %s= is empty, which leaves a gap in an image or a name; %s", tag, emptyTagFix)
	}
}
