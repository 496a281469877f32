package compile

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// A decoder reads the values of one entry, or of the top level, and reports values of the wrong type.
// It silently skips values that CUE finds invalid or incomplete, because validation reports those.
type decoder struct {
	reader *reader
	kind   *kind.Kind // nil at the top level
	key    string
	path   fieldpath.Path // of the value being read
	zeros  fieldpath.Set
	failed bool
	// findings counts what has been reported, by rule.
	findings map[string]int
}

// at sets the decoder's current path.
func (d *decoder) at(path ...string) *decoder {
	d.path = append(d.path[:0], path...)
	return d
}

func (d *decoder) push(segment string) { d.path = append(d.path, segment) }
func (d *decoder) pop()                { d.path = d.path[:len(d.path)-1] }

// shouldReport counts a diagnostic and reports whether it should be shown.
func (d *decoder) shouldReport(severity diag.Severity, rule string) bool {
	if d.findings == nil {
		d.findings = map[string]int{}
	}
	d.findings[string(severity)+rule]++
	return d.reader.purpose == compiling && d.reader.diags.WithinLimit(d.findings[string(severity)+rule], rule, d.key)
}

// isTooLong reports whether a list or a struct in a resource has more entries than Cloud Run could accept. If so, it records an error.
func (d *decoder) isTooLong(v cue.Value, entries int) bool {
	if d.kind == nil || entries <= document.MaxEntries {
		return false
	}
	d.fail(checkEvalLimit, v, "%s has more than 10,000 entries; shorten it", cmp.Or(d.path.String(), "the "+d.kind.Noun))
	return true
}

func (d *decoder) fail(rule string, v cue.Value, format string, args ...any) {
	d.failed = true
	if !d.shouldReport(diag.Error, rule) {
		return
	}
	files := d.reader.files
	at := files.declaration(v)
	if rule == checkType || rule == checkEnum || rule == checkNumber { // the error is in the value, so point at the data file that supplied it
		at = cmp.Or(files.dataOrigin(v), at)
	}
	d.reader.diags.Errorf(rule, files.pos(at), d.key, format, args...)
}

func (d *decoder) warn(rule string, v cue.Value, format string, args ...any) {
	if d.shouldReport(diag.Warning, rule) {
		d.reader.diags.Warnf(rule, d.reader.files.declaredAt(v), d.key, format, args...)
	}
}

// want returns v's default value and reports whether it has one of the given types. If it has another type, want records an error.
func (d *decoder) want(v cue.Value, types cue.Kind, description string) (cue.Value, bool) {
	value, _ := v.Default()
	switch got := value.Kind(); {
	case got&types != 0:
		return value, true
	case got == cue.BottomKind:
		d.failed = true
	default:
		subject := d.path.String()
		if subject == "" {
			subject = "a " + d.kind.Noun
		}
		d.fail(checkType, v, "%s must be %s, not %s%s", subject, description, typeNames[got], conversionHint(value, types))
	}
	return value, false
}

var typeNames = map[cue.Kind]string{
	cue.NullKind: "null", cue.BoolKind: "a boolean", cue.IntKind: "an integer", cue.FloatKind: "a fraction",
	cue.StringKind: "a string", cue.BytesKind: "bytes", cue.StructKind: "a struct", cue.ListKind: "a list",
}

var numberOrBoolean = regexp.MustCompile(`^(true|false|-?[\d.]+)$`)

func conversionHint(v cue.Value, wanted cue.Kind) string {
	const bare = cue.NumberKind | cue.BoolKind
	text, _ := v.String()
	switch got := v.Kind(); {
	case got&bare != 0 && wanted&cue.StringKind != 0:
		return "; put it in quotes"
	case numberOrBoolean.MatchString(text) && wanted&bare != 0:
		return "; write it without quotes"
	case got == cue.StructKind && wanted == cue.StringKind && selectFrom(v, cue.Def("resolved")).Exists():
		return "; to name a resource, write its key in quotes"
	case got == cue.BytesKind:
		return "; use double quotes"
	case got == cue.NullKind:
		return "; leave it out"
	case wanted == cue.ListKind:
		return "; put it in [ ]"
	}
	return ""
}

func (d *decoder) text(v cue.Value) (string, bool) {
	return d.scalarText(v, cue.StringKind, "a string")
}

