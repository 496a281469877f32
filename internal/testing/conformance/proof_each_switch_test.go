//go:build exhaustive && !race

// The race detector makes this test ten times slower, and TestAnswersDoNotDependOnEachOther already runs
// the same code under it.

package conformance

import (
	"testing"

	"github.com/runcue/runcue/internal/emulator"
)

// TestOneSwitchIsReportedExactly asks all the questions once for each switch. An unobservable switch must
// not change any answer.
func TestOneSwitchIsReportedExactly(t *testing.T) {
	for s := emulator.Switches(1); s&emulator.AllSwitches != 0; s <<= 1 {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			wantSwitches(t, emulator.Config{Switches: s})
		})
	}
}
