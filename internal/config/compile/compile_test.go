package compile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

const located = `project: "acme", region: "eu"` + "\n"

// write saves the text as a one-file package, preserving its line numbers, and returns the directory.
func write(t testing.TB, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.cue"), []byte("package p, "+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func mustLoad(t testing.TB, dir string) *compile.Source {
	t.Helper()
	source, diags := compile.Load([]string{dir}, compile.Options{})
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return source
}

func mustCompile(t testing.TB, source *compile.Source, numbers map[string]string) *fleet.Fleet {
	t.Helper()
	f, diags := source.Compile(numbers)
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return f
}

func TestNumbers(t *testing.T) {
	source := mustLoad(t, write(t, located+`
		external: ext: {project: "told", projectNumber: 77}
		services: [K=string]: description: services[K].#host
		services: a: {}
		services: b: project: "other"
		services: c: project: "told"
	`))
	for _, test := range []struct {
		discovered map[string]string
		want       []string
	}{
		{nil, []string{"a-000000000001.eu.run.app true", "b-000000000002.eu.run.app true", "c-77.eu.run.app false"}},
		{map[string]string{"acme": "5", "told": "6"},
			[]string{"a-5.eu.run.app false", "b-000000000001.eu.run.app true", "c-77.eu.run.app false"}},
	} {
		var got []string
		for _, s := range mustCompile(t, source, test.discovered).Resources {
			got = append(got, fmt.Sprint(kind.AsService(s.Written).GetDescription(), " ", s.NumberIsPlaceholder))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("with %v (-want +got):\n%s", test.discovered, diff)
		}
	}
}

func TestNeededNumbersSeesEveryUse(t *testing.T) {
	for use, want := range map[string][]string{
		`services: a: description: "text"`:                                              nil,
		`services: a: description: services.b.#resolved.name`:                           nil,
		`services: a: description: services.b.#url`:                                     {"acme"},
		`services: a: description: external.x.#url + services.b.#url`:                   {"acme", "other"},
		`services: a: description: base64.Encode(null, external.x.#url)`:                {"other"},
		`services: a: scaling: maxInstanceCount: len(services.b.#host)`:                 {"acme"},
		`services: a: description: *services.b.#url | "local"`:                          {"acme"},
		`services: a: invokers: ["domain:\(services.b.#host)"]`:                         {"acme"},
		`services: a: skipRules: [services.b.#host]`:                                    {"acme"},
		`services: a: {if services.b.#host != _|_ {skipRules: ["a"]}}`:                  {"acme"},
		`services: a: {if services.b.#host != _|_ {invokers: []}}`:                      {"acme"},
		`services: a: {if services.b.#host == "b-42.eu.run.app" {description: "real"}}`: {"acme"},
		`if services.b.#host == "b-42.eu.run.app" {services: a: description: "real"}`:   {"acme"},
	} {
		source := mustLoad(t, write(t, `import "encoding/base64"`+"\n"+located+`
			_used: base64.Encode, external: x: project: "other", services: {a: {}, b: {}}
		`+use))
		got := source.NeededNumbers(mustCompile(t, source, nil))["a"]
		if !slices.Equal(got, want) {
			t.Errorf("%s needs %v, want %v", use, got, want)
		}
	}
}

// With many projects, NeededNumbers returns exactly the projects that each service needs.
func TestNeededNumbersAmongProjects(t *testing.T) {
	uses := map[string]struct {
		body string
		want []string
	}{
		"none":      {`description: "text"`, nil},
		"plain":     {`description: external.a.#url + external.b.#url`, []string{"a", "b"}},
		"encoded":   {`description: base64.Encode(null, external.c.#url)`, []string{"c"}},
		"mixed":     {`description: external.a.#url, labels: x: base64.Encode(null, external.d.#url)`, []string{"a", "d"}},
		"default":   {`description: *external.b.#url | "local"`, []string{"b"}},
		"condition": {`if external.e.#host == "real" {description: "real"}`, []string{"e"}},
		"bottom":    {`if external.d.#host != _|_ {description: "known"}`, []string{"d"}},
		"declared":  {`description: external.told.#url`, nil},
	}
	text := `import "encoding/base64"` + "\n" + located + `
		for p in ["a", "b", "c", "d", "e", "unused"] {external: (p): project: p}
		external: told: {project: "told", projectNumber: 7}
	`
	for key, use := range uses {
		text += fmt.Sprintf("services: %s: {%s}\n", key, use.body)
	}
	source := mustLoad(t, write(t, text))
	needed := source.NeededNumbers(mustCompile(t, source, nil))
	for key, use := range uses {
		if !slices.Equal(needed[key], use.want) {
			t.Errorf("%s needs %v, want %v", use.body, needed[key], use.want)
		}
	}
}

