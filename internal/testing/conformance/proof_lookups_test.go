//go:build exhaustive

package conformance

import (
	"slices"
	"testing"

	"github.com/runcue/runcue/internal/emulator"
)

func TestLookupsAreJudged(t *testing.T) {
	rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
		r.questions = nil
		r.cloud.Break(emulator.DisabledAccount, "")
		r.cloud.Break(emulator.DisabledAPI, "sqladmin.googleapis.com")
		result := r.finish(t.Context(), t)
		var got []string
		for _, l := range result.lookups {
			got = append(got, l.outcome())
		}
		if want := []string{"passed", "passed", "failed", "passed", "passed", "passed", "not observed", "passed"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if problems := result.problems(); !slices.Equal(problems, []string{"the lookups"}) {
			t.Errorf("the problems are %v", problems)
		}
	})
}
