package rollout

import (
	"strings"
	"testing"
	"time"

	"github.com/runcue/runcue/internal/api/readiness"
)

func TestShorten(t *testing.T) {
	repeat := strings.Repeat
	for _, c := range []struct{ text, want string }{
		{"", ""},
		{repeat("a", 200), repeat("a", 200)},
		{repeat("a", 201), repeat("a", 197) + "..."},
		{repeat("é", 101), repeat("é", 98) + "..."},
		{repeat("\n", 101), repeat("\n", 98) + "..."},
		{repeat("\x1b", 34), repeat("\x1b", 32) + "..."},
		{"a\xffb", "a\uFFFDb"},
	} {
		if got := Shorten(c.text); got != c.want || Shorten(got) != got {
			t.Errorf("Shorten(%q) = %q, want %q", c.text, got, c.want)
		}
	}
}

func TestAReleaseRemembersWhoStartedIt(t *testing.T) {
	for _, c := range []struct{ finisher, wantStartedBy string }{{"ann", ""}, {"bob", "ann"}} {
		var s State
		live := Live{IsJob: true, Status: readiness.Reconciling, UpdateTime: time.Now()}
		for _, live.Modifier = range []string{"ann", c.finisher} {
			s = s.WithRelease(Release{ID: "one"}, false, live)
			live.Generation++
			s = Observe(s, live)
		}
		if e := s.LastRelease(); e.By != c.finisher || e.StartedBy != c.wantStartedBy {
			t.Errorf("finished by %s: got %+v", c.finisher, e)
		}
	}
}

func TestShrinkGivesUpTheOldestMessagesFirst(t *testing.T) {
	entry := Entry{Release: Release{Note: Note{Message: strings.Repeat("m", LongestText)}}}
	s := State{History: []Entry{entry, entry, entry}}
	s.Stable = strings.Repeat("x", SizeLimit-s.size())
	shrunk := s.Shrink()
	if h := shrunk.History; shrunk.size() > SizeLimit || h[1].Note != entry.Note || h[2].Message != "..." || s.History[2].Note != entry.Note {
		t.Errorf("got %+v", h)
	}
}
