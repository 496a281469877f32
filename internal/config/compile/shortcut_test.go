package compile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
)

// describeResult compiles the source, and returns all that a user could see of the result.
func describeResult(s *Source) string {
	f, diags := s.Compile(nil)
	text := fmt.Sprintln(diags)
	if f != nil {
		for _, r := range f.Resources {
			text += fmt.Sprintln(r.Key, prototext.MarshalOptions{}.Format(r.Written), r.Own, r.Source.Locate([]string{"template", "timeout"}))
		}
	}
	return text
}

func TestTheShortcutChangesNoResult(t *testing.T) {
	const web = "#Web: schema.#Service & {template: timeout: *\"5s\" | string}\n"
	// Each package has two files, which are separated by "---". isTaken says whether the final result comes from the shortcut.
	for name, test := range map[string]struct {
		files   string
		isTaken bool
	}{
		"the schema itself":     {`services: a: schema.#Service & {description: "a"}`, true},
		"an extension":          {web + `services: a: #Web & {labels: b: "c", template: containers: app: image: "d"}`, true},
		"in a pattern":          {web + `services: [string]: #Web, services: a: template: timeout: "9s"`, true},
		"in another file":       {web + "---\nservices: a: #Web", true},
		"declared twice":        {web + "services: a: #Web\n---\n#Web: labels: b: \"c\"", true},
		"an extension of one":   {web + "#Api: #Web & {let n = \"b\", labels: (n): n}\nservices: a: #Api\nservices: b: #Web", true},
		"with a parameter":      {"#Web: schema.#Service & {#n: string, description: #n}\nservices: a: #Web & {#n: \"b\"}", true},
		"used in part too":      {web + "services: a: #Web\nservices: b: template: #Web.template", true},
		"a job":                 {"#J: schema.#Job & {runOn: \"change\"}\njobs: a: #J", true},
		"an unknown field":      {web + `services: a: #Web & {tmplate: {}}`, false},
		"out of bounds":         {web + `services: a: #Web & {scaling: minInstanceCount: -1}`, false},
		"a bad default":         {"#Web: schema.#Service & {description: *1 | \"b\"}\nservices: a: #Web", false},
		"an unused mistake":     {web + "#Other: #Web & {tmplate: {}}\nservices: a: #Web", false},
		"a bad reference":       {"#Web: schema.#Service & {description: services.b.#url}\nservices: a: #Web", false},
		"another kind's schema": {web + "jobs: a: #Web", false},
		"a closed definition":   {"#Web: {description: \"a\"}\n#S: schema.#Service\nservices: a: #Web & #S & {labels: b: \"c\"}", false},
		"a closed hidden field": {"#Web: schema.#Service & {_o: a: 1}\nservices: a: #Web & {_o: b: 2}", false},
		"a conditional part":    {web + "if true {#Web: labels: b: \"c\"}\nservices: a: #Web", false},
		"an embedded part":      {web + "{#Web: labels: b: \"c\"}\nservices: a: #Web", false},
		"an alias":              {"W=#Web: schema.#Service & {name: string, description: W.name}\nservices: a: #Web & {name: \"b\"}", false},
		"a shadowed definition": {web + "services: {#Web: {description: \"b\"}, a: #Web}", false},
	} {
		dir := t.TempDir()
		for i, text := range strings.Split(test.files, "---\n") {
			head := "package p\n"
			if i == 0 {
				head += "import \"runcue.dev/schema\"\nproject: \"acme\", region: \"europe-west1\"\n"
			}
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".cue")), []byte(head+text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		quick, diags := Load([]string{dir}, Options{})
		if quick == nil {
			t.Fatalf("%s: %v", name, diags)
		}
		full, _ := Load([]string{dir}, Options{})
		full.shortcut = shortcut{}
		want := describeResult(full)
		for range 2 { // an evaluation must leave the syntax tree as it was
			if got := describeResult(quick); got != want {
				t.Errorf("%s: with the shortcut:\n%swithout it:\n%s", name, got, want)
			}
		}
		if isTaken := len(quick.shortcut.replacements) > 0; isTaken != test.isTaken {
			t.Errorf("%s: the shortcut is taken: %t", name, isTaken)
		}
	}
}
