package rules

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

var update = flag.Bool("update", false, "rewrite testdata/cases.txtar and docs/rules.md")

// fleetOf compiles one line of CUE into a fleet with a project, a region and
// the service web. Every service gets a container, app, unless the line lists
// containers. The line may start inside web, its template or that container,
// or inside a job, its task template or a pool, which get the same container.
func fleetOf(t testing.TB, line string) (f *fleet.Fleet, source string, diags diag.List) {
	t.Helper()
	for start, parents := range map[string]string{
		"web:": "services: ", "template:": "services: web: ", "app:": "services: web: template: containers: ",
		"job:": "jobs: ", "task:": "jobs: job: template: ", "pool:": "workerPools: ",
	} {
		if strings.HasPrefix(line, start) {
			line = parents + strings.Replace(line, "task:", "template:", 1)
		}
	}
	header := "package p"
	if strings.Contains(line, "list.") {
		header += `, import "list"`
	}
	rest := `project: *"acme" | string, region: *"europe-west1" | string, services: web: {}`
	if !strings.Contains(line, "containers: [") {
		rest += `, services: [string]: template: containers: app: image: *"app:1" | string`
		rest += `, jobs: [string]: template: template: containers: app: image: "app:1"`
		rest += `, workerPools: [string]: template: containers: app: image: "app:1"`
	}
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f.cue", []byte(header+"\n"+line+"\n"+rest+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, diags := compile.Load(nil, compile.Options{})
	if loaded == nil {
		t.Fatalf("%s\n%v", line, diags)
	}
	f, diags = loaded.Compile(nil)
	return f, line, diags
}

// golden compares a file with the expected content, or rewrites it.
func golden(t *testing.T, file, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(got), "\r\n", "\n"), want); diff != "" {
		t.Errorf("%s is out of date; if the change is right, run go test -update (-file +now):\n%s", file, diff)
	}
}

func TestCases(t *testing.T) {
	const file = "testdata/cases.txtar"
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	covered := map[string]bool{}
	for i, section := range archive.Files {
		var out strings.Builder
		for line := range strings.Lines(string(section.Data)) {
			expected, cue, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
			if expected != "pass" && expected != "fail" {
				continue
			}
			covered[section.Name+" "+expected] = true
			fmt.Fprintln(&out, expected, cue)
			t.Run(section.Name, func(t *testing.T) { out.WriteString(findings(t, section.Name, expected == "pass", cue)) })
		}
		archive.Files[i].Data = []byte(out.String())
	}
	golden(t, file, string(txtar.Format(archive)))

	for _, r := range all() {
		if !covered[r.id+" pass"] || !covered[r.id+" fail"] {
			t.Errorf("%s needs a passing and a failing case", r.id)
		}
	}
}

// findings runs one case. It also checks that skipRules silences the rule, unless the rule is levelRequired.
func findings(t *testing.T, id string, passes bool, cue string) string {
	f, source, diags := fleetOf(t, cue)
	if len(diags) > 0 {
		t.Fatalf("%s\n%v", cue, diags)
	}
	fires := func(list diag.List) bool {
		return slices.ContainsFunc(list, func(d diag.Diagnostic) bool { return d.Rule == id })
	}
	found := Check(f, graph.Build(f))
	if passes && len(found) > 0 || !passes && !fires(found) {
		t.Errorf("%s\ngives %v", cue, found)
	}
	f.SkipRules = append(f.SkipRules, id)
	if guard := find(all(), id).level == levelRequired; !passes && fires(Check(f, graph.Build(f))) != guard {
		t.Errorf("%s\nis wrong with the rule skipped", cue)
	}

	var out strings.Builder
	for _, d := range found {
		place := "the shared part"
		if d.Line == 2 {
			place = fmt.Sprintf("`%.16s`", source[d.Column-1:])
		}
		if strings.Contains(d.Message, "hunter2") {
			t.Errorf("a credential shows in %s", d)
		}
		d.Pos = diag.Pos{}
		fmt.Fprintf(&out, "\t%s at %s\n", d, place)
	}
	return out.String()
}

func TestAServiceThatDoesNotCompileCausesNoFurtherError(t *testing.T) {
	f, _, diags := fleetOf(t, `services: {api: nonsense: 1, web: dependsOn: ["api"]}`)
	if found := Check(f, graph.Build(f)); len(diags) != 1 || len(found) > 0 {
		t.Errorf("the compiler gives %v, and the rules %v", diags, found)
	}
}

func TestCheckCreate(t *testing.T) {
	for cue, want := range map[string][]string{
		`web: name: "a" * 49`: {},
		`web: name: "a" * 50`: {"error service-name-length"},
		`web: {name: "a" * 50, skipRules: ["service-name-length"]}`:                     {},
		`web: {unmanaged: ["template.containers.0.image"], template: containers: [{}]}`: {"error image-unmanaged"},
	} {
		f, _, _ := fleetOf(t, cue)
		got := mapped(CheckCreate(f, f.Resources[0]), func(d diag.Diagnostic) string { return fmt.Sprint(d.Severity, " ", d.Rule) })
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", cue, got, want)
		}
	}
}

func BenchmarkCheck1000(b *testing.B) {
	f, _, diags := fleetOf(b, `services: {for i in list.Range(0, 1000, 1) {"s\(i)": {
		labels: team: "shop", unmanaged: ["traffic"]
		template: {serviceAccount: "s\(i)", containers: app: {
			image: "europe-docker.pkg.dev/acme/shop/s\(i):1.4"
			resources: limits: {cpu: 1, memory: "512Mi"}
			startupProbe: httpGet: path: "/healthz"
			env: {LOG_LEVEL: "info", NAME: "s\(i)", DB: {secret: "db"}, NEXT: services["s\(div(i, 2))"].#url}
		}}
	}}}`)
	g := graph.Build(f)
	for b.Loop() {
		if found := Check(f, g); len(diags)+len(found) > 0 {
			b.Fatal(diags, found)
		}
	}
}
