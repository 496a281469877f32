package fieldpath

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStringParseRoundTrip(t *testing.T) {
	pieces := []string{"a", "B", ".", `"`, `\`, " ", "*", "é", "\n", "/", ""}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		p := make(Path, 1+random.IntN(4))
		for i := range p {
			for range random.IntN(4) {
				p[i] += pieces[random.IntN(len(pieces))]
			}
		}
		if got, err := Parse(p.String()); err != nil || !slices.Equal(got, p) {
			t.Fatalf("Parse(%s) = %q, %v; want %q", p, []string(got), err, []string(p))
		}
	}
}

func TestParseRefusesMalformedPaths(t *testing.T) {
	for _, text := range []string{"", ".", "a.", ".a", "a..b", `"a`, `"a"b`, `a"b"`} {
		if p, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %q, want an error", text, []string(p))
		}
	}
}

func TestPatterns(t *testing.T) {
	for path, want := range map[string][3]bool{ // matches, covers, overlaps
		"a.x.c":   {true, true, true},
		"a.x.c.d": {false, true, true},
		"a.x":     {false, false, true},
		"a.x.d":   {false, false, false},
	} {
		p, q := Of("a.*.c"), Of(path)
		if got := [3]bool{p.Matches(q), p.Covers(q), p.Overlaps(q)}; got != want {
			t.Errorf("%s against %s: %v, want %v", p, q, got, want)
		}
	}
}