// scalarText returns a string as it is, and a number or a boolean as CUE writes it.
func (d *decoder) scalarText(v cue.Value, types cue.Kind, description string) (string, bool) {
	value, ok := d.want(v, types, description)
	if !ok {
		return "", false
	}
	if value.Kind() == cue.StringKind {
		text, _ := value.String()
		d.checkInterpolation(v, text)
		return text, true
	}
	if files := d.reader.files; len(files.originalText) > 0 {
		if typed, ok := files.originalText[files.dataOrigin(v)]; ok {
			return typed, true
		}
	}
	text, _ := value.MarshalJSON() // a concrete scalar cannot fail
	return string(text), true
}

// choice reads a string that must be one of the words.
func (d *decoder) choice(v cue.Value, words ...string) string {
	word, ok := d.text(v)
	if ok && !slices.Contains(words, word) {
		hint := cmp.Or(diag.DidYouMean(word, words), `; use "`+strings.Join(words, `" or "`)+`"`)
		d.fail(checkEnum, v, "unknown %s %q%s", d.path, word, hint)
	}
	return word
}

func (d *decoder) boolean(v cue.Value) (value, ok bool) {
	v, ok = d.want(v, cue.BoolKind, "true or false")
	value, _ = v.Bool()
	return value, ok
}

// structFields yields the regular fields of a struct, even if some contain errors.
func (d *decoder) structFields(v cue.Value) iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		value, ok := d.want(v, cue.StructKind, "a struct")
		if !ok && value.Kind() != cue.BottomKind {
			return
		}
		isEnv := len(d.path) > 0 && d.path[len(d.path)-1] == "env"
		fields, _ := value.Fields(cue.Hidden(isEnv))
		for n := 1; fields.Next() && !d.isTooLong(v, n); n++ {
			if label := fields.Selector(); !label.IsString() { // a hidden field, or an index of a list that contains an error
				d.warnIfVariable(label.String(), fields.Value())
			} else if !yield(label.Unquoted(), fields.Value()) {
				return
			}
		}
	}
}

var hiddenVariable = regexp.MustCompile(`^_+[A-Z][A-Z0-9_]*$`)

// warnIfVariable warns about an env var such as _JAVA_OPTIONS, which CUE treats as a hidden field.
func (d *decoder) warnIfVariable(label string, v cue.Value) {
	if hiddenVariable.MatchString(label) {
		d.warn(checkHiddenEnv, v,
			"CUE hides a name that starts with _, so %s is not set; write %[1]q in quotes, or give a helper a lower-case name", label)
	}
}

// items yields the items of a list. During each yield, the decoder's path ends with the item's index.
func (d *decoder) items(v cue.Value) iter.Seq[cue.Value] {
	return func(yield func(cue.Value) bool) {
		list, ok := d.want(v, cue.ListKind, "a list")
		if !ok {
			return
		}
		items, _ := list.List()
		for i := 0; ok && items.Next() && !d.isTooLong(v, i+1); i++ {
			d.push(fieldpath.Item("", i))
			ok = yield(items.Value())
			d.pop()
		}
	}
}

// set reads a list of strings or a map from string to boolean. For a map, it returns the sorted keys whose value is true.
// The result is never nil.
func (d *decoder) set(v cue.Value) []string {
	members := []string{}
	v, ok := d.want(v, cue.ListKind|cue.StructKind, "a list of strings or {ITEM: true}")
	switch {
	case !ok:
	case v.Kind() == cue.ListKind:
		for item := range d.items(v) {
			if text, ok := d.text(item); ok {
				members = append(members, text)
			}
		}
	default:
		for member, included := range d.structFields(v) {
			d.push(member)
			if yes, _ := d.boolean(included); yes {
				members = append(members, member)
			}
			d.pop()
		}
		slices.Sort(members)
	}
	return members
}

// paths reads a set of field paths.
func (d *decoder) paths(v cue.Value) fieldpath.Set {
	var paths fieldpath.Set
	for _, text := range d.set(v) {
		path, err := fieldpath.Parse(text)
		if err != nil {
			d.fail(checkPathSyntax, child(v, text), "unmanaged path %q does not parse: %v", text, err)
			continue
		}
		paths = append(paths, path)
	}
	return paths
}
