package fleet

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runcue/runcue/internal/api/fieldpath"
)

func TestTextsAreNamedAsInAConfiguration(t *testing.T) {
	own := Own{DependsOn: []string{"a", "b"}, Unmanaged: fieldpath.Set{{"c", "d"}}}
	want := map[string][]string{"dependsOn": {"a", "b"}, "unmanaged": {"c", "d"}}
	if diff := cmp.Diff(want, own.Texts()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTextsAreFoundAtAnyDepth(t *testing.T) {
	type nested struct {
		Text    string
		Headers map[string]string
		Next    *nested
	}
	value := []nested{{Text: "a", Next: &nested{Text: "b", Headers: map[string]string{"key": "c"}}}}
	if diff := cmp.Diff([]string{"a", "b", "c"}, textsIn(reflect.ValueOf(value))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
