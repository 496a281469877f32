package migration_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

func rolledBack(images string) migration.RolledBack {
	var list migration.RolledBack
	for _, image := range containers(images) {
		list = append(list, migration.RolledBackImage{Key: "api", ID: image.ID()})
	}
	return list
}

func TestTheNewestSkippedRunThatIsNotRolledBackStaysDue(t *testing.T) {
	for _, test := range []struct {
		skips, rolledBack, want string
		dropped                 int
	}{
		{"app:2", "", "app:2", 0},
		{"app:2", "app:2", "", 1},
		{"app:2, app:2", "app:2", "", 1},
		{"app:2, app:3", "", "app:3", 0},
		{"app:2, app:3", "app:2", "app:3", 0},
		{"app:2, app:3", "app:3", "app:2", 1},
		{"app:2, app:3, app:4", "app:3 app:4", "app:2", 2},
		{"app:2, proxy:2", "", "proxy:2 app:2", 0},
		{"app:2, proxy:2", "proxy:2", "app:2", 1},
	} {
		var s migration.State
		for images := range strings.SplitSeq(test.skips, ",") {
			s = s.Skip(containers(images))
		}
		got, warnings := s.SkippedImages(rolledBack(test.rolledBack))
		if !rollout.SameImages(got, containers(test.want)) || len(warnings) != test.dropped {
			t.Errorf("%+v: got %v with the warnings %q", test, got, warnings)
		}
	}
}

func TestTheLastTenSkippedRunsAreRemembered(t *testing.T) {
	var s migration.State
	for i := range 12 {
		s = s.Skip(containers(fmt.Sprint("app:", i)))
	}
	want := containers("app:11 app:10 app:9 app:8 app:7 app:6 app:5 app:4 app:3 app:2")
	if got := slices.Concat(s.Skipped...); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSkippedRunsAreKeptUntilTheTemplateHasTheirImages(t *testing.T) {
	stored := after("app:1").Skip(containers("app:2")).Skip(containers("app:3"))
	for settles, want := range map[bool]int{false: 2, true: 0} {
		r := migration.Decide(migration.Input{Stored: &stored, Template: parse("app:3"), ClearsSkipped: settles})
		if len(r.State.Skipped) != want {
			t.Errorf("with ClearsSkipped %t, %v remain", settles, r.State.Skipped)
		}
	}
}

func TestAnImageThatWasRolledBackDoesNotGetItsFirstRun(t *testing.T) {
	for _, test := range []struct {
		runs, wanted string
		blocked      bool
	}{{"app:1", "app:2", true}, {"app:1", "app:3", false}, {"app:2 app:3", "app:2", false}} {
		why := after(test.runs).WhyBlocked(containers(test.wanted), nil, func() migration.RolledBack { return rolledBack("app:2") })
		if strings.Contains(why, "--allow-rejected api") != test.blocked || (why != "") != test.blocked {
			t.Errorf("%+v: got %q", test, why)
		}
	}
}
