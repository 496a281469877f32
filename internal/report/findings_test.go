package report_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/report"
)

func TestSARIF(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("é #1.cue", []byte("é: a: 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	var list diag.List
	list.Errorf("cpu", diag.Pos{File: "é #1.cue", Line: 1, Column: 5}, "web", "[a](b)")
	list.Warnf("cpu", diag.Pos{File: "."}, "", "no line")
	list.Notef("", diag.Pos{}, "", "no file")
	var out, got bytes.Buffer
	if err := report.SARIF(&out, list, "", report.Tool{Version: "v1", Summary: strings.ToUpper}); err != nil {
		t.Fatal(err)
	}
	if err := json.Compact(&got, out.Bytes()); err != nil {
		t.Fatal(err)
	}
	want := `{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{` +
		`"tool":{"driver":{"name":"runcue","version":"v1","rules":[{"id":"cpu","shortDescription":{"text":"CPU"}}]}},` +
		`"columnKind":"unicodeCodePoints","results":[` +
		`{"ruleId":"cpu","level":"error","message":{"text":"web: [a\\](b)"},"locations":[{"physicalLocation":` +
		`{"artifactLocation":{"uri":"%C3%A9%20%231.cue"},"region":{"startLine":1,"startColumn":4}}}]},` +
		`{"ruleId":"cpu","level":"warning","message":{"text":"no line"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"."}}}]},` +
		`{"level":"note","message":{"text":"no file"}}]}]}`
	if got.String() != want {
		t.Errorf("got  %s\nwant %s", &got, want)
	}
}
