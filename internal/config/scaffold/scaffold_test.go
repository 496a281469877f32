package scaffold

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"

	"github.com/runcue/runcue/internal/config/compile"
)

// stock evaluates a directory as `cue vet -c` does, with nothing from runcue but the files.
func stock(t *testing.T, dir string) cue.Value {
	t.Helper()
	v := cuecontext.New().BuildInstance(load.Instances(nil, &load.Config{Dir: dir})[0])
	if err := v.Validate(cue.Concrete(true)); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestStockCUEReadsANewFleet(t *testing.T) {
	t.Run("without a module", func(t *testing.T) { checkNewFleet(t, t.TempDir()) })
	for _, version := range []string{"v0.17.0", cue.LanguageVersion()} {
		t.Run(version, func(t *testing.T) {
			dir := t.TempDir()
			module := fmt.Appendf(nil, "module: \"cue.example\"\nlanguage: version: %q\n", version)
			if err := os.CopyFS(dir, fstest.MapFS{"cue.mod/module.cue": {Data: module}}); err != nil {
				t.Fatal(err)
			}
			checkNewFleet(t, dir)
		})
	}
}

func checkNewFleet(t *testing.T, dir string) {
	t.Helper()
	files, err := Write(dir)
	if err != nil {
		t.Fatal(err)
	}
	const want = "https://api-123456789012.europe-west1.run.app"
	if got, _ := stock(t, dir).LookupPath(cue.ParsePath("services.web.template.containers.app.env.API_URL")).String(); got != want {
		t.Errorf("API_URL is %q, want %q", got, want)
	}
	for _, file := range files {
		content, err := os.ReadFile(file.Name)
		if err != nil {
			t.Fatal(err)
		}
		if formatted, err := compile.FindModule(dir).Format(string(content)); err != nil || !bytes.Equal(formatted, content) {
			t.Errorf("cue fmt would change %s (error: %v)", file.Name, err)
		}
	}
}

func TestStockCUEReadsTheExamples(t *testing.T) {
	for _, example := range []string{"minimal", "policy", "shop"} {
		t.Run(example, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join("..", "..", "..", "examples", example))); err != nil {
				t.Fatal(err)
			}
			if _, err := Write(dir); err != nil {
				t.Fatal(err)
			}
			stock(t, dir)
		})
	}
}
