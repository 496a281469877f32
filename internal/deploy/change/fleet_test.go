package change_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/deploy/change"
)

// env returns a container with the variables, which are given as NAME=VALUE.
func env(variables ...string) string {
	var items []string
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		items = append(items, fmt.Sprintf(`{"name": %q, "value": %q}`, name, value))
	}
	return `{"env": [` + strings.Join(items, ",") + `]}`
}

func add(t testing.TB, f *change.Fleet, live, want string) {
	t.Helper()
	from, to := service(t, live), service(t, want)
	f.Resources = append(f.Resources, from, to)
	f.Changes = append(f.Changes, change.Describe(kind.Service, meaning.Diff(from, to, meaning.Scope{}), change.Impacts{}))
}

func TestHideEverywhere(t *testing.T) {
	for name, c := range map[string]struct {
		live, want string
		other      string // an unchanged container of another service
		fleet      change.Fleet
		shown      []string
	}{
		"a copy": {
			live: env(), want: env("A=madeup", "B=x-madeup-y", "C=other"), other: env("DB_PASSWORD=madeup"),
			shown: []string{`"(hidden)"`, `"x-(hidden)-y"`, `"other"`},
		},
		"a copy that is removed": {
			live: env("A=madeup"), want: env(), other: `{"args": ["--token", "madeup"]}`,
			shown: []string{`"(hidden)"`},
		},
		"a part of a value that is hidden whole": {
			live: env(), want: env("A=madeup", "B=fake-1"), other: env("DSN=redis://:madeup@cache", "AUTHORIZATION=Bearer fake-1"),
			shown: []string{`"(hidden)"`, `"(hidden)"`},
		},
		"an escaped copy": {
			live: env(), want: env("A=/?p=made%26up"), other: env("DB_PASSWORD=made&up"),
			shown: []string{`"/?p=(hidden)"`},
		},
		"short values": {
			live: env(), want: env("A=x7q", "B=a x7q", "C=a fake b", "D=faked", "E=5432"),
			other: env("A_KEY=x7q", "B_KEY=fake", "C_KEY=5432"),
			shown: []string{`"(hidden)"`, `"a x7q"`, `"a (hidden) b"`, `"faked"`, `"5432"`},
		},
		"a credential that moves": {
			live: `{"args": ["--password", "madeup"]}`, want: `{"args": ["-xmadeup"]}`,
			shown: []string{`["--password","(hidden)"] ["-x(hidden)"]`},
		},
		"what a copy replaces": {
			live: env("A=older-one", "B=db/older-one"), want: env("A=madeup"), other: env("DB_PASSWORD=madeup"),
			shown: []string{`"(hidden)" "(hidden)"`, `"db/(hidden)"`},
		},
		"a new password in a URL": {
			live: env("A=redis://cache"), want: env("A=redis://:madeup@cache"),
			shown: []string{`"redis://cache" "redis://:(hidden)@cache"`},
		},
		"a flag of the command": {
			live: `{"command": ["redis-cli"], "args": ["-a", "x"]}`, want: `{"command": ["redis-cli"], "args": ["-a", "y"]}`,
			shown: []string{`["-a","(hidden)"] ["-a","(hidden)"]`},
		},
		"a flag of the image": {
			live: `{"image": "mysql:8"}`, want: `{"image": "mysql:8", "args": ["-pabc", "shop"]}`,
			shown: []string{`["-p(hidden)","shop"]`},
		},
		"an image": {
			live: `{"image": "postgres:16"}`, want: `{"image": "postgres:17"}`, other: env("DB_PASSWORD=postgres"),
			shown: []string{`"postgres:16" "postgres:17"`},
		},
		"a schedule's header": {
			live: env(), want: env("A=madeup"),
			fleet: change.Fleet{Schedules: []schedule.Schedule{{Headers: map[string]string{"X-Api-Key": "madeup"}}}},
			shown: []string{`"(hidden)"`},
		},
		"a data file's value": {
			live: env("A=db/older"), want: env("A=db/madeup"), fleet: change.Fleet{Declared: []string{"madeup"}},
			shown: []string{`"(hidden)" "db/(hidden)"`},
		},
	} {
		add(t, &c.fleet, c.live, c.want)
		if c.other != "" {
			add(t, &c.fleet, c.other, c.other)
		}
		c.fleet.HideEverywhere()
		var shown []string
		for _, x := range c.fleet.Changes[0] {
			before, after := x.Values(false)
			shown = append(shown, strings.TrimSpace(string(before)+" "+string(after)))
		}
		if !slices.Equal(shown, c.shown) {
			t.Errorf("%s:\n got %s\nwant %s", name, shown, c.shown)
		}
	}
}

func TestHideIn(t *testing.T) {
	credentials := []string{"made", "made-up", "made-up-too", "up-to-date", "a&b c", "{\nline one\n}", ""}
	for line, want := range map[string]string{
		"made made-up made-up-too made-up-tax mad": "(hidden) (hidden) (hidden) (hidden)-tax mad",
		"made-up-to-date":                          "(hidden)",
		`a&b c ?q=a%26b+c "a\u0026b c"`:            `(hidden) ?q=(hidden) "(hidden)"`,
		"{ line one }":                             "{ (hidden) }",
		"unknown redis://:fake@cache":              "unknown redis://:(hidden)@cache",
	} {
		if got := change.HideIn([]string{line}, credentials)[0]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// BenchmarkHideEverywhere shows how the cost grows with a fleet in which each service rotates a password of its own.
func BenchmarkHideEverywhere(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var f change.Fleet
			for i := range size {
				url := fmt.Sprintf("API=https://api-%d-123456789012.europe-west1.run.app", i)
				add(b, &f, env(fmt.Sprint("DB_PASSWORD=madeup-old-", i), url), env(fmt.Sprint("DB_PASSWORD=madeup-new-", i), url))
			}
			for b.Loop() {
				f.HideEverywhere()
			}
		})
	}
}
