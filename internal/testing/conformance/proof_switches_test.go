//go:build exhaustive

package conformance

import (
	"context"
	"math/bits"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/emulator"
)

func TestEverySwitchIsAskedOrUnobservable(t *testing.T) {
	var covered emulator.Switches
	cover := func(s emulator.Switches) {
		if bits.OnesCount64(uint64(s)) != 1 || covered&s != 0 {
			t.Errorf("%q is not one switch, or is listed twice", s)
		}
		covered |= s
	}
	for _, q := range questions {
		cover(q.about)
	}
	for _, f := range unobservable {
		cover(f.about)
	}
	if missing := emulator.AllSwitches &^ covered; missing != 0 {
		t.Errorf("add a question for %s, or say in unobservable why there can be none", missing)
	}
}

func TestTheDocsSayWhatCannotBeObserved(t *testing.T) {
	page, err := os.ReadFile("../../../docs/contributing/conformance.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range unobservable {
		if row := "| `" + f.about.String() + "` | " + f.detail + " |"; !strings.Contains(string(page), row) {
			t.Errorf("the page lacks the row\n%s", row)
		}
	}
}

// hiddenBy maps a switch to the other switch that it makes unobservable.
var hiddenBy = map[emulator.Switches]emulator.Switches{
	emulator.NoWaitOperation:    emulator.WaitReturnsAtOnce,
	emulator.NoWildcardLocation: emulator.UnreachableFullNames,
}

// wantSwitches checks that a run reports the emulator's switches, and leaves nothing behind.
func wantSwitches(t *testing.T, config emulator.Config) {
	var hidden emulator.Switches
	for hiding, s := range hiddenBy {
		if config.Switches&hiding != 0 {
			hidden |= s
		}
	}
	rehearse(t, config, func(t *testing.T, r *rehearsal) {
		begin := time.Now()
		result := r.finish(t.Context(), t)
		if took := time.Since(begin); took > 10*time.Minute {
			t.Errorf("the run took %v on the simulated clock", took)
		}
		for i, q := range questions {
			want := isOff
			switch {
			case hidden&q.about != 0:
				want = notObserved
			case config.Switches&q.about != 0:
				want = isOn
			}
			if got := result.findings[i]; got.about != q.about || got.value != want {
				t.Errorf("%s is %s (%s), want %s", got.about, got.value, got.detail, want)
			}
		}
		wantChecksPassed(t, result)
		if problems := result.problems(); len(problems) > 0 {
			t.Errorf("the run has problems with %v", problems)
		}
		wantOnly(t, r.cloud)
	})
}

func wantChecksPassed(t *testing.T, result *report) {
	t.Helper()
	for i, q := range checks {
		if got := result.checks[i]; got.name != q.name || got.checkOutcome() != "passed" {
			t.Errorf("%s is %s (%s), want passed", got.name, got.checkOutcome(), got.detail)
		}
	}
}

func TestAnswersDoNotDependOnEachOther(t *testing.T) {
	const everyOther = 0x5555_5555_5555_5555 & emulator.AllSwitches
	for name, switches := range map[string]emulator.Switches{
		"none": 0, "all": emulator.AllSwitches, "even": everyOther, "odd": emulator.AllSwitches &^ everyOther,
	} {
		t.Run(name, func(t *testing.T) { wantSwitches(t, emulator.Config{Switches: switches}) })
	}
}

func TestAnswersHoldAtRealTimes(t *testing.T) {
	wantSwitches(t, realTimes())
}

func TestARefusalForQuotaIsNoAnswer(t *testing.T) {
	wantSwitches(t, emulator.Config{FaultRate: 0.1, Faults: []emulator.Fault{emulator.FaultQuota}, Seed: 1})
}

func TestAThirdBehaviourIsNeither(t *testing.T) {
	rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
		r.cloud.SetHook(func(_ context.Context, call emulator.Call) error {
			if call.Method == "GetIamPolicy" && !call.REST {
				return status.Error(codes.NotFound, "no such route")
			}
			return nil
		})
		result := r.finish(t.Context(), t)
		if got := findingOf(result, emulator.IAMNeedsREST); got.value != isNeither {
			t.Errorf("it is %s (%s)", got.value, got.detail)
		}
		if problems := result.problems(); !slices.Equal(problems, []string{"iam-needs-rest"}) {
			t.Errorf("the problems are %v", problems)
		}
		wantText(t, result.String(), "REST works, and gRPC answered NotFound: no such route")
	})
}
