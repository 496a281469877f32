package engine

import (
	"slices"

	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/diag"
)

// A need is how much of the configuration a command relies on.
type need int

const (
	// wholeFleet: all of it compiles, and the rules hold for the selected services.
	wholeFleet need = iota
	// selectedServices: those compile.
	selectedServices
	// addresses: it is certain where the selected services are.
	addresses
)

// selectAndCheck returns the selected keys, and adds the rules' findings to the
// compiler's. An error about another service becomes a warning, so that it does not stop a hotfix.
func (c *Compiled) selectAndCheck(selection Selection, diags diag.List) ([]string, diag.List) {
	findings := c.check()
	if diags.HasErrors() {
		return nil, append(diags, findings...)
	}
	keys, unmatched := c.Select(selection)
	if len(selection.Only) > 0 && findings.HasErrors() {
		concerns := rules.Concerning(c.Fleet, c.Graph, keys)
		findings = asWarnings(findings, func(d diag.Diagnostic) bool { return !concerns(d) })
	}
	return keys, slices.Concat(diags, findings, unmatched)
}

// salvage makes do with a package that has mistakes, which become warnings, if
// enough is known of each selected service. Else it returns what it was given.
func (s *Session) salvage(source *compile.Source, numbers map[string]string, c *Compiled, diags diag.List) (*Compiled, diag.List) {
	f := source.Salvage(numbers)
	if f == nil {
		return c, diags
	}
	selected := func(key string) bool { return selects(s.request.Selection.Only, key) }
	unusable := func(key string) bool { return selected(key) && (s.needs != addresses || f.Resource(key) == nil) }
	if slices.ContainsFunc(f.Uncompiled, unusable) || !slices.ContainsFunc(f.Keys(), selected) {
		return c, diags
	}
	return &Compiled{Fleet: f, Graph: graph.Build(f), source: source}, asWarnings(diags, func(diag.Diagnostic) bool { return true })
}

func asWarnings(diags diag.List, tolerated func(diag.Diagnostic) bool) diag.List {
	diags = slices.Clone(diags)
	for i, d := range diags {
		if d.Severity == diag.Error && tolerated(d) {
			diags[i].Severity = diag.Warning
		}
	}
	return diags
}
