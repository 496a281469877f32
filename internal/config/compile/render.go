package compile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/secret"
)

// render returns CUE's message for an error on one line.
// It abbreviates structs, and hides values that may be credentials in a field with the given name.
func render(err error, name string) string {
	var parts []string
	for err != nil {
		e, ok := err.(cueerrors.Error) //nolint:errorlint // each error in the chain is formatted separately
		if !ok {
			parts = append(parts, displayValue(err.Error(), name))
			break
		}
		text, args := e.Msg()
		shown := slices.Clone(args)
		for i, arg := range arguments(e, name) {
			if arg != fmt.Sprint(args[i]) {
				shown[i] = verbatim(arg)
			}
		}
		if part := fmt.Sprintf(text, shown...); part != "" {
			parts = append(parts, part)
		}
		err = errors.Unwrap(err)
	}
	return oneLine(strings.Join(parts, ": "))
}

// verbatim is a string that prints unchanged with any formatting verb.
type verbatim string

func (v verbatim) Format(f fmt.State, _ rune) { fmt.Fprint(f, string(v)) }

const maxArgument = 200

var containsLiteral = regexp.MustCompile(`^-?\d|["']`)

// arguments returns an error's format arguments in a form that is safe to display.
func arguments(e cueerrors.Error, name string) []string {
	_, args := e.Msg()
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
		if _, isCount := arg.(int); !isCount { // a Go int is CUE's own count; the user's numbers have CUE types
			texts[i] = displayValue(texts[i], name)
		}
	}
	return texts
}

var (
	containsList = regexp.MustCompile(`^\[|\[["']`)
	longFlag     = regexp.MustCompile(`^"(--[a-z][a-z-]*)(?:=(.*))?"$`)
)

// isHarmlessFlag reports whether text is a quoted flag that has no value, or whose value is clearly not a credential.
func isHarmlessFlag(text string) bool {
	m := longFlag.FindStringSubmatch(text)
	return m != nil && secret.IsHarmless(m[1], m[2])
}

func displayValue(text, name string) string {
	switch {
	case strings.HasPrefix(text, "{") || !strings.HasPrefix(text, "[") && strings.Contains(text, "{") && strings.Contains(text, `:"`):
		return "{...}"
	case containsList.MatchString(text):
		return "[...]"
	case isHarmlessFlag(text):
	case secret.Within(strings.Trim(text, `"`)) || containsLiteral.MatchString(text) && secret.Possible(name, text):
		return secret.Hidden
	case len(text) > maxArgument:
		return strings.ToValidUTF8(text[:maxArgument], "") + "..."
	}
	return text
}

// secretName returns the name to use when deciding whether the value at path is a credential. trail holds the values along the path.
func secretName(path fieldpath.Path, trail []cue.Value) string {
	switch n := len(path); {
	case n == 0:
		return ""
	case mayBeCommandLine(path):
		return unknownName
	case n == 1 || path[n-1] != "value":
		return path[n-1]
	case len(trail) >= n:
		if name, err := lookup(trail[n-1], "name").String(); err == nil {
			return name
		}
	}
	return unknownName
}

// unknownName replaces a name that cannot be determined. It looks like a secret's name, so that the value is hidden.
const unknownName = "SECRET"

// mayBeCommandLine reports whether the path may lead to a command line or one of its arguments.
// Any list in a helper field may become a command line.
// Only the preceding flag would show whether an argument is a secret, and CUE's error does not include it.
func mayBeCommandLine(path fieldpath.Path) bool {
	inHelper := slices.ContainsFunc(path, func(label string) bool { return strings.HasPrefix(label, "_") || strings.HasPrefix(label, "#") })
	return slices.Contains(path, "args") || slices.Contains(path, "command") || inHelper && isIndex(path[len(path)-1])
}

func isIndex(label string) bool { return label != "" && strings.Trim(label, "0123456789") == "" }

// format returns the text of an error before its arguments are filled in.
func format(e cueerrors.Error) string {
	text, _ := e.Msg()
	return text
}

// cause returns the innermost of CUE's errors.
func cause(e cueerrors.Error) cueerrors.Error {
	for {
		inner, ok := errors.AsType[cueerrors.Error](errors.Unwrap(e))
		if !ok {
			return e
		}
		e = inner
	}
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
