package fleet

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/subscription"
)

// Own holds the fields that runcue adds to a resource. They are never sent to the API directly.
// The struct is compared and scanned by reflection, so it must contain only plain data.
type Own struct {
	DependsOn []string
	Unmanaged fieldpath.Set
	// Invokers is nil unless the field was written.
	Invokers          []string
	AllowCallers      bool
	ExclusiveInvokers bool
	// IAM holds the members of the other roles, by role.
	IAM           map[string][]string
	PreventDelete bool
	SkipRules     []string
	// PinImages is the resource's setting, or the fleet's if the resource has none.
	PinImages     bool
	RunOn         RunOn
	Schedules     []schedule.Schedule         // sorted by name
	Subscriptions []subscription.Subscription // sorted by name
	Canary        *canary.Spec                // nil unless the field was written
}

// RunOn says when apply runs a job. The zero value means never.
type RunOn string

const (
	// OnChange runs a job once for each change of its template. Such a job is a migration.
	OnChange RunOn = "change"
	// OnCreate runs a job until it has succeeded once.
	OnCreate RunOn = "create"
)

// DeclaredGrants returns the grants that the fields invokers and iam declare, in the form of iam.Grant.
func (o Own) DeclaredGrants() []string {
	grants := slices.Clone(o.Invokers)
	for _, role := range slices.Sorted(maps.Keys(o.IAM)) {
		for _, member := range o.IAM[role] {
			grants = append(grants, iam.Grant(role, member))
		}
	}
	return grants
}

var leadingCapitals = regexp.MustCompile(`^[A-Z]+`)

// Texts returns the strings in each field, keyed by the field's name in the configuration.
func (o Own) Texts() map[string][]string {
	texts := map[string][]string{}
	for field, value := range reflect.ValueOf(o).Fields() {
		if !value.IsZero() {
			texts[leadingCapitals.ReplaceAllStringFunc(field.Name, strings.ToLower)] = textsIn(value)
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
