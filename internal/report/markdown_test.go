package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// creating plans n new services, each of which depends on the one before it.
func creating(n int, value string) (*plan.Plan, *graph.Graph) {
	return creatingWithEnv(n, func(int) []string { return []string{value} })
}

func creatingWithEnv(n int, env func(i int) []string) (*plan.Plan, *graph.Graph) {
	f := &fleet.Fleet{}
	for i := range n {
		container := &runpb.Container{Name: "app"}
		for j, value := range env(i) {
			container.Env = append(container.Env, &runpb.EnvVar{Name: fmt.Sprint("V", j), Values: &runpb.EnvVar_Value{Value: value}})
		}
		template := &runpb.RevisionTemplate{Containers: []*runpb.Container{container}}
		s := &fleet.Resource{Key: fmt.Sprintf("service-with-a-rather-long-key-%04d", i), Written: &runpb.Service{Template: template}}
		s.Kind = kind.Service
		s.Name, s.Project, s.Region = s.Key, "p", "r"
		if i > 0 {
			s.DependsOn = []string{f.Resources[i-1].Key}
		}
		f.Resources = append(f.Resources, s)
	}
	g := graph.Build(f)
	return plan.Make(plan.Input{Fleet: f, Graph: g, Selected: f.Keys()}), g
}

func TestALargePlanIsCutCleanly(t *testing.T) {
	p, g := creatingWithEnv(1000, func(i int) []string { return []string{fmt.Sprint(i, strings.Repeat("é", 200))} })
	var diags diag.List
	for i := range 1000 {
		diags.Warnf("some-rule", diag.Pos{File: "fleet.cue", Line: i + 1}, "", "a warning")
	}
	diags.Errorf("server-check", diag.Pos{File: "fleet.cue", Line: 9999}, "", "the one error")

	var b strings.Builder
	if err := PlanMarkdown(&b, p, g, diags, false); err != nil {
		t.Fatal(err)
	}
	text := b.String()
	if len(text) > 65536 || len(text) < 60000 {
		t.Errorf("the comment has %d bytes", len(text))
	}
	if strings.Count(text, "<details>") != strings.Count(text, "</details>") || strings.Count(text, "```")%2 != 0 {
		t.Error("a fold or a fence is left open")
	}
	for _, want := range []string{
		"1000 to create", p.Digest(), "the one error", " rows of `service-", " findings", " changes of `service-",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the comment lacks %q", want)
		}
	}
}

func markdownOf(t *testing.T, n int, env func(i int) []string) string {
	t.Helper()
	p, g := creatingWithEnv(n, env)
	var b strings.Builder
	if err := PlanMarkdown(&b, p, g, nil, false); err != nil {
		t.Fatal(err)
	}
	if b.Len() > commentLimit {
		t.Errorf("the comment has %d bytes", b.Len())
	}
	return b.String()
}

func TestAPlanThatFitsIsNotCut(t *testing.T) {
	long := strings.Repeat("x", 5000) + "end"
	text := markdownOf(t, 250, func(int) []string { return append(slices.Repeat([]string{"v"}, 150), long) })
	if strings.Contains(text, "Not shown") || !strings.Contains(text, long) || strings.Count(text, "env.V") != 151 {
		t.Errorf("something is missing from:\n%s", text)
	}
}

func TestAHugeChangeCrowdsOutNoOther(t *testing.T) {
	text := markdownOf(t, 3, func(i int) []string {
		values := []string{"first", fmt.Sprint("last of ", i)}
		if i == 0 {
			values[0] = strings.Repeat("line\n", 20000)
		}
		return values
	})
	for _, want := range []string{
		"last of 0", "last of 1", "last of 2", "Not shown: 1 change, to `template.containers.app.env.V0`.",
		"Not shown: 1 change of `service-with-a-rather-long-key-0000`.",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the comment lacks %q:\n%s", want, text)
		}
	}
}

func TestEachChangeIsShownOrCounted(t *testing.T) {
	const services, each = 30, 200
	text := markdownOf(t, services, func(i int) []string { return slices.Repeat([]string{fmt.Sprint(i)}, each) })
	missing := services*each - strings.Count(text, "\n+ template.")
	if want := fmt.Sprintf("Not shown: %d changes of", missing); !strings.Contains(text, want) {
		t.Errorf("the comment lacks %q", want)
	}
}
