package document

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/runcue/runcue/internal/diag"
)

func lines(diags diag.List) string {
	var all []string
	for _, d := range diags {
		all = append(all, d.String())
	}
	return strings.Join(all, "\n")
}

func TestRead(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: é\r\n")
	for name, c := range map[string]struct{ in, want, diags string }{
		"scalars keep their text": {in: "[1.10, 01234, 0x1F, True, 2001-01-01]", want: `[[1.10,01234,0x1F,True,"2001-01-01"]]`},
		"empty documents":         {in: "# licence\n---\n---\na: b\n---\n# end\n", want: `[{"a":"b"}]`},
		"BOM and CRLF":            {in: "\uFEFFa: |\r\n  x\r\n  y\r\n", want: `[{"a":"x\ny\n"}]`},
		"UTF-16":                  {in: utf16, want: `[{"a":"é"}]`},
		"JSON that is not YAML":   {in: "\t{\"a\": \"\\ud83d\\ude00\\/\"}\n{\"b\": null}", want: `[{"a":"😀/"},{"b":null}]`},
		"unquoted placeholders":   {in: "a: %IMAGE%\nb: [${X}]\nc: {{ .tag }}\n", want: `[{"a":"%IMAGE%","b":["${X}"],"c":"{{ .tag }}"}]`},
		"no space after a colon":  {in: "a: {app:[db],b:[c]}\nb: '{x:[y]}'", want: `[{"a":{"app":["db"],"b":["c"]},"b":"{x:[y]}"}]`},
		"merge keys": {in: "a: &a {x: 1, y: 2}\nb: {y: 3, <<: [*a, {x: 4, z: 5}]}",
			want: `[{"a":{"x":1,"y":2},"b":{"y":3,"x":1,"z":5}}]`},
		"repeated key": {in: "a: 1\na: 2", want: `[{"a":2}]`,
			diags: `f:1:1: warning: "a" is set again on line 2, so this value is left out [import-dropped]`},
		"repeated key in JSON": {in: "{\n \"é\": 1, \"a\": 1,\n \"a\": 2}", want: `[{"é":1,"a":2}]`,
			diags: `f:2:10: warning: "a" is set again on line 3, so this value is left out [import-dropped]`},
	} {
		t.Run(name, func(t *testing.T) {
			docs, diags := Read("f", strings.NewReader(c.in))
			if got := ListOf(docs...).JSON(); got != c.want || lines(diags) != c.diags {
				t.Errorf("got %s and %q, want %s and %q", got, lines(diags), c.want, c.diags)
			}
		})
	}
}

func TestReadRefuses(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for in, want := range map[string]string{
		laughs:             "f:6:20: error: the alias *a4 expands too far; write its value out",
		"a: &a [*a]":       "f:1:8: error: the alias *a expands too far; write its value out",
		"a: b\nc: caf\xe9": "f:2: error: this line is not UTF-8; save the file as UTF-8",
		"a: !Ref b":        "f:1:4: error: the YAML tag !Ref is not supported; write the value out, in quotes",
		"? [a]\n: b":       "f:1:3: error: a key must be text; if this file is a template, render it first",
		"<<: 1":            "f:1:5: error: << takes a mapping or a list of mappings",

		"```yaml\na: b\n```": "f:1: error: not valid YAML or JSON: remove the Markdown fence around the content",
		"a: b\n// c\nd: e":   "f:2: error: not valid YAML or JSON: // does not start a comment here, so remove the line",
		"a:\n\tb: c": "f:2: error: not valid YAML or JSON: found character that cannot start any token; " +
			"indent with spaces and not tabs, and put a value that starts with @, % or ` in quotes",

		strings.Repeat("[", 200) + strings.Repeat("]", 200): "f:1:102: error: values are nested more than 100 deep",
		strings.Repeat("#", MaxBytes+1):                     "f: error: the file is larger than 16 MiB; split it",
	} {
		if docs, diags := Read("f", strings.NewReader(in)); docs != nil || lines(diags) != want+" [import-syntax]" {
			t.Errorf("%.30q: got %d documents and %s, want %s", in, len(docs), lines(diags), want)
		}
	}
}

func TestAResourceInJSONMayHaveATrailingComma(t *testing.T) {
	if docs, diags := Read("f.json", strings.NewReader(`{"a": 1,}`)); len(docs) != 1 || len(diags) > 0 {
		t.Errorf("got %d documents and %s", len(docs), lines(diags))
	}
}

