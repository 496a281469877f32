package cli

import (
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

func TestNote(t *testing.T) {
	type env = map[string]string
	for name, c := range map[string]struct {
		flags   noteFlags
		env     env
		want    rollout.Note
		warning string
	}{
		"nothing":      {},
		"GitHub first": {env: env{"GITHUB_SHA": "a", "CI_COMMIT_SHA": "b", "COMMIT_SHA": "c"}, want: rollout.Note{Commit: "a"}},
		"then GitLab":  {env: env{"CI_COMMIT_SHA": "b", "COMMIT_SHA": "c"}, want: rollout.Note{Commit: "b"}},
		"Cloud Build":  {env: env{"COMMIT_SHA": "c"}, want: rollout.Note{Commit: "c"}},
		"flag":         {flags: noteFlags{commit: optional{"d", true}}, env: env{"GITHUB_SHA": "a"}, want: rollout.Note{Commit: "d"}},
		"empty flag":   {flags: noteFlags{commit: optional{"", true}}, env: env{"GITHUB_SHA": "a"}},
		"bad variable": {env: env{"COMMIT_SHA": "a b"}, warning: "$COMMIT_SHA is not stored"},
		"spaces":       {flags: noteFlags{message: " a\nb\n"}, want: rollout.Note{Message: "a\nb"}},
		"plain words":  {flags: noteFlags{message: "Rotate the password: step 2"}, want: rollout.Note{Message: "Rotate the password: step 2"}},
		"long": {
			flags: noteFlags{message: strings.Repeat("a", 201)}, want: rollout.Note{Message: strings.Repeat("a", 201)}, warning: "is cut",
		},
		"credential": {
			flags: noteFlags{message: "Use postgres://app:s3cretpw@db/shop"},
			want:  rollout.Note{Message: "Use postgres://app:(hidden)@db/shop"}, warning: "credential",
		},
	} {
		note, warnings := c.flags.build(func(name string) string { return c.env[name] })
		warnsAsWanted := c.warning == "" && len(warnings) == 0 ||
			c.warning != "" && len(warnings) == 1 && strings.Contains(warnings[0].Message, c.warning)
		if note != c.want || !warnsAsWanted {
			t.Errorf("%s: got %+v and the warnings %v", name, note, warnings)
		}
	}
}
