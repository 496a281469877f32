package meaning

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
)

// TemplatePath is the path of the revision or execution template. It is the same for every kind.
var TemplatePath = fieldpath.Of("template")

// TemplateOf returns a spec that contains only r's template.
func TemplateOf(r kind.Root) kind.Root {
	spec := kind.Of(r).New()
	CopyPath(spec, Spec(r), TemplatePath)
	return spec
}

// Fingerprint returns a canonical description of the template, as lines that do not depend on how values were written.
// It omits labels and annotations. It does not use the project number, which only some commands know.
//
// Jobs store a digest of these lines, so a runcue version that changes them would run every migration again.
func Fingerprint(r kind.Root, s Scope) []string {
	spec := TemplateOf(r)
	if w := kind.WorkloadOf(spec); len(w.GetContainers()) == 1 {
		w.GetContainers()[0].Name = ""
	}
	var lines []string
	for _, value := range s.canonicalValues(spec) {
		lines = append(lines, fmt.Sprintf("%q %s", value.Path, value.Value))
	}
	slices.Sort(lines)
	return lines
}

// A Setting is one value of a template, in a form that does not depend on how it was written.
type Setting struct {
	Path  fieldpath.Path
	Value string
}

// Settings returns the values of Fingerprint without the images, and an entry for the presence of each sidecar.
// The keys are the paths, with "*" in place of the main container's name, since the server or the user may rename it.
//
// Records store hashes of these keys and values, so a runcue version that changes them would forget earlier rejections.
func Settings(r kind.Root, s Scope) map[string]Setting {
	k, spec := kind.Of(r), TemplateOf(r)
	w := kind.WorkloadOf(spec)
	var main fieldpath.Path
	if i := slices.Index(w.GetContainers(), kind.Main(w)); i >= 0 {
		main = k.ContainerPath(kind.Segment(w.GetContainers()[i], i))
	}
	imagePath := k.ContainerPath(fieldpath.Any, "image")
	settings := map[string]Setting{}
	for _, setting := range s.canonicalValues(spec) {
		isMain := main != nil && main.Covers(setting.Path)
		switch {
		case isMain && imagePath.Matches(setting.Path):
		case isMain:
			settings[k.ContainerPath(fieldpath.Any, setting.Path[len(main):]...).String()] = setting
		case imagePath.Matches(setting.Path):
			sidecar := setting.Path[:len(setting.Path)-1]
			settings[sidecar.String()] = Setting{sidecar, "present"}
		default:
			settings[setting.Path.String()] = setting
		}
	}
	return settings
}

// canonicalValues flattens a spec that has only a template, omitting defaults, labels and annotations. It modifies spec.
func (s Scope) canonicalValues(spec kind.Root) []Setting {
	s.Number = ""
	for _, m := range kind.Maps(spec) {
		clear(m.Entries)
	}
	DropDefaults(spec, s)
	var values []Setting
	for _, l := range leaves(nil, nil, spec.ProtoReflect()) {
		values = append(values, Setting{l.path, s.canonical(l)})
	}
	for _, order := range diffEnvOrder(kind.Of(spec).Absent(), spec) {
		values = append(values, Setting{order.Path, string(order.After.JSON)})
	}
	return values
}

// canonical returns the canonical form of the leaf's value. Values that Scope.same treats as equal have the same form.
func (s Scope) canonical(l leaf) string {
	v := l.typed()
	switch name := l.field.Name(); {
	case v.Type == SecretRef:
		return s.shorten(v.Secret.GetSecret(), "secrets") + ":" + v.Secret.GetVersion()
	case unordered[l.field.FullName()]:
		return string(encode(slices.Sorted(slices.Values(v.Texts))))
	case v.Type != Text:
	case name == "limits" || name == "size_limit":
		milli, _ := Milli(v.Texts[0])
		return strconv.FormatInt(milli, 10)
	case name == "image" && image.Parse(v.Texts[0]).Digest != "":
		return image.Parse(v.Texts[0]).WithoutTag().String()
	case name == "service_account":
		return strings.ToLower(s.Account(v.Texts[0]))
	case name == "secret":
		return s.shorten(v.Texts[0], "secrets")
	case name == "connector":
		return s.FullConnector(v.Texts[0])
	}
	return string(v.JSON)
}