func TestDataInAJSONFileMustBeJSON(t *testing.T) {
	for in, want := range map[string]string{
		"{\n  \"a\": NaN\n}":         "2:8: error: not valid JSON: invalid character 'N'",
		"{\n  \"a\": [1,\n tru]}":    "3:2: error: not valid JSON: invalid character ']' in literal true",
		"{\"a\": 1,\n}":              "2:1: error: not valid JSON: invalid character '}'",
		"{\"a\": 1}\n}":              "2:1: error: not valid JSON: invalid character '}'",
		"{'a': 1}":                   "1:2: error: not valid JSON: invalid character",
		"a: 1":                       "1:1: error: not valid JSON: invalid character 'a'",
		"{\"a\":\n[1":                "2:3: error: not valid JSON: the file ends in the middle of a value",
		"{\n // why\n \"a\": 1}":     "2:2: error: not valid JSON: invalid character '/'; // does not start a comment",
		"```json\n{\"a\": 1}\n```\n": "1:1: error: not valid JSON: invalid character '`' looking for beginning of value; remove the Markdown",
	} {
		if docs, diags := ReadData("f.JSON", strings.NewReader(in)); docs != nil || !strings.HasPrefix(lines(diags), "f.JSON:"+want) {
			t.Errorf("%q: got %d documents and %s, want %s", in, len(docs), lines(diags), want)
		}
	}
}

func TestYAMLQuotesAmbiguousStrings(t *testing.T) {
	for _, text := range []string{
		"", "on", "Off", "y", "N", "yes", "true", "null", "~", "=", "<<", "1e3", "010", "0o7", "0x1F", "0b1", "1_000", "_1", "+1", "1.",
		".5", "-.inf", ".NaN", "1:30", "190:20:30.15", "2001-01-01", "2001-12-14t21:59:43.10-05:00", "2001-12-14 21:59:43 Z",
	} {
		doc := NewMap()
		doc.Put(Text(text), text)
		got, err := YAML(doc)
		if want := fmt.Sprintf("%q: %[1]q\n", text); err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if got, _ := YAML(Texts([]string{"512Mi", "300s", "--port=80", "a:b"})); string(got) != "- 512Mi\n- 300s\n- --port=80\n- a:b\n" {
		t.Errorf("needless quotes in %q", got)
	}
}

func FuzzStringsSurvive(f *testing.F) {
	for _, seed := range []string{
		"on", " a ", "a\n\n", "\ta\r\n", "a: b #c", "\u0085\u2028\uFEFF\x00\x7f", "😀", "- x", "---", `"\(`, "%A_B%", "{a:[b]}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		doc := NewMap()
		doc.Put(Texts([]string{text}), text)
		for _, encode := range []func() ([]byte, error){doc.IndentedJSON, func() ([]byte, error) { return YAML(doc) }} {
			data, err := encode()
			if docs, diags := Read("f", strings.NewReader(string(data))); err != nil || len(docs) != 1 || !docs[0].Equal(doc) {
				t.Errorf("%q does not read back from %q: %v %s", text, data, err, lines(diags))
			}
		}
	})
}

func TestDecoderMessage(t *testing.T) {
	docs, _ := Read("f", strings.NewReader(`
invoker_iam_disabled: "True"
ingress: 2
launchStage: SOON
lables: {a: b}
labels: {version: 1.10, empty: }
template:
  timeout: soon
  maxInstanceRequestConcurrency: "010"
  scaling: {maxInstanceCount: "${MAX}", cpuUtilization: "0.6"}
  volumes: [{secret: {defaultMode: 0444}}]
  containers:
  - args: --serve
    env: [{name: A, value: "", valueSource: {}}, {name: B, value: x, valueSource: {}}]
`))
	var d Decoder
	svc := &runpb.Service{}
	d.Message(docs[0], svc)

	got, err := FromMessage(svc)
	want := `{"labels":{"empty":"","version":"1.10"},"ingress":"INGRESS_TRAFFIC_INTERNAL_ONLY","template":{"scaling":{"cpuUtilization":0.6},` +
		`"containers":[{"env":[{"name":"A","valueSource":{}},{"name":"B","value":"x"}]}],"volumes":[{"secret":{"defaultMode":292}}],` +
		`"maxInstanceRequestConcurrency":10},"invokerIamDisabled":true}`
	if err != nil || got.JSON() != want {
		t.Errorf("got %s, %v\nwant %s", got.JSON(), err, want)
	}
	wantDiags := `f:4:1: error: launchStage must be one of UNIMPLEMENTED, PRELAUNCH, EARLY_ACCESS, ALPHA, BETA, GA, DEPRECATED, ` +
		`not "SOON" [import-value]
f:5:1: warning: "lables" is not a field that runcue knows in this place, and is left out; did you mean "labels"? [import-dropped]
f:8:3: error: timeout must be a duration as the API writes it, not "soon" [import-value]
f:10:13: error: maxInstanceCount must be a 32-bit integer, not the placeholder ${MAX}; fill it in first [import-value]
f:13:5: error: args must be a list, not "--serve" [import-value]
f:14:70: error: valueSource cannot be set together with value; remove one [import-value]`
	if diff := cmp.Diff(wantDiags, lines(d.Diags)); diff != "" {
		t.Error(diff)
	}
}
