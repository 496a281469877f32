//go:build unix

package main

import (
	"strings"
	"testing"
	"time"
)

func TestReferenceFleet(t *testing.T) {
	for n, limit := range map[int]time.Duration{1: 2 * time.Second, 100: 8 * time.Second, 1000: 20 * time.Second} {
		if got := newFleet(n).limit(); got != limit {
			t.Errorf("the limit for %d services is %v, want %v", n, got, limit)
		}
	}
	layerOf := map[string]int{}
	for i, s := range newFleet(100) {
		layer := i / 25
		layerOf[s.name] = layer
		if len(s.calls) > 3 || (len(s.calls) == 0) != (layer == 0) {
			t.Errorf("%s in layer %d calls %v", s.name, layer, s.calls)
		}
		for _, callee := range s.calls {
			if layerOf[callee] != layer-1 {
				t.Errorf("%s in layer %d calls %s in layer %d", s.name, layer, callee, layerOf[callee])
			}
		}
	}
}

func TestLimitFollowsTheSlowestCallee(t *testing.T) {
	f := fleet{{name: "a", rollout: 1}, {name: "b", rollout: 5}, {name: "c", rollout: 2, calls: []string{"a", "b"}}, {name: "d", rollout: 6}}
	if got := f.limit(); got != 7 {
		t.Errorf("got %d, want 7", got)
	}
}

func TestTableShowsAMiss(t *testing.T) {
	r := result{work: "`plan`", costs: map[tool]cost{
		tofu:   {Wall: 1104 * time.Second, CPU: 60 * time.Second, PeakMiB: 454},
		runcue: {Wall: 1234 * time.Millisecond, CPU: 21400 * time.Microsecond, PeakMiB: 90, calls: map[string]int{"a": 1, "b": 2}},
	}}
	r.atMost(90, 200, "%.0f MiB")
	r.atLeast(14.9, 15, "%.1f times")
	var got strings.Builder
	r.write(&got)
	want := "| `plan` | runcue | 1.23 | 0.021 | 90 | 3 | 90 MiB (at most 200); 14.9 times (at least 15) **missed** |\n" +
		"|  | OpenTofu | 1104 | 60 | 454 | 0 |  |\n"
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestStyles(t *testing.T) {
	for _, test := range []struct {
		style style
		text  string
		want  int
	}{
		{style{}, "projectNumber", 1},
		{style{}, "schema", 0},
		{style{gateway: "other"}, "services.gateway.#url", 600},
		{style{projects: 20}, "projectNumber", 0},
		{style{projects: 20}, `"bench-project-19"`, 50},
		{style{schema: schemaNamed}, "schema.#Service", 1000},
		{style{schema: schemaExtended}, "#Web & ", 1000},
		{style{definitions: true}, "& _withDatabase", 334},
	} {
		got := 0
		for _, text := range newFleet(1000).cueFiles(test.style) {
			got += strings.Count(text, test.text)
		}
		if got != test.want {
			t.Errorf("%+v has %s %d times, want %d", test.style, test.text, got, test.want)
		}
	}
}
