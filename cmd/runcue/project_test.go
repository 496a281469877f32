package main

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// TestImportsPointOneWay checks the packages' imports against the table in docs/contributing/architecture.md.
func TestImportsPointOneWay(t *testing.T) {
	_, table, _ := strings.Cut(readDoc(t, "docs/contributing/architecture.md"), "\n## Packages")
	layers := map[string]int{}
	for layer, row := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		for _, name := range regexp.MustCompile(`[\w/]+`).FindAllString(row, -1) {
			layers[name] = layer
		}
	}
	for name, imports := range packages(t) {
		layer, listed := layers[name]
		if !listed {
			t.Errorf("the architecture page lacks %s", name)
		}
		for _, imported := range imports {
			if layers[imported] >= layer || name == "emulator" {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

// packages maps schema and each package under internal to the packages of this module that it imports.
func packages(t *testing.T) map[string][]string {
	t.Helper()
	dirs := []string{"schema"}
	for _, pattern := range []string{"internal/*", "internal/*/*"} {
		matches, _ := fs.Glob(os.DirFS(root), pattern) // the pattern is well formed
		dirs = append(dirs, matches...)
	}
	found := map[string][]string{}
	for _, dir := range dirs {
		pkg, err := build.ImportDir(filepath.Join(root, dir), 0)
		if err != nil { // a file, or a folder with no Go in it
			continue
		}
		name := strings.TrimPrefix(dir, "internal/")
		found[name] = nil
		for _, imported := range pkg.Imports {
			if ours, ok := strings.CutPrefix(imported, "github.com/runcue/runcue/"); ok {
				found[name] = append(found[name], strings.TrimPrefix(ours, "internal/"))
			}
		}
	}
	if len(found["engine"]) == 0 {
		t.Fatal("the packages were not found")
	}
	return found
}

func TestReadmeShowsTheExampleThatItRuns(t *testing.T) {
	if example := readDoc(t, "examples/release/fleet.cue"); !strings.Contains(readDoc(t, "README.md"), "```cue\n"+example+"```") {
		t.Errorf("the README's fleet should be:\n%s", example)
	}
}
