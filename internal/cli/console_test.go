package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/runcue/runcue/internal/report"
)

func TestColumnsSetsTheWidthOfAFile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for columns, width := range map[string]int{"80": 80, "": 0, "0": 0, "-5": 0, "wide": 0, "99999999999999999999": 0} {
		t.Setenv("COLUMNS", columns)
		if got, want := styleOf(file), (report.Style{Width: width}); got != want {
			t.Errorf("COLUMNS=%q gives %+v, want %+v", columns, got, want)
		}
	}
}
