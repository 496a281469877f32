package report_test

import (
	"os"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/report"
)

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		`Zürich 東京 "a\b"`:      `Zürich 東京 "a\b"`,
		"a\r\n::error::b":      `a\r\n::error::b`,
		"\x1b[2J\u009b\xff":    `\x1b[2J\u009b\xff`,
		"a\u202eb\u2028":       `a\u202eb\u2028`,
		"a\u00a0b\u3164\ufe0f": `a\u00a0b\u3164\ufe0f`,
		"  ::add-mask::a":      `  \x3a:add-mask::a`,
		"a ##[error]b":         `a ##\x5berror]b`,
		"##vso[task.done]":     `##vso\x5btask.done]`,
		"http://[::1]:8080/":   "http://[::1]:8080/",
	} {
		if got := report.Plain(text); got != want {
			t.Errorf("Plain(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestDiagnosticsShowTheSourceOnATerminal(t *testing.T) {
	terminal := report.Style{Terminal: true, Width: 34}
	long := strings.Repeat("a: ", 20)
	for _, tt := range []struct {
		name, source string
		column       int
		style        report.Style
		want         string
	}{
		{"not a terminal", "cpu: 3", 1, report.Style{}, ""},
		{"tabs and CRLF", "\t\té:\tcpu: 3\r\n", 7, terminal, "    é: cpu: 3\n       ^\n"},
		{"a long line", long + "cpu: 3, " + long, 61, terminal, "    ...a: a: a: a: cpu: 3, a: a...\n                   ^\n"},
		{"a column past the end", "cpu:", 9, terminal, "    cpu:\n        ^\n"},
		{"a credential by name", `env: {DB_PASSWORD: "hunter2", cpu: 3}`, 1, terminal, ""},
		{"a credential by form", `env: DB: "pg://u:hunter2@db"`, 1, terminal, ""},
		{"a doubtful credential", `env: CHAT: "https://example.com/hooks/k3x9w8m2p7q4r6t1y5u0zabcde"`, 1, terminal, ""},
		{"a credential under its name", "DB_PASSWORD:\n\t\"hunter2\"", 1, terminal, ""},
		{"a service called auth", "services: auth: cpu: 3", 1, terminal, "    services: auth: cpu: 3\n    ^\n"},
		{"a value named elsewhere", `value: "hunter2"`, 1, terminal, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.WriteFile("a.cue", []byte(tt.source), 0o600); err != nil {
				t.Fatal(err)
			}
			var list diag.List
			lastLine := 1 + strings.Count(strings.TrimSpace(tt.source), "\n")
			list.Errorf("cpu", diag.Pos{File: "a.cue", Line: lastLine, Column: tt.column}, "api", "wrong")
			var out strings.Builder
			report.Diagnostics(&out, list, tt.style)
			if want := list[0].String() + "\n" + tt.want; out.String() != want {
				t.Errorf("got:\n%swant:\n%s", &out, want)
			}
		})
	}
}

func TestDiagnosticsColourTheSeverity(t *testing.T) {
	var list diag.List
	list.Warnf("cpu", diag.Pos{File: "a.cue"}, "api", "\x1b[2J")
	var out strings.Builder
	report.Diagnostics(&out, list, report.Style{Color: true})
	if want := "\x1b[1ma.cue: \x1b[0m\x1b[33mwarning:\x1b[0m api: \\x1b[2J [cpu]\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestDiagnosticsOmitTheSourceOfHiddenValues(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a.cue", []byte(`args: ["-phunter1" & "-phunter2"]`), 0o600); err != nil {
		t.Fatal(err)
	}
	var list diag.List
	list.Errorf("conflict", diag.Pos{File: "a.cue", Line: 1, Column: 8}, "api", "conflicting values (hidden) and (hidden)")
	var out strings.Builder
	report.Diagnostics(&out, list, report.Style{Terminal: true})
	if want := list[0].String() + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
