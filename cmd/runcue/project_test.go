package main

import (
	"go/build"
	"os"
	"os/exec"
	"path"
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

func output(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("runcue", args...).Output()
	if err != nil {
		t.Fatalf("runcue %v: %v", args, err)
	}
	return string(out)
}

// TestImportsPointOneWay holds the packages to the table in the architecture page.
func TestImportsPointOneWay(t *testing.T) {
	table, _, _ := strings.Cut(readDoc(t, "docs/architecture.md"), "\n## ")
	layers := map[string]int{}
	for layer, row := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		for _, name := range regexp.MustCompile(`\w+`).FindAllString(row, -1) {
			layers[name] = layer
		}
	}
	dirs, _ := filepath.Glob(filepath.Join(root, "internal", "*"))
	for _, dir := range append(dirs, filepath.Join(root, "schema")) {
		pkg, err := build.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(dir)
		layer, listed := layers[name]
		if !listed {
			t.Errorf("the architecture page lacks %s", name)
		}
		for _, imported := range pkg.Imports {
			if strings.HasPrefix(imported, "github.com/runcue/runcue/") && (layers[path.Base(imported)] >= layer || name == "emulator") {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

func TestReadmeIsCurrent(t *testing.T) {
	readme := readDoc(t, "README.md")
	if graph := output(t, "graph", "--format", "mermaid", filepath.Join(root, "examples", "shop")); !strings.Contains(readme, graph) {
		t.Errorf("the README's graph should be:\n%s", graph)
	}
	file := filepath.Join(t.TempDir(), "fleet.cue")
	if err := os.WriteFile(file, []byte(regexp.MustCompile("(?s)```cue\n(.*?)```").FindStringSubmatch(readme)[1]), 0o600); err != nil {
		t.Fatal(err)
	}
	output(t, "vet", "--strict", file)
	if out := output(t, "apply", "--emulate", "--yes", file); !strings.Contains(out, "Result: 2 done.") {
		t.Errorf("the README's fleet gives:\n%s", out)
	}
}
