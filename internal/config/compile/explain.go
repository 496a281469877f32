package compile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// An errorGroup is all of CUE's errors for one field.
type errorGroup struct {
	path   fieldpath.Path // from the root
	errors []cueerrors.Error
	// alternatives is set if the errors come from the branches of a disjunction.
	alternatives bool
}

// explain converts CUE's errors to diagnostics, one for each field.
func (r *reader) explain(err error) {
	if r.purpose == tracing {
		return
	}
	found := map[[2]string]int{} // counts by resource key and message format
	for _, f := range groupErrors(err) {
		key, entry, _ := r.scopeOf(f.path[:min(len(f.path), 2)])
		if key != "" && f.isSideEffect(entry) {
			continue
		}
		group := [2]string{key, format(f.errors[0])}
		found[group]++
		// Describe at most MaxRepeats errors of one kind for each resource. Undefined references have no path and
		// are cheap to describe, so they have no limit. The note about omitted errors is not added for unknown
		// fields, because those errors are merged into one later.
		if len(f.path) > 0 && found[group] > diag.MaxRepeats {
			if rule, _ := classify(group[1]); rule != checkUnknownField {
				r.diags.WithinLimit(found[group], rule, key)
			}
			continue
		}
		d := r.describe(f)
		// An error in a helper field is repeated for each service that uses the helper. Report it once.
		if helper := f.path.String(); d.Service == "" && helper != "" && d.Rule == checkConflict {
			if r.explained[helper] {
				continue
			}
			r.explained[helper] = true
		}
		r.diags = append(r.diags, d)
	}
}

// groupErrors groups errors by field. If every branch of a disjunction failed, it keeps only the deepest errors, which
// most likely belong to the branch that the user intended.
func groupErrors(err error) []*errorGroup {
	var all []*errorGroup
	byPlace := map[string]*errorGroup{}
	for _, e := range cueerrors.Errors(err) {
		if format(e) == "invalid interpolation" && e.Position().Filename() == preludeName {
			continue // a name, project or region of the wrong type, which the decoder reports
		}
		path := pathOf(e.Path())
		place := path.String()
		if isUnresolved(e) { // these carry the path of the scope, if any
			place += e.Position().String()
		}
		f := byPlace[place]
		if f == nil {
			f = &errorGroup{path: path}
			byPlace[place] = f
			all = append(all, f)
		}
		f.alternatives = f.alternatives || isHeading(e) || isHeading(cause(e))
		if !isHeading(cause(e)) {
			f.errors = append(f.errors, e)
		}
	}
	hasDeeper := map[string]bool{}
	for _, f := range all {
		for n := range f.path {
			hasDeeper[f.path[:n].String()] = true
		}
	}
	all = slices.DeleteFunc(all, func(f *errorGroup) bool { return f.errors == nil || f.alternatives && hasDeeper[f.path.String()] })
	return onePerList(all)
}

// isSideEffect reports whether these errors are caused only by an error in something that the entry refers to.
// For example, the schema allows env to be a struct or a list. If a value in the struct refers to a broken service,
// CUE rejects the struct form, and then reports that env is not a list.
func (f *errorGroup) isSideEffect(entry cue.Value) bool {
	isSpecific := func(e cueerrors.Error) bool {
		return format(e) != "empty disjunction" && !strings.Contains(render(e, ""), "mismatched types struct and list")
	}
	if !f.alternatives || slices.ContainsFunc(f.errors, isSpecific) {
		return false
	}
	return slices.ContainsFunc(cueerrors.Errors(entry.Validate()), func(e cueerrors.Error) bool {
		path := pathOf(e.Path())
		return len(path) > 0 && !slices.Equal(path[:min(len(path), 2)], f.path[:2])
	})
}

// isHeading reports whether the error is only the heading for the errors of a disjunction's branches.
func isHeading(e cueerrors.Error) bool {
	return strings.Contains(format(e), "errors in empty disjunction")
}

// pathOf converts CUE's labels to a path, removing their quotes.
func pathOf(labels []string) fieldpath.Path {
	path := slices.Clone(labels)
	for i, label := range path {
		if text, err := literal.Unquote(label); err == nil {
			path[i] = text
		}
	}
	return path
}

// pathTo returns the path from the root to v.
func pathTo(v cue.Value) fieldpath.Path {
	var labels []string
	for _, selector := range v.Path().Selectors() {
		labels = append(labels, selector.String())
	}
	return pathOf(labels)
}

const (
	giveValue = "; give it a value or a single default, or set its tag with -t"
	oneForm   = "; a list and a struct do not merge, so use the same form in both places"
	yamlList  = `; write a list as ["a", "b"]`
)

