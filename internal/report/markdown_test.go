package report

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/plan"
)

// creating plans n new services, each of which depends on the one before it.
func creating(n int, value string) (*plan.Plan, *graph.Graph) {
	f := &fleet.Fleet{}
	for i := range n {
		container := &runpb.Container{Name: "app", Env: []*runpb.EnvVar{{Name: "A", Values: &runpb.EnvVar_Value{Value: value}}}}
		s := &fleet.Service{Key: fmt.Sprintf("service-with-a-rather-long-key-%04d", i), Written: &runpb.Service{Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{container}}}}
		s.Name, s.Project, s.Region = s.Key, "p", "r"
		if i > 0 {
			s.DependsOn = []string{f.Services[i-1].Key}
		}
		f.Services = append(f.Services, s)
	}
	g := graph.Build(f)
	return plan.Make(plan.Input{Fleet: f, Graph: g, Selected: f.Keys()}), g
}

func TestALargePlanIsCutCleanly(t *testing.T) {
	p, g := creating(1000, strings.Repeat("é", 5000))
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
	for _, want := range []string{"1000 to create", p.Digest(), "the one error", "more services.", "more services' changes."} {
		if !strings.Contains(text, want) {
			t.Errorf("the comment lacks %q", want)
		}
	}
}

func TestLongValuesShowWhereTheyDiffer(t *testing.T) {
	same := strings.Repeat("x", 1000)
	before, after := narrow(same+"old"+same, same+"new"+same)
	if !strings.Contains(before, "xold") || !strings.Contains(after, "xnew") || len(after) > 300 {
		t.Errorf("got %q and %q", before, after)
	}
}
