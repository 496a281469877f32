package engine

import (
	"slices"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/rules"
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

// tolerateMistakes turns the compiler's errors into warnings if all the selected
// services have compiled. That is enough for a command that is used in an incident.
func (c *Compiled) tolerateMistakes(diags diag.List, selection Selection) diag.List {
	selected := func(key string) bool { return selects(selection.Only, key) }
	if c == nil || slices.ContainsFunc(c.Fleet.Broken, selected) || !slices.ContainsFunc(c.Fleet.Keys(), selected) {
		return diags
	}
	return asWarnings(diags, func(diag.Diagnostic) bool { return true })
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
