//go:build exhaustive && !race

// The race detector makes this ten times slower, and sees the same code in TestAnswersDoNotDependOnEachOther.

package conformance

import (
	"testing"

	"github.com/runcue/runcue/internal/emulator"
)

// TestOneSwitchIsReportedExactly asks all the questions once for each switch. One that cannot be observed must disturb no answer.
func TestOneSwitchIsReportedExactly(t *testing.T) {
	for s := emulator.Switches(1); s&emulator.AllSwitches != 0; s <<= 1 {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			wantSwitches(t, emulator.Config{Switches: s})
		})
	}
}
