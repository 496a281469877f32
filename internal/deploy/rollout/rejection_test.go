package rollout_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// parse reads a template such as "app:1 proxy:2 MODE=a". The first image is the main one.
func parse(text string) rollout.Template {
	t := rollout.Template{Settings: map[string]meaning.Setting{}}
	for word := range strings.FieldsSeq(text) {
		if key, value, isSetting := strings.Cut(word, "="); isSetting {
			t.Settings[key] = meaning.Setting{Value: value}
		} else {
			t.Images = append(t.Images, rollout.Image{Container: fmt.Sprint(len(t.Images)), Reference: word})
		}
	}
	return t
}

// rolledBack returns the state after a rollback from one template to another. A tag's bytes are named after a "#".
func rolledBack(t *testing.T, good, bad string) rollout.State {
	t.Helper()
	var s rollout.State
	var shown rollout.Revisions
	for i, text := range []string{bad, good} {
		sent, revision := parse(text), parse(text)
		for j, image := range sent.Images {
			sent.Images[j].Reference, _, _ = strings.Cut(image.Reference, "#")
			revision.Images[j].Reference = "repository@" + digest(image.Reference)
		}
		s.History = append(s.History, rollout.Entry{Revision: name(2 - i), Images: sent.Images, Outcome: rollout.Served})
		shown = append(shown, rollout.Revision{Name: name(2 - i), Ready: true, Template: revision})
	}
	s, _, err := rollout.Next(s, rollout.Live{}, rollout.Rollback{To: traffic.AllTo(name(1)), Leaves: []string{name(2)}, Revisions: shown})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func digest(build string) string { return "sha256:" + meaning.Digest([]string{build}) }

func TestWhatARollbackRejects(t *testing.T) {
	for _, c := range []struct {
		good, bad         string
		rejected, allowed []string
	}{
		{"app:1 A=1", "app:2 A=2", []string{"app:2 A=1", "app:2 proxy:1", "docker.io/library/app:2"}, []string{"app:1 A=2", "app:3 A=2"}},
		{"app:1 proxy:1", "app:2 proxy:2", []string{"app:2 proxy:3"}, []string{"app:3 proxy:2"}},
		{"app:1 proxy:1 log:1", "app:1 proxy:2 log:1", []string{"app:2 proxy:2 log:1"}, []string{"app:1 proxy:3 log:1", "app:1 log:1"}},
		{"app:1", "app:1 proxy:1", []string{"app:2 proxy:1"}, []string{"app:1 proxy:2"}},
		{"app:1 A=1 B=1", "app:1 A=2 B=2", []string{"app:2 A=2 B=1", "app:1 A=3 B=2"}, []string{"app:1 A=1 B=1", "app:1 A=3 B=3"}},
		{"app:1 A=1", "app:1", []string{"app:2", "app:1 B=1"}, []string{"app:1 A=2"}},
		{"app:1 A=1", "app:1 A=1", nil, []string{"app:1 A=1"}},
		{"app:1", "app:2", []string{"app@" + digest("app:2"), "app:2@" + digest("its index")}, []string{"app@" + digest("app:3")}},
		{"app:main#1", "app:main#2", []string{"app:main", "app:main@" + digest("app:main#2")}, []string{"app:main@" + digest("app:main#3")}},
	} {
		s := rolledBack(t, c.good, c.bad)
		for want, templates := range map[bool][]string{true: c.rejected, false: c.allowed} {
			for _, text := range templates {
				if _, got := s.Match(parse(text)); got != want {
					t.Errorf("after a rollback from %q to %q, %q is rejected: %t", c.bad, c.good, text, got)
				}
			}
		}
	}
}

func TestOnlyASharedTagIsLookedUp(t *testing.T) {
	shared, distinct := rolledBack(t, "app:main#1", "app:main#2"), rolledBack(t, "app:1", "app:2")
	main := parse("app:main")
	if !shared.NeedsLookup(main.Images[0]) || shared.NeedsLookup(images("app:3")[0]) || distinct.NeedsLookup(images("app:2")[0]) {
		t.Error("the wrong images are looked up")
	}
	for build, want := range map[string]bool{"app:main#2": true, "app:main#3": false} {
		main.Images[0].Digests = []string{digest("an index"), digest(build)}
		if _, got := shared.Match(main); got != want {
			t.Errorf("%s is rejected: %t", build, got)
		}
	}
}

func TestAFailedCanaryRejectsOnlyItsWholeTemplate(t *testing.T) {
	c := newCloud()
	c.deploy(rollout.Apply{}, "app:1", "a")
	c.deploy(canary, "app:2", "b")
	_, _ = c.fail()
	for _, test := range []struct {
		image, mode string
		want        bool
	}{{"app:2", "b", true}, {"app:2", "c", false}, {"app:3", "b", false}} {
		if _, got := c.state().Match(template(test.image, test.mode)); got != test.want {
			t.Errorf("%+v is rejected: %t", test, got)
		}
	}
}

func TestASettingIsForgottenOnceOtherImagesHaveServed(t *testing.T) {
	c := newCloud()
	c.deploy(rollout.Apply{}, "app:1", "good")
	c.deploy(rollout.Apply{}, "app:1", "bad")
	_, _ = c.rollback()
	for _, step := range []struct {
		image    string
		rejected bool
	}{{"app:1", true}, {"app:2", false}} {
		c.deploy(canary, step.image, "good")
		_, _ = c.complete()
		if _, got := c.state().Match(template("app:3", "bad")); got != step.rejected {
			t.Errorf("after %s has served, the setting is rejected: %t", step.image, got)
		}
	}
}

func TestTheLastTwentyRejectionsOutliveLaterReleases(t *testing.T) {
	c := newCloud()
	c.deploy(rollout.Apply{}, "app:first", "")
	for i := range 25 {
		c.deploy(rollout.Apply{}, fmt.Sprint("app:bad", i), "")
		_, _ = c.rollback()
		for j := range 3 {
			c.deploy(canary, fmt.Sprint("app:good", i, "-", j), "")
			_, _ = c.complete()
		}
	}
	for i := range 25 {
		if _, got := c.state().Match(template(fmt.Sprint("app:bad", i), "")); got != (i >= 5) {
			t.Errorf("image %d is rejected: %t", i, got)
		}
	}
}
