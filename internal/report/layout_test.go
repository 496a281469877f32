package report

import (
	"strings"
	"testing"
)

func TestWrappingLosesNothing(t *testing.T) {
	style := Style{Width: 80}
	for n := range 200 {
		line := "  tag next  " + strings.Repeat("é", n) + " on web-00002-abc"
		wrapped := style.wrap(line)
		if !style.fits(wrapped) || strings.Join(strings.Fields(wrapped), "") != strings.Join(strings.Fields(line), "") {
			t.Fatalf("got %q", wrapped)
		}
	}
}

func TestWrappingMakesNoWorkflowCommand(t *testing.T) {
	lines := Style{Width: 80}.wrapLine(strings.Repeat("x", 79) + " ::error::forged")
	if len(lines) != 2 || lines[1] != `    \x3a:error::forged` {
		t.Errorf("got %q", lines)
	}
}
