package compile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/convert/document"
)

const smallFleet = `project: "acme-prod", region: "europe-west1"
services: a: template: containers: app: image: "gcr.io/acme/a:1"
`

// writeFiles writes the files to a new working directory. The sparse files have the given size but use no disk space.
func writeFiles(t testing.TB, files map[string]string, size int64, sparse ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	write := func(name, content string) {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range files {
		write(name, content)
	}
	for _, name := range sparse {
		write(name, "")
		if err := os.Truncate(name, size); err != nil {
			t.Fatal(err)
		}
	}
}

func wantLoadError(t *testing.T, path, want string) {
	t.Helper()
	source, diags := Load([]string{path}, Options{})
	if source != nil || len(diags) != 1 || !strings.HasPrefix(filepath.ToSlash(diags[0].String()), want) {
		t.Errorf("got %v, want one error that starts with %s", diags, want)
	}
}

func TestEveryFileThatTheLoaderReadsHasASizeLimit(t *testing.T) {
	const fleet = "@extern(embed)\npackage p\nimport \"m.example/direct\"\n_d: direct\n_e: _ @embed(glob=data/*.json)"
	for _, large := range []string{
		"fleet/b.cue", "fleet/b_test.cue", "above.cue", "cue.mod/module.cue", "direct/b.cue", "indirect/deep/b.cue", "indirect/b.cue",
		"cue.mod/pkg/other.example/lib/b.cue", "fleet/data/b.json",
	} {
		t.Run(large, func(t *testing.T) {
			writeFiles(t, map[string]string{
				"cue.mod/module.cue":                  `module: "m.example@v0", language: version: "v0.17.0"`,
				"fleet/a.cue":                         fleet,
				"fleet/data/a.json":                   "1",
				"direct/a.cue":                        "package direct\nimport (\"m.example/indirect/deep\", \"other.example/lib\")\nx: [deep, lib]",
				"indirect/deep/a.cue":                 "package deep",
				"cue.mod/pkg/other.example/lib/a.cue": "package lib",
			}, document.MaxBytes+1, large)
			wantLoadError(t, "fleet", large+": error: the file is larger than 16 MiB")
		})
	}
}

func TestTheFilesOfAFleetShareTheirLimits(t *testing.T) {
	writeFiles(t, nil, document.MaxBytes, "a.cue", "b.cue", "c.cue", "d.cue", "e.cue")
	wantLoadError(t, ".", "e.cue: error: with this file, the fleet's CUE is larger than 64 MiB")

	writeFiles(t, map[string]string{
		"a.cue":  "@extern(embed)\npackage p\n_a: _ @embed(file=a.json)\n_b: _ @embed(file=b.json)",
		"a.json": "[" + strings.Repeat("1,", 600_000) + "1]", "b.json": "[" + strings.Repeat("1,", 600_000) + "1]",
	}, 0)
	wantLoadError(t, ".", "b.json:1: error: the fleet's CUE has more than 1,000,000 names and values")
}

func TestLongListsAndNumbersAreRefusedBeforeParsing(t *testing.T) {
	writeFiles(t, map[string]string{"a.cue": "package p\n_a: [" + strings.Repeat("1,", document.MaxValues) + "]"}, 0)
	wantLoadError(t, ".", "a.cue:2: error: the fleet's CUE has more than 1,000,000 names and values")

	writeFiles(t, map[string]string{"a.cue": "package p\n\n_a: " + strings.Repeat("1", document.MaxDigits+1)}, 0)
	wantLoadError(t, ".", "a.cue:3: error: this number has more than 1,000 digits")
}

func TestDevicesAreNotRead(t *testing.T) {
	writeFiles(t, map[string]string{"a.cue": "package p\n" + smallFleet}, 0)
	if _, err := os.Stat("/dev/zero"); err != nil {
		t.Skip(err)
	}
	if err := os.Symlink("/dev/zero", "beside.json"); err != nil {
		t.Fatal(err)
	}
	if source, diags := Load(nil, Options{}); source == nil {
		t.Errorf("a device that is no part of the fleet gives %v", diags)
	}
	if err := os.Symlink("/dev/zero", "b.cue"); err != nil {
		t.Fatal(err)
	}
	wantLoadError(t, ".", "b.cue: error: not a regular file")
	wantLoadError(t, "b.cue", "b.cue: error: not a regular file")
}

func TestCountTokens(t *testing.T) {
	for source, want := range map[string]int{
		`a: [1, 2]`:                     4,
		`a: "1, 2, 3" // why`:           3,
		`a: "\(f(1)), \("\(b)")", c`:    11,
		`a: "unclosed \(`:               3,
		`)))`:                           0,
		"a: \"\"\"\n\t1\n\t2\n\t\"\"\"": 2,
	} {
		if got, _, err := countTokens([]byte(source), 100); got != want || err != nil {
			t.Errorf("%s: got %d and %v, want %d", source, got, err, want)
		}
	}
}

func BenchmarkDataList(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			writeFiles(b, map[string]string{"a.cue": "package p\n_in: _\n" + smallFleet, "in.json": "[" + strings.Repeat("1,", n) + "1]"}, 0)
			for b.Loop() {
				source, diags := Load(nil, Options{Data: []string{"in=in.json"}})
				if source == nil {
					b.Fatal(diags)
				}
				if _, diags := source.Compile(nil); len(diags) > 0 {
					b.Fatal(diags)
				}
			}
		})
	}
}
