package document

import (
	"strings"
	"testing"
)

func TestSyntaxErrorsNameTheirCause(t *testing.T) {
	const noBreak = "U+00A0 (no-break space)"
	for _, tt := range []struct{ file, in, line, cause string }{
		{"f", "a:\u00a0b\nc: d\n", "1", noBreak},
		{"f", "a: b\nc:\u00a0d\ne: f\n", "2", noBreak},
		{"f", "a:\n\u00a0\u00a0b: c\n", "2", noBreak},
		{"f", "a:\n  b:\u00a0c\n", "2", noBreak},
		{"f", "a:\n  - b\n  -\u00a0c\n", "3", noBreak},
		{"f", "a: b\n\u200bc: d\n", "2", "U+200B (zero width space)"},
		{"f", "a:\u3000b\nc: d\n", "1", "U+3000 (ideographic space)"},
		{"f", "a：b\nc: d\n", "1", "U+FF1A (fullwidth colon)"},
		{"f", "a:\n  – b: c\n    d: e\n", "2", "U+2013 (en dash)"},
		{"f", "a: “b: c”\n", "1", "U+201C (left double quotation mark)"},
		{"f", "a:b\nc: d\n", "1", "needs a space after the colon"},
		{"f", "a: b\n<<<<<<< HEAD\nc: d\n=======\nc: e\n>>>>>>> main\n", "2", "merge conflict"},
		{"f", "A=1\nB=2\n", "1", "ends in .env"},
		{"f", "a: |\n  x:\u00a0y\nb:\n\tc: d\n", "4", "indent with spaces"},
		{"f.json", "{\n\"a\":\u00a01}", "2", noBreak},
		{"f.json", "{\n“a”: 1}", "2", "U+201C"},
		{"f", "a: 1\nb: [" + strings.Repeat("1,", MaxValues) + "]", "2", "more than 1,000,000 values"},
		{"f", strings.Repeat("-\n", MaxValues+1), "1000001", "more than 1,000,000 values"},
		{"f.env", strings.Repeat("#\n", MaxValues+1), "1000001", "more than 1,000,000 lines"},
	} {
		for _, in := range []string{tt.in, "\uFEFF" + strings.ReplaceAll(tt.in, "\n", "\r\n")} {
			docs, diags := ReadData(tt.file, strings.NewReader(in))
			if got := lines(diags); docs != nil || !strings.HasPrefix(got, tt.file+":"+tt.line+":") || !strings.Contains(got, tt.cause) {
				t.Errorf("%.60q: got %q, want line %s and %q", in, got, tt.line, tt.cause)
			}
		}
	}
}

func TestOddSpacesInTextAreKept(t *testing.T) {
	docs, diags := Read("f", strings.NewReader("a: 10\u00a0km\nb: \"\u00a0\"\nc: |\n  d:\u00a0e\n"))
	if got, want := ListOf(docs...).JSON(), "[{\"a\":\"10\u00a0km\",\"b\":\"\u00a0\",\"c\":\"d:\u00a0e\\n\"}]"; got != want || diags != nil {
		t.Errorf("got %s and %q, want %s", got, lines(diags), want)
	}
}
