package migration_test

import (
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// parse reads a template such as "app:1,a": an image, and the value of its one setting.
func parse(text string) rollout.Template {
	image, value, _ := strings.Cut(text, ",")
	return rollout.Template{
		Images: []rollout.Image{{Reference: image}}, Settings: map[string]meaning.Setting{"MODE": {Value: value}}, Digest: text,
	}
}

// after returns the state after the runs. One that ends in "!" has failed.
func after(runs string) migration.State {
	var s migration.State
	for text := range strings.FieldsSeq(runs) {
		text, failed := strings.CutSuffix(text, "!")
		run := s.NextRun(parse(text))
		run.Execution, run.Succeeded = text, !failed
		s = s.With(run)
	}
	return s
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		runs, template string
		want           migration.Relation
	}{
		{"", "app:1", migration.New},
		{"app:1", "app:1", migration.Latest},
		{"app:1!", "app:1", migration.Latest},
		{"app:1", "app:2", migration.New},
		{"app:1,a", "app:1,b", migration.New},
		{"app:1", "app:1@sha256:aa", migration.Latest},
		{"app:1@sha256:aa", "app:1", migration.Latest},
		{"app:1@sha256:aa", "app:2@sha256:aa", migration.Latest},
		{"app:1@sha256:aa", "app:1@sha256:bb", migration.New},
		{"app:1 app:2", "app:1", migration.Reverted},
		{"app:1 app:2!", "app:1", migration.Reverted},
		{"app:1 app:2 app:3", "app:1@sha256:aa", migration.Reverted},
		{"app:1,a app:2,b", "app:1,a", migration.Reverted},
		{"app:1,a app:2,b", "app:1,b", migration.Reverted},
		{"app:1,a app:2,b", "app:1,c", migration.New},
		{"app:1 app:2! app:3", "app:2", migration.Reverted},
		{"app:1 app:2! app:3!", "app:2", migration.New},
		{"app:1,a app:2,a! app:1,b", "app:2,a", migration.New},
		{"app:1,a! app:1,b!", "app:1,a", migration.New},
	} {
		if got := after(c.runs).Compare(parse(c.template)); got != c.want {
			t.Errorf("after %q, %q is %d, want %d", c.runs, c.template, got, c.want)
		}
	}
}

func TestATagThatMovesAfterPinningIsNew(t *testing.T) {
	s := after("app:main,a app:main,b").WithDigests(parse("app:main@sha256:aa").Images)
	if got := s.Compare(parse("app:main@sha256:bb,b")); got != migration.New {
		t.Errorf("got %d", got)
	}
}

func TestASuccessIsRecordedAfterALaterRunHasStarted(t *testing.T) {
	s := after("app:1! app:2!")
	s = s.With(migration.Run{Number: 1, Execution: "app:1", Succeeded: true})
	if s.Succeeded || !s.Earlier[0].Succeeded {
		t.Errorf("got %+v", s)
	}
}
