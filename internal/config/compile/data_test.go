package compile

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/runcue/runcue/internal/diag"
)

// vetData compiles a service whose fields come from the data, and returns the diagnostics.
func vetData(t *testing.T, name, content string) diag.List {
	t.Helper()
	t.Chdir(t.TempDir())
	const fleet = `_in: _, project: "acme-prod", region: "europe-west1"
services: a: _in & {template: containers: app: image: "gcr.io/acme/a:1"}`
	for name, content := range map[string]string{"fleet.cue": fleet, name: content} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	source, diags := Load([]string{"fleet.cue"}, Options{Data: []string{"in=" + name}})
	if source == nil {
		return diags
	}
	_, found := source.Compile(nil)
	return append(diags, found...)
}

func TestDataFilesParseLikeImport(t *testing.T) {
	const (
		text      = "{\n  \"labels\": {\"a\": \"é\"},\n  \"description\": 5\n}\n"
		wrongType = ":3:3: error: a: description must be a string"
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ name, content, want string }{
		{"clean.json", text, wrongType},
		{"bom.json", "\uFEFF" + text, wrongType},
		{"crlf.json", strings.ReplaceAll(text, "\n", "\r\n"), wrongType},
		{"utf16.json", utf16, wrongType},
		{"crlf.yaml", "labels: {}\r\n\r\ndescription: 5\r\n", ":3:1: error: a: description must be a string"},
		{"latin1.yaml", "labels: {}\ndescription: \xe9\n", ":2: error: this line is not UTF-8"},
		{"large.json", strings.Repeat(" ", 16<<20+1), ": error: the file is larger than 16 MiB"},
		{"deep.json", strings.Repeat("[", 200) + strings.Repeat("]", 200), ":1:102: error: values are nested more than 100 deep"},
		{"alias.yaml", "a: &a [*a]\n", ":1:8: error: the alias *a expands too far"},
		{"twice.yaml", "description: 5\ndescription: b\n", `:1:1: warning: "description" is set again on line 2`},
		{"many.yaml", strings.Repeat("a: 1\n---\n", 1001), ":2001:1: error: the file has more than 1,000 documents"},
		{"digits.json", `{"a": ` + strings.Repeat("1", 1001) + "}", ":1:2: error: this number has more than 1,000 digits"},
		{"empty.yaml", "# nothing\n", ": error: the file contains no document"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			diags := vetData(t, tt.name, tt.content)
			if len(diags) != 1 || !strings.HasPrefix(diags[0].String(), tt.name+tt.want) {
				t.Errorf("got %v, want one that starts with %s%s", diags, tt.name, tt.want)
			}
		})
	}
}

func TestDocumentsOfADataFileMustAgree(t *testing.T) {
	diags := vetData(t, "in.yaml", "description: a\n---\ndescription: b\n")
	const want = `in.yaml:1:1: error: _in.description: conflicting values "b" and "a" (see in.yaml:3)`
	if len(diags) == 0 || !strings.HasPrefix(diags[0].String(), want) {
		t.Errorf("got %v, want the first to start with %s", diags, want)
	}
}
