package engine_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/importer"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/engine"
)

// TestPublicFilesDeploy imports, applies and plans each file. It then imports and plans the resulting live resources.
func TestPublicFilesDeploy(t *testing.T) {
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA is not set")
	}
	for _, pattern := range []string{"accepted/services/*.json", "accepted/jobs/*.json", "accepted/workerPools/*.json", "v1-jobs/*.yaml"} {
		files, err := filepath.Glob(filepath.Join(data, pattern))
		if err != nil || len(files) == 0 {
			t.Fatalf("no %s in %s: %v", pattern, data, err)
		}
		for _, file := range files {
			t.Run(strings.TrimPrefix(file, data), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { deployFile(t, file) })
			})
		}
	}
}

var placeholders = strings.NewReplacer(
	"%EXPORTER_IMAGE%", "gcr.io/demo-project/exporter:1", "%SERVICE_ACCOUNT%", "exporter@demo-project.iam.gserviceaccount.com")

func deployFile(t *testing.T, file string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	scope := meaning.Scope{Project: "demo-project", Number: "123456789012", Region: "us-central1"}
	s := simulate(t, emulator.Config{ProjectNumbers: map[string]string{scope.Project: scope.Number}})
	imported, diags := engine.ImportFiles([]string{"-"}, bytes.NewBufferString(placeholders.Replace(string(text))), scope, nil)
	if imported == nil {
		t.Fatal(diags)
	}
	s.useImport(imported)
	s.apply()
	region := s.wantOneUnchanged().ID.Region

	imported, diags = engine.ImportLive(t.Context(), s.request.Target, scope, []string{region}, nil)
	if imported == nil {
		t.Fatal(diags)
	}
	s.useImport(imported)
	s.wantOneUnchanged()
}

func (s *simulation) useImport(f *importer.Fleet) {
	dir := s.TempDir()
	if err := engine.SaveImport(f, dir); err != nil {
		s.Fatal(err)
	}
	s.request.Config.Paths = []string{dir}
}

func (s *simulation) wantOneUnchanged() *plan.Step {
	s.Helper()
	steps := s.plan().Plan.Steps
	if len(steps) != 1 {
		s.Fatalf("the plan has %d steps, want 1", len(steps))
	}
	if steps[0].Action != plan.None {
		s.Errorf("the plan is %s, with %v", steps[0].Action, steps[0].Changes)
	}
	return steps[0]
}