func TestNeededNumbersHiddenByAnotherNumber(t *testing.T) {
	source := mustLoad(t, write(t, `import "encoding/base64"`+"\n"+located+`
		external: {a: project: "a", b: project: "b"}
		services: s: description: base64.Encode(null, external.a.#url + external.b.#url)
	`))
	discovered := map[string]string{}
	for range 2 {
		for _, project := range source.NeededNumbers(mustCompile(t, source, discovered))["s"] {
			discovered[project] = "7"
		}
	}
	if diff := cmp.Diff(map[string]string{"a": "7", "b": "7"}, discovered); diff != "" {
		t.Errorf("numbers asked for (-want +got):\n%s", diff)
	}
}

func TestZeros(t *testing.T) {
	f := mustCompile(t, mustLoad(t, write(t, located+`services: a: {
		ingress: "INGRESS_TRAFFIC_UNSPECIFIED", sshEnabled: false, invokers: [], description: "set"
		traffic: [{percent: 100}, {percent: 0, tag: "t"}]
		template: containers: [{resources: cpuIdle: false, name: "app", args: [], env: {E: "", GONE: null}}, {workingDir: ""}]
	}`)), nil)
	s := f.Resource("a")
	var got []string
	for _, zero := range s.Zeros {
		got = append(got, zero.String())
	}
	want := []string{
		"ingress", "template.containers.1.workingDir", "template.containers.app.args",
		"template.containers.app.resources.cpuIdle", "traffic.1.percent",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("zeros (-want +got):\n%s", diff)
	}
	if s.Invokers == nil {
		t.Error("an empty list of invokers reads as not written")
	}
}

func TestLocate(t *testing.T) {
	f := mustCompile(t, mustLoad(t, write(t, located+`skipRules: {x: true}
services: [string]: template: containers: [string]: resources: limits: {
	cpu: *"1" | string
	memory: *"1Gi" | string
}
services: [string]: template: containers: [string]: resources: limits: cpu: string
for key in ["a"] {services: (key): {
	dependsOn: ["x",
		"y"]
	template: {
		containers: z: {
			ports: [{containerPort: 1}]
			resources: limits: memory: _memory
			env: KEY: {
				secret: "s"}
			env: TEXT: "t"
		}
		containers: b: env: [{name: "E"},
			{name: "E"}]
	}
}}
_memory: "2Gi"
`)), nil)
	for path, want := range map[string]int{
		"name":                  8,
		"region":                1,
		"dependsOn.y":           10,
		"template.vpcAccess":    11,
		"template.containers.0": 12,
		"template.containers.1": 19,
		"template.containers.z.resources.limits.cpu":                    4,
		"template.containers.z.resources.limits.memory":                 14,
		"template.containers.b.resources.cpuIdle":                       19,
		"template.containers.z.ports.0.containerPort":                   13,
		"template.containers.z.env.KEY.valueSource.secretKeyRef.secret": 16,
		"template.containers.0.env.1.value":                             17,
		"template.containers.b.env.E":                                   19,
		"template.containers.b.env.1":                                   20,
	} {
		if got := f.Resource("a").Source.Locate(fieldpath.Of(path)); got.Line != want {
			t.Errorf("%s is at %s, want line %d", path, got, want)
		}
	}
	if got := f.Source.Locate(fieldpath.Of("skipRules.x")); got.Line != 2 {
		t.Errorf("skipRules.x is at %s, want line 2", got)
	}
}

func TestOtherServicesCompileDespiteErrors(t *testing.T) {
	f, diags := mustLoad(t, write(t, located+`services: {a: description: 1 & 2, b: {}, c: description: string, d: nope: 1}`)).Compile(nil)
	if !slices.Equal(f.Keys(), []string{"b"}) || !slices.Equal(f.Uncompiled, []string{"a", "c", "d"}) || len(diags) != 3 {
		t.Errorf("compiled %v, uncompiled %v, diagnostics %v", f.Keys(), f.Uncompiled, diags)
	}
}

