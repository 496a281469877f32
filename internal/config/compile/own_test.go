package compile_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
)

// Each of a kind's OwnFields fills the field of fleet.Own that has its name, and
// no other. Each field of fleet.Own belongs to some kind.
func TestOwnFieldsAgree(t *testing.T) {
	samples := map[reflect.Kind]string{reflect.Bool: `true`, reflect.Slice: `["a"]`}
	named := map[string]string{
		"runOn": `"change"`, "schedules": `a: cron: "* * * * *"`, "canary": `steps: [10]`, "subscriptions": `a: topic: "b"`, "iam": `a: ["b"]`,
	}
	own := reflect.TypeFor[fleet.Own]()
	used := map[string]bool{}
	for _, k := range kind.All {
		for _, name := range k.OwnFields {
			want, ok := own.FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
			if !ok {
				t.Fatalf("fleet.Own lacks %s", name)
			}
			used[want.Name] = true
			text := fmt.Sprintf("%s: a: %s: %s", k.Collection, name, cmp.Or(named[name], samples[want.Type.Kind()]))
			got := mustCompile(t, mustLoad(t, write(t, located+text)), nil).Resource("a").Own
			for field, value := range reflect.ValueOf(got).Fields() {
				if value.IsZero() == (field.Name == want.Name) {
					t.Errorf("%s gives %s the value %v", text, field.Name, value)
				}
			}
		}
	}
	for field := range own.Fields() {
		if !used[field.Name] {
			t.Errorf("no kind has the field %s", field.Name)
		}
	}
}