// errorClasses maps a substring of a CUE error to its rule and advice. The first match wins.
var errorClasses = []struct{ text, rule, advice string }{
	{"field is required but not present", checkMissingField, ""},
	{"field not allowed", checkUnknownField, ""},
	{"mismatched types list and struct", checkConflict, oneForm},
	{"mismatched types struct and list", checkConflict, oneForm},
	{"conflicting values", checkConflict, ""},
	{"(- string)", checkEvaluation, yamlList},
	{"unreferenced alias", checkEvaluation, "; " + assignment},
	{"undefined field", checkReference, ""},
	{"incomplete bool", checkIncomplete, "; an `if` here cannot be decided, so give its condition a value, or set its tag with -t"},
	{"incompatible list lengths", checkConflict, ""},
	{"invalid value", checkConflict, ""},
	{"matches none of", checkConflict, ""},
	{"structural cycle", checkEvaluation, "; a value cannot contain itself"},
	{"incomplete value _", checkIncomplete, "; if it refers to a field of the same name further out, that name now means this field, " +
		"so go through a hidden field"},
	{"incomplete", checkIncomplete, giveValue},
	{"non-ground", checkIncomplete, giveValue},
	{"non-concrete", checkIncomplete, giveValue},
	{"invalid interpolation", checkIncomplete, "; something in it does not exist or has no value"},
	{"unresolved disjunction", checkIncomplete, giveValue},
}

func (r *reader) describe(f *errorGroup) diag.Diagnostic {
	key, scope, path := r.scopeOf(f.path)
	d := diag.Diagnostic{Severity: diag.Error, Service: key}
	if at, rule, message := r.badReference(f.errors[0]); rule != "" {
		d.Rule, d.Pos, d.Message = rule, r.files.pos(at), message
		return d
	}

	var places []token.Pos
	for _, e := range f.errors {
		places = append(places, userPositions(e)...)
	}
	if d.Service == "" && len(path) > 0 && strings.HasPrefix(path[0], "_") {
		if declared := r.files.within(places, path[0]); len(declared) > 0 {
			inData := slices.DeleteFunc(places, func(p token.Pos) bool { return !r.files.isData(p) })
			places = slices.Concat(declared, inData) // omit the places that only use the helper
		}
	}
	trail, _ := descend(scope, path)
	fieldExists := len(trail) > len(path)
	name := secretName(path, trail)
	if r.source.mentionsCredential(f) {
		name = unknownName
	}
	message := summarize(f, name)
	if f.alternatives && fieldExists {
		message = cmp.Or(conflictingValues(trail[len(trail)-1], name), message)
	}
	rule, advice := classify(message)
	d.Rule = rule
	if root, found := r.rootCause(rule, places, trail[len(trail)-1], fieldExists); found {
		return root
	}
	if d.Rule == checkUnknownField && d.Service != "" {
		message = cmp.Or(unknownToAPI(kindIn(f.path[0]), path),
			"field not allowed by a closed definition; add it there, or end that struct with `...`")
	}
	isRefused := strings.HasPrefix(message, "field not allowed") && len(path) > 0

	d.Pos = cmp.Or(r.files.pos(r.blame(d, trail, fieldExists, places)), diag.Pos{File: r.source.path})
	if len(path) > 0 && !strings.HasPrefix(message, "unknown field") {
		message = path.String() + ": " + message
	}
	others := r.otherLines(places, d.Pos)
	d.Message = message + others + cmp.Or(r.emptyTagAdvice(places), r.mergeAdvice(f, trail, places, others != ""), advice)
	if isRefused {
		r.source.disallowed[d] = disallowedField{r.files.closingDefinition(trail[:min(len(trail), len(path))]), path.String()}
	}
	return d
}

// numberForString matches a conflict between a number and the type string. CUE reads an unquoted 1Gi as a number.
var numberForString = regexp.MustCompile(`^conflicting values (\d+ and string|string and \d+) |^\d+ matches none of .* string$`)

// classify returns the rule and the advice for one of CUE's messages.
func classify(message string) (rule, advice string) {
	if numberForString.MatchString(message) {
		return checkConflict, "; put it in quotes"
	}
	for _, w := range errorClasses {
		if strings.Contains(message, w.text) {
			return w.rule, w.advice
		}
	}
	return checkEvaluation, ""
}

