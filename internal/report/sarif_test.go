package report_test

import (
	"slices"
	"testing"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/report"
)

func TestCodeScanningKeepsTheErrorsOfTooManyFindings(t *testing.T) {
	pos := diag.Pos{File: "fleet.cue", Line: 1}
	list := slices.Repeat(diag.List{{Severity: diag.Warning, Rule: "cpu", Pos: pos}}, 25_000)
	list.Errorf("cpu", pos, "web", "the last")
	if got := report.ForCodeScanning(list, nil); len(got) != 25_000 || !got.HasErrors() {
		t.Errorf("%d results with %d errors, want 25000 with 1", len(got), got.Count(diag.Error))
	}
}