// A reference must evaluate to the host of the deployed service, regardless of how and in which order
// its name, region and project are declared.
func TestHostFollowsTheAddress(t *testing.T) {
	ways := []string{
		`services: %[1]q: %[2]s: %[3]q`,
		`services: %[1]q: %[2]s: *%[3]q | string`,
		`services: [%[1]q]: %[2]s: %[3]q`,
		`services: %[1]q: {if _yes {%[2]s: %[3]q}}`,
		`if _yes {services: %[1]q: %[2]s: %[3]q}`,
		`services: %[1]q: {_value: {%[2]s: %[3]q}.%[2]s, %[2]s: %[3]q}`,
		`services: %[1]q: {#Closed: {%[2]s: %[3]q, ...}}.#Closed`,
		`services: %[1]q: *{%[2]s: %[3]q} | {%[2]s: "unused"}`,
	}
	keys := []string{"api", "my-api", "project", "region", "services", "name", "for", "if", "null", "K", "external"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		key := keys[random.IntN(len(keys))]
		lines := []string{
			`project: "acme"`, `region: "eu"`, `projectNumber: 1`, `_yes: true`, `external: x: {project: "own", projectNumber: 2}`,
			fmt.Sprintf(`services: %q: {}`, key),
			fmt.Sprintf(`services: copy: services[%q] & {labels: a: "b"}`, key),
			fmt.Sprintf(`services: caller: description: services[%q].#host + " " + services.copy.#host`, key),
		}
		want := map[string]string{"region": "eu", "project": "acme"}
		for _, field := range []string{"name", "region", "project"} {
			if random.IntN(2) == 0 {
				want[field] = "own"
				lines = append(lines, fmt.Sprintf(strings.Replace(ways[random.IntN(len(ways))], "_value", "_"+field, 1), key, field, "own"))
			}
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		text := strings.Join(lines, "\n")

		host := func(name string) string {
			if want["name"] != "" {
				name = want["name"]
			}
			return name + "-" + map[string]string{"acme": "1", "own": "2"}[want["project"]] + "." + want["region"] + ".run.app"
		}
		f, diags := mustLoad(t, write(t, text)).Compile(nil)
		if diff := cmp.Diff(diag.List{}, diags, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s\n%s", text, diff)
		}
		if got, want := kind.AsService(f.Resource("caller").Written).GetDescription(), host(key)+" "+host("copy"); got != want {
			t.Fatalf("%s\ngives %q, want %q", text, got, want)
		}
	}
}

// Any input must produce either a fleet or one-line errors whose IDs are listed in Checks.
func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		`services: a: template: containers: app: {image: "i", env: {A: 1, B: secret: "s"}, ports: [{containerPort: 80}]}`,
		`services: a: {traffic: [{tag: "t"}], description: services.a.#tagUrl.t, dependsOn: b: true, unmanaged: ["a.b"]}`,
		`services: a: ingress: *"x" | "y" & 1, external: e: projectNumber: "1"`,
		`services: a: description: "\(services.b-c["d"].url)"`,
		`services: [1], external: 3`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		source, diags := compile.Load([]string{write(t, located+text)}, compile.Options{})
		if source != nil {
			var compiled *fleet.Fleet
			compiled, diags = source.Compile(nil)
			if !diags.HasErrors() && (len(compiled.Resources) == 0 || len(compiled.Uncompiled) > 0) {
				t.Error("no error, but services are missing")
			}
		}
		for _, d := range diags {
			listed := slices.ContainsFunc(compile.Checks, func(c compile.Check) bool { return c.ID == d.Rule })
			if !listed || d.File == "" || d.Message == "" || strings.Contains(d.Message, "\n") {
				t.Errorf("malformed diagnostic: %s", d)
			}
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	var text strings.Builder
	text.WriteString(located + `services: [string]: template: containers: app: ` +
		`{resources: limits: memory: *"1Gi" | string, env: LOG: *"info" | string}` + "\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "services: s%d: template: containers: app: {image: \"i\", env: {A: 1, B: \"b\", URL: services.s%d.#url}}\n", i, i/2)
	}
	dir := write(b, text.String())
	b.Run("load and compile", func(b *testing.B) {
		for b.Loop() {
			mustCompile(b, mustLoad(b, dir), nil)
		}
	})
	f := mustCompile(b, mustLoad(b, dir), nil)
	const app = "template.containers.app."
	for _, path := range []string{app + "image", app + "resources.limits.memory", "template.vpcAccess", "name"} {
		b.Run("locate "+path, func(b *testing.B) {
			for b.Loop() {
				for _, s := range f.Resources {
					s.Source.Locate(fieldpath.Of(path))
				}
			}
		})
	}
}
