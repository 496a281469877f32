package fleet

import (
	"reflect"
	"strings"

	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/schedule"
)

// Own holds the fields that runcue adds to a resource. They are never sent to the API directly.
// The struct is compared and scanned by reflection, so it must contain only plain data.
type Own struct {
	DependsOn []string
	Unmanaged fieldpath.Set
	// Invokers is nil unless the field was written.
	Invokers      []string
	AllowCallers  bool
	PreventDelete bool
	SkipRules     []string
	// PinImages is the resource's setting, or the fleet's if the resource has none.
	PinImages bool
	RunOn     RunOn
	Schedules []schedule.Schedule // sorted by name
	Canary    *canary.Spec        // nil unless the field was written
}

// RunOn says when apply runs a job. The zero value means never.
type RunOn string

// OnChange runs a job once for each change of its template.
const OnChange RunOn = "change"

// Texts returns the strings in each field, keyed by the field's name in the configuration.
func (o Own) Texts() map[string][]string {
	texts := map[string][]string{}
	for field, value := range reflect.ValueOf(o).Fields() {
		if !value.IsZero() {
			texts[strings.ToLower(field.Name[:1])+field.Name[1:]] = textsIn(value)
		}
	}
	return texts
}

func textsIn(v reflect.Value) (texts []string) {
	switch v.Kind() {
	case reflect.String:
		return []string{v.String()}
	case reflect.Pointer, reflect.Interface:
		return textsIn(v.Elem())
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			texts = append(texts, textsIn(item)...)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			texts = append(texts, textsIn(field)...)
		}
	}
	return texts
}
