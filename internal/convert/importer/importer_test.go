package importer

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue/format"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/diag"
)

var acme = meaning.Scope{Project: "acme-prod", Number: "123456789012", Region: "europe-west1"}

// compileFleet saves the fleet's files and compiles them.
func compileFleet(t *testing.T, f *Fleet) (*fleet.Fleet, diag.List) {
	t.Helper()
	files, err := f.Files()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, file := range files {
		t.Logf("%s:\n%s", file.Name, file.Data)
		if again, err := format.Source(file.Data); err != nil || !bytes.Equal(again, file.Data) {
			t.Errorf("%s is not formatted: %v", file.Name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	source, diags := compile.Load([]string{dir}, compile.Options{})
	if source == nil {
		t.Fatal(diags)
	}
	return source.Compile(nil)
}

// checkCompilesBack fails unless each service that compiles means what was
// imported. The others may only have faults of their own, never CUE's.
func checkCompilesBack(t *testing.T, f *Fleet) {
	t.Helper()
	compiled, diags := compileFleet(t, f)
	for _, d := range diags {
		if slices.Contains([]string{"syntax", "evaluation", "conflict", "unknown-reference", "undeclared-tag", "incomplete"}, d.Rule) {
			t.Fatal(d)
		}
	}
	for _, s := range f.services {
		if got := compiled.Resource(s.key); got != nil && (got.ID != s.ID || !meaning.Equal(s.spec, got.Payload(), s.scope())) {
			t.Errorf("%v came back as %v, with %v", s.ID, got.ID, meaning.Diff(s.spec, got.Payload(), s.scope()))
		}
	}
}

func TestPublicFiles(t *testing.T) {
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA is not set")
	}
	files, _ := filepath.Glob(filepath.Join(data, "knative", "*.yaml"))
	recorded, _ := filepath.Glob(filepath.Join(data, "recorded", "service-*", "response.json"))
	if len(files) == 0 || len(recorded) == 0 {
		t.Fatalf("no services in %s", data)
	}
	for _, file := range append(files, recorded...) {
		t.Run(strings.TrimPrefix(file, data), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			sources, diags := Read(file, bytes.NewReader(text))
			for _, d := range diags {
				if d.Line == 0 || d.Severity == diag.Error && !strings.Contains(d.Message, "not the placeholder") {
					t.Error(d)
				}
			}
			if diags.HasErrors() {
				return
			}
			f, diags := Import(sources, acme)
			if f == nil {
				t.Fatal(diags)
			}
			checkCompilesBack(t, f)
		})
	}
}

func TestAcceptedServicesPassTheRules(t *testing.T) {
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA is not set")
	}
	files, _ := filepath.Glob(filepath.Join(data, "accepted", "services", "*.json"))
	if len(files) == 0 {
		t.Fatalf("no accepted services in %s", data)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			sources, diags := Read(file, bytes.NewReader(text))
			f, more := Import(sources, acme)
			if diags.HasErrors() || f == nil {
				t.Fatal(diags, more)
			}
			compiled, diags := compileFleet(t, f)
			// Google's samples run an untagged image, and grant IAP's agent outside the service.
			var found, want []string
			for _, d := range append(diags, rules.Check(compiled, graph.Build(compiled))...) {
				if d.Rule != "image-tag" {
					found = append(found, d.Rule)
				}
			}
			if sources[0].Service.GetIapEnabled() {
				want = []string{"iap-invoker"}
			}
			if !slices.Equal(found, want) {
				t.Errorf("the rules find %v, want %v", found, want)
			}
		})
	}
}

func FuzzImport(f *testing.F) {
	for _, name := range []string{"every-row.knative.yaml", "every-row.v2.yaml"} {
		seed, err := os.ReadFile(filepath.Join("..", "knative", "testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add("name: api\n" + string(seed))
	}
	f.Add(`[{name: for, template: &t {containers: [{image: %A_B%, args: ["\\(x)\n\"\"\"\n", "https://t---int-123456789012.europe-west1.run.app"]}]}},
		{name: int, labels: {"#a": "", _b: 1.10}, template: {<<: *t, timeout: 3600s}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		sources, diags := Read("f", strings.NewReader(text))
		if diags.HasErrors() {
			return
		}
		if imported, _ := Import(sources, acme); imported != nil {
			checkCompilesBack(t, imported)
		}
	})
}
