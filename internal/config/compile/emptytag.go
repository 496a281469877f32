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

// An empty tag may be meant, as a suffix is. So it is named only where it does harm.

const fillTag = "give it a value, and check that the shell variable behind it is set"

// emptyTagAmong returns a tag that -t sets to nothing and that a helper of one
// of the names receives, and where. The tag is "" if there is none.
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

// emptyTagAdvice names an empty tag that one of an error's places declares or refers to, or returns "".
func (r *reader) emptyTagAdvice(places []token.Pos) string {
	for _, p := range places {
		if tag, _ := r.emptyTagAmong(r.files.namesAt(p)); tag != "" {
			return fmt.Sprintf("; -t %s= is empty: %s", tag, fillTag)
		}
	}
	return ""
}

// These match an image and a service's name from which a part is missing.
var (
	gapInImage = regexp.MustCompile(`^[/:@]|[/:@]$|[/:@][/:@]|:[-.]`)
	gapInName  = regexp.MustCompile(`^-|-$`)
)

// checkGap fails a value that an empty tag has left a gap in. The error is the
// tag's, and so is one line however many services it breaks.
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
		r.diags.Errorf(checkIncomplete, r.files.pos(at), "", "-t %s= is empty, which leaves a gap in an image or a name; %s", tag, fillTag)
	}
}
