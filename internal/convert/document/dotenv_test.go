package document

import (
	"strings"
	"testing"
)

func TestDotenv(t *testing.T) {
	const invalid = ": error: not a valid .env line"
	for _, tt := range []struct{ name, in, want, diags string }{
		{"values stay text", "# db\nB=007\n\nexport A = +1555 # phone\nC=true", `[{"B":"007","A":"+1555","C":"true"}]`, ""},
		{"empty values", "A=\nB= # none\nC=''", `[{"A":"","B":"","C":""}]`, ""},
		{"punctuation", "A=#fff\nB=h://a/#b?c=d\nC={\"a\":1}", `[{"A":"#fff","B":"h://a/#b?c=d","C":"{\"a\":1}"}]`, ""},
		{"dollars", "A=pa$$word\nB=\"$A\"\nC='$'", `[{"A":"pa$$word","B":"$A","C":"$"}]`, ""},
		{"quotes", "A=\"say \\\"hi\\\"\"\nB=\"1\\n2\"\nC='1\nD=2'", `[{"A":"say \"hi\"","B":"1\n2","C":"1\nD=2"}]`, ""},
		{"no variables", "# nothing", `[]`, ""},
		{"placeholder", "A=1\nB=${A}", `[{"A":"1","B":"${A}"}]`, "f.env:2:1: warning: the ${...} in B is not expanded"},
		{"repeated name", "A=1\nA=2", `[{"A":"2"}]`, `f.env:1:1: warning: "A" is set again on line 2`},
		{"no value", "A=1\nB\nC=1", `[]`, "f.env:2" + invalid},
		{"no value at the end", "A=1\nB", `[]`, "f.env:2" + invalid},
		{"no name", "A=1\n=hunter2", `[]`, "f.env:2" + invalid},
		{"bad name", "A=1\n\nB!=hunter2", `[]`, "f.env:3" + invalid},
		{"open quote", "A=1\nB=\"hunter2\nC=1\nD=1", `[]`, "f.env:2" + invalid},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, in := range []string{tt.in, "\uFEFF" + strings.ReplaceAll(tt.in, "\n", "\r\n")} {
				docs, diags := ReadData("f.env", strings.NewReader(in))
				got, reported := ListOf(docs...).JSON(), lines(diags)
				diagsMatch := strings.HasPrefix(reported, tt.diags) && (reported == "") == (tt.diags == "")
				if got != tt.want || !diagsMatch || strings.Contains(reported, "hunter2") {
					t.Errorf("%q: got %s and %q, want %s and %q", in, got, reported, tt.want, tt.diags)
				}
			}
		})
	}
}

func TestDotenvNames(t *testing.T) {
	for name, want := range map[string]bool{
		".env": true, "dir/app.ENV": true, ".env.production": true, "env.yaml": false, "prod.env.json": false, "a.env/data": false,
	} {
		if got := isDotenv(name); got != want {
			t.Errorf("isDotenv(%q) = %t, want %t", name, got, want)
		}
	}
}