// rootCause returns the error elsewhere that leaves a field without a value, if there is one.
// nearest is the field's value if the field exists, and otherwise its deepest existing ancestor.
func (r *reader) rootCause(rule string, places []token.Pos, nearest cue.Value, fieldExists bool) (diag.Diagnostic, bool) {
	if rule != checkIncomplete && rule != checkReference {
		return diag.Diagnostic{}, false
	}
	if absent, found := r.absentFromData(places); found {
		return absent, true
	}
	if tag, unset := r.unsetTagAt(places); unset && rule == checkIncomplete {
		return tag, true
	}
	if data, missing := r.missingDataBehind(places, nearest); missing {
		return data, true
	}
	if rule != checkIncomplete || !fieldExists {
		return diag.Diagnostic{}, false
	}
	if defaults, collide := r.collidingDefaults(nearest); collide {
		return defaults, true
	}
	return r.unsetParameter(nearest)
}

// scopeOf splits a path from the root into an entry's key, the entry's value, and the rest of the path.
// For a path outside any entry, the key is "" and the scope is the root.
func (r *reader) scopeOf(path fieldpath.Path) (key string, scope cue.Value, rest fieldpath.Path) {
	if len(path) >= 2 && kindIn(path[0]) != nil {
		return path[1], lookup(lookup(r.root, path[0]), path[1]), path[2:]
	}
	return "", r.root, path
}

// blame chooses the position for an error, given the values along its path and the positions that CUE reports.
// It prefers a rejected value in a data file, then the resource's own declaration, then a template.
func (r *reader) blame(d diag.Diagnostic, trail []cue.Value, fieldExists bool, places []token.Pos) token.Pos {
	own := slices.IndexFunc(places, r.files.isOwn)
	inData := slices.IndexFunc(places, r.files.isData)
	switch {
	case inData >= 0 && (d.Rule == checkConflict || d.Rule == checkUnknownField && own < 0):
		return places[inData]
	case len(places) > 0 && d.Service == "":
		return places[max(own, 0)]
	case d.Rule == checkConflict && r.templatesDisagree(places):
		return places[0] // the templates conflict regardless of the resource
	case own >= 0 && (!fieldExists || d.Rule == checkIncomplete || d.Rule == checkEvaluation):
		return places[own]
	}
	return r.files.nearestOwn(trail)
}

// templatesDisagree reports whether all positions of a conflict are in a collection's pattern constraint, such as `services: [...]:`.
func (r *reader) templatesDisagree(places []token.Pos) bool {
	containsAll := func(k *kind.Kind) bool { return len(r.files.within(places, k.Collection, anyLabel)) == len(places) }
	return len(places) > 1 && slices.ContainsFunc(kind.All, containsAll)
}

// summarize returns the message for an error group.
// For a disjunction, it prefers an error about a violated bound to an error that only says the value differs from the default.
func summarize(f *errorGroup, name string) string {
	if !f.alternatives {
		return render(f.errors[0], name)
	}
	var pairs [][]string
	for _, e := range f.errors {
		e = cause(e)
		if !strings.HasPrefix(format(e), "conflicting values") {
			return render(e, name)
		}
		pairs = append(pairs, arguments(e, name)[:2])
	}
	for i, value := range pairs[0] {
		allowed := []string{pairs[0][1-i]}
		for _, pair := range pairs[1:] {
			if at := slices.Index(pair, value); at >= 0 {
				allowed = append(allowed, pair[1-at])
			}
		}
		if len(allowed) == len(pairs) && len(pairs) > 1 {
			slices.Sort(allowed)
			return fmt.Sprintf("%s matches none of %s", value, strings.Join(slices.Compact(allowed), " | "))
		}
	}
	return render(cause(f.errors[0]), name)
}

// unknownToAPI returns an error message if the path names a field that the API does not have. Otherwise it returns "".
func unknownToAPI(k *kind.Kind, path fieldpath.Path) string {
	message := k.Descriptor()
	for i := 0; message != nil && i < len(path); i++ {
		fd := message.Fields().ByJSONName(path[i])
		if fd == nil {
			if slices.Contains(fieldNames(k, message), path[i]) {
				return ""
			}
			return unknownField(k, message, path[:i], path[i])
		}
		message = kind.Field{FieldDescriptor: fd}.Nested()
		if fd.IsList() {
			i++ // past the item's name or index
		}
	}
	return ""
}

// maxLines limits how many related lines a message lists.
const maxLines = 3

// otherLines returns a message suffix that lists the other lines involved in an error, such as a policy's constraint.
func (r *reader) otherLines(places []token.Pos, at diag.Pos) string {
	var lines []string
	for _, p := range places {
		pos := r.files.pos(p)
		line := diag.Pos{File: pos.File, Line: pos.Line}.String()
		if (pos.File != at.File || pos.Line != at.Line) && !slices.Contains(lines, line) && len(lines) < maxLines {
			lines = append(lines, line)
		}
	}
	if lines == nil {
		return ""
	}
	return " (see " + strings.Join(lines, ", ") + ")"
}
