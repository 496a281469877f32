package importer

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue/format"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/convert/document"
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
		if formatted, err := format.Source(file.Data); err != nil || !bytes.Equal(formatted, file.Data) {
			t.Errorf("%s is not formatted: %v", file.Name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	loaded, diags := compile.Load([]string{dir}, compile.Options{})
	if loaded == nil {
		t.Fatal(diags)
	}
	return loaded.Compile(nil)
}

// checkCompilesBack checks that each service compiles to the equivalent of what was imported, unless import warned
// that it will not compile. In that case the errors must be about the service's values, and not about invalid CUE.
func checkCompilesBack(t *testing.T, f *Fleet, reported diag.List) {
	t.Helper()
	compiled, diags := compileFleet(t, f)
	for _, d := range diags {
		if slices.Contains([]string{"syntax", "evaluation", "conflict", "unknown-reference", "undeclared-tag", "incomplete"}, d.Rule) {
			t.Fatal(d)
		}
	}
	for _, s := range f.resources {
		warned := slices.ContainsFunc(reported, func(d diag.Diagnostic) bool { return d.Service == s.key && d.Rule == document.RuleValue })
		switch got := compiled.Resource(s.key); {
		case got == nil && !warned:
			t.Errorf("%s does not compile, and the import did not say so: %v", s.key, diags)
		case got == nil:
		case warned:
			t.Errorf("%s compiles, though the import warned that it would not: %v", s.key, reported)
		case got.ID != s.ID || !meanTheSame(s.spec, got.Payload(), s.scope()):
			t.Errorf("%v came back as %v, with %v", s.ID, got.ID, meaning.Diff(s.spec, got.Payload(), s.scope()))
		}
	}
}

func TestWarnsAboutUncompilableValues(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{`{name: a, multiRegionSettings: {regions: [us-east1]}, template: {containers: [{image: i}]}}`,
			"remove multiRegionSettings from the CUE"},
		{`{name: projects/p/locations/global/services/a, template: {containers: [{image: i}]}}`,
			`change the region "global" in the CUE`},
		{`{name: a, template: {containers: [{image: i, volumeMounts: [{name: v}]}]}}`,
			"template.containers.0.volumeMounts.v.mountPath is required"},
		{`{name: a, template: {containers: [{image: i}], volumes: [{name: v, secret: {}}]}}`,
			"template.volumes.v.secret.secret is required"},
	} {
		originals, _ := Read("f", strings.NewReader(c.text))
		f, diags := Import(originals, Omitted{}, meaning.Scope{Project: "p", Region: acme.Region}, Related{})
		if f == nil || !slices.ContainsFunc(diags, func(d diag.Diagnostic) bool { return strings.HasPrefix(d.Message, c.want) }) {
			t.Fatalf("%s: got %v, want %q", c.text, diags, c.want)
		}
		checkCompilesBack(t, f, diags)
	}
}

// dataFiles returns the files under RUNCUE_TEST_DATA that match the pattern, and skips the test without it.
func dataFiles(t *testing.T, pattern string) []string {
	t.Helper()
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA is not set")
	}
	files, _ := filepath.Glob(filepath.Join(data, pattern))
	if len(files) == 0 {
		t.Fatalf("no %s in %s", pattern, data)
	}
	return files
}

func readFile(t *testing.T, file string) ([]Original, diag.List) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return Read(file, bytes.NewReader(text))
}

func TestPublicFiles(t *testing.T) {
	files := slices.Concat(dataFiles(t, "knative/*.yaml"), dataFiles(t, "v1-jobs/*.yaml"), dataFiles(t, "recorded/*/response.json"))
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, os.Getenv("RUNCUE_TEST_DATA")), func(t *testing.T) {
			originals, diags := readFile(t, file)
			for _, d := range diags {
				if d.Line == 0 || d.Severity == diag.Error && !strings.Contains(d.Message, "not the placeholder") {
					t.Error(d)
				}
			}
			if diags.HasErrors() {
				return
			}
			f, diags := Import(originals, Omitted{}, acme, Related{})
			if f == nil {
				t.Fatal(diags)
			}
			checkCompilesBack(t, f, diags)
		})
	}
}

func TestAcceptedServicesPassTheRules(t *testing.T) {
	for _, file := range dataFiles(t, "accepted/services/*.json") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			originals, diags := readFile(t, file)
			f, more := Import(originals, Omitted{}, acme, Related{})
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
			if kind.AsService(originals[0].Root).GetIapEnabled() {
				want = []string{"iap-invoker"}
			}
			if !slices.Equal(found, want) {
				t.Errorf("the rules find %v, want %v", found, want)
			}
		})
	}
}

func FuzzImport(f *testing.F) {
	// With these lines a service does not compile, so its other fields are not compared.
	multiRegion := regexp.MustCompile(`.*(multiRegionSettings|/multi-region-id|/regions):.*\n`)
	for _, name := range []string{"every-row.knative.yaml", "every-row.v2.yaml"} {
		seed, err := os.ReadFile(filepath.Join("..", "knative", "testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add("name: api\n" + string(seed))
		f.Add("name: api\n" + multiRegion.ReplaceAllString(string(seed), ""))
	}
	f.Add(`[{name: for, template: &t {containers: [{image: %A_B%, args: ["\\(x)\n\"\"\"\n",
		"https://t---int-123456789012.europe-west1.run.app"]}]}},
		{name: int, labels: {"#a": "", _b: 1.10}, template: {<<: *t, timeout: 3600s}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		originals, diags := Read("f", strings.NewReader(text))
		if diags.HasErrors() {
			return
		}
		if imported, diags := Import(originals, Omitted{}, acme, Related{}); imported != nil {
			checkCompilesBack(t, imported, diags)
		}
	})
}

func meanTheSame(a, b kind.Root, s meaning.Scope) bool {
	return len(meaning.Diff(a, b, s)) == 0 && len(meaning.Diff(b, a, s)) == 0
}

func TestAResourceWithAHugeListIsRefused(t *testing.T) {
	file := "name: web\ntemplate:\n  containers:\n  - args: [" + strings.Repeat("a, ", 10_001) + "]\n"
	originals, diags := Read("f", strings.NewReader(file))
	const want = "f:4:5: error: args has more than 10,000 entries"
	if len(originals) > 0 || len(diags) != 1 || !strings.HasPrefix(diags[0].String(), want) {
		t.Errorf("got %d resources and %v, want %s", len(originals), diags, want)
	}
}
