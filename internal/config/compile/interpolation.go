package compile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/diag"
)

var (
	// referenceInText finds services.KEY.FIELD, with the key bare, in quotes or in brackets.
	referenceInText = regexp.MustCompile(`\b(services|external)(?:\.([\w-]+)|\."([\w-]+)"|\["([\w-]+)"\])\.(#?\w+)((?:\.\w+)*)`)
	// helperPlaceholder finds ${_name}.
	helperPlaceholder = regexp.MustCompile(`\$\{(_\w+)((?:\.\w+)*)\}`)
)

// checkInterpolation reports a reference that uses another language's interpolation syntax, and so remains plain text.
// Forms like ${services.KEY.#url} are errors, because only runcue has such names.
// Other forms may be meant for a shell or the application. They get a warning, and only if the name exists in the fleet.
func (d *decoder) checkInterpolation(v cue.Value, text string) {
	const message = `%s contains %s as plain text; CUE interpolates only with \( ), so write "\(%s)"`
	if strings.Contains(text, "${_") {
		for _, m := range helperPlaceholder.FindAllStringSubmatch(text, -1) {
			if d.reader.topLevel()[m[1]].Exists() {
				d.warn(checkReference, v, message, d.path, m[0], m[1]+m[2])
			}
		}
	}
	if !strings.Contains(text, "services") && !strings.Contains(text, "external") {
		return
	}
	for _, at := range referenceInText.FindAllStringIndex(text, -1) {
		m := referenceInText.FindStringSubmatch(text[at[0]:at[1]])
		collection, key, field := m[1], cmp.Or(m[2], m[3], m[4]), m[5]
		right := derived[diag.Fold(strings.TrimPrefix(field, "#"))]
		meant := selector(collection, key) + "." + right + m[6]
		isDefinition, inPlaceholder := strings.HasPrefix(field, "#"), opensPlaceholder(text[:at[0]])
		switch {
		case right == "":
		case isDefinition && inPlaceholder:
			d.fail(checkReference, v, message, d.path, m[0], meant)
		case (isDefinition || inPlaceholder) && lookup(lookup(d.reader.root, collection), key).Exists():
			d.warn(checkReference, v, message, d.path, m[0], meant)
		}
	}
}

// opensPlaceholder reports whether the text ends in ${, $(, {{ or $.
func opensPlaceholder(text string) bool {
	text = strings.TrimRight(text, " ")
	return slices.ContainsFunc([]string{"${", "$(", "{{", "$"}, func(opening string) bool { return strings.HasSuffix(text, opening) })
}
