package compile_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/config/compile"
)

// outcome saves and compiles the content, and returns the result and the diagnostics as text.
func outcome(t *testing.T, content []byte) []string {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.Mkdir("my fleet", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join("my fleet", "a b.cue"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	var lines []string
	source, diags := compile.Load([]string{"my fleet"}, compile.Options{})
	if source != nil {
		f, more := source.Compile(nil)
		diags = append(diags, more...)
		for _, s := range f.Resources {
			lines = append(lines, protojson.Format(s.Written))
		}
	}
	for _, d := range diags {
		lines = append(lines, d.String())
	}
	return lines
}

func TestBOMAndCRLFChangeNothing(t *testing.T) {
	const clean = `package p, typo: 1
project: "acme", region: "eu" // where
services: a: description: """
	one
	two
	"""
services: b: nope: 1
`
	want := outcome(t, []byte(clean))
	if len(want) != 3 {
		t.Fatalf("want a service and two errors, got %q", want)
	}
	if diff := cmp.Diff(want, outcome(t, []byte("\uFEFF"+strings.ReplaceAll(clean, "\n", "\r\n")))); diff != "" {
		t.Errorf("(-clean +saved on Windows):\n%s", diff)
	}
}

func TestUTF16IsReported(t *testing.T) {
	want := []string{filepath.Join("my fleet", "a b.cue") + ":1:1: error: the file is UTF-16; save it as UTF-8 [load]"}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, mark := range []string{"", "\uFEFF"} {
			content, _ := binary.Append(nil, order, utf16.Encode([]rune(mark+"package p\n")))
			if diff := cmp.Diff(want, outcome(t, content)); diff != "" {
				t.Errorf("%v with mark %q (-want +got):\n%s", order, mark, diff)
			}
		}
	}
}
