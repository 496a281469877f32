// Package diag defines diagnostics. A diagnostic describes a problem, its severity, and its position in the user's files.
// The package does not print anything.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a diagnostic stops a command.
type Severity string

// The severities. The values appear in reports.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Pos is a place in a file. Lines and columns count from 1, and 0 means unknown.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String returns file:line:column, omitting the parts that are unknown.
func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Compare orders positions by file, then line, then column.
func (p Pos) Compare(q Pos) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

// A Diagnostic is a single finding. Its message is one line that states the problem and the fix.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	Pos
	Service string `json:"service,omitempty"`
	Message string `json:"message"`
}

// String returns the one-line form: "web.cue:9:2: error: web: message [rule]".
func (d Diagnostic) String() string {
	parts := []string{d.Pos.String(), string(d.Severity), d.Service, d.Message}
	line := strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
	if d.Rule != "" {
		line += " [" + d.Rule + "]"
	}
	return line
}

// A List is the diagnostics of one run.
type List []Diagnostic

// Errorf adds an error.
func (l *List) Errorf(rule string, pos Pos, service, format string, args ...any) {
	*l = append(*l, Diagnostic{Error, rule, pos, service, fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (l *List) Warnf(rule string, pos Pos, service, format string, args ...any) {
	*l = append(*l, Diagnostic{Warning, rule, pos, service, fmt.Sprintf(format, args...)})
}

// Notef adds a note.
func (l *List) Notef(rule string, pos Pos, service, format string, args ...any) {
	*l = append(*l, Diagnostic{Note, rule, pos, service, fmt.Sprintf(format, args...)})
}

// MaxRepeats is the maximum number of findings for one rule and resource. Locating thousands of findings would take quadratic time.
const MaxRepeats = 20

// WithinLimit reports whether a resource's nth finding for a rule is within MaxRepeats.
// For the first finding over the limit, it adds a note.
func (l *List) WithinLimit(n int, rule, service string) bool {
	if n == MaxRepeats+1 {
		l.Notef(rule, Pos{}, service, "only the first %d findings of this kind are shown", MaxRepeats)
	}
	return n <= MaxRepeats
}

// Count returns how many diagnostics have the severity.
func (l List) Count(s Severity) int {
	n := 0
	for _, d := range l {
		if d.Severity == s {
			n++
		}
	}
	return n
}

// HasErrors reports whether any diagnostic is an error.
func (l List) HasErrors() bool { return l.Count(Error) > 0 }

// Sorted returns the diagnostics in file order, without repeats.
func (l List) Sorted() List {
	sorted := slices.Clone(l)
	slices.SortFunc(sorted, func(a, b Diagnostic) int {
		return cmp.Or(a.Compare(b.Pos), cmp.Compare(a.Service, b.Service),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(sorted)
}

// Folded merges the diagnostics that have the same message and position, such as an error in a shared
// template that affects every service. The Service of a merged diagnostic lists the first few resources, so
// use the result only for display.
func (l List) Folded() List {
	var folded List
	services := map[Diagnostic][]string{}
	shared := func(d Diagnostic) Diagnostic {
		if d.Line > 0 {
			d.Service = ""
		}
		return d
	}
	for _, d := range l {
		if services[shared(d)] == nil {
			folded = append(folded, d)
		}
		services[shared(d)] = append(services[shared(d)], d.Service)
	}
	for i, d := range folded {
		keys := slices.DeleteFunc(slices.Compact(services[shared(d)]), func(key string) bool { return key == "" })
		folded[i].Service = Abridge(keys, 3)
	}
	return folded
}

// Abridge joins up to n items for a message, followed by the number of remaining items.
func Abridge(items []string, n int) string {
	if len(items) > n {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:n], ", "), len(items)-n)
	}
	return strings.Join(items, ", ")
}
