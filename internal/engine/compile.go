package engine

import (
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/diag"
)

// A need says how much of the configuration must be valid for a command to run.
type need int

const (
	needRules     need = iota // everything compiles, and the selected resources pass the rules
	needFleet                 // everything compiles
	needRouting               // the addresses and the declared traffic of the selected resources are known
	needAddresses             // the addresses of the selected resources are known
)

// loaded is a parsed CUE package, with the command's selection and need.
// It is compiled again each time more project numbers become known.
type loaded struct {
	source    *compile.Source
	diags     diag.List // from loading the files
	selection Selection
	need      need
}

// compiled is the result of one evaluation of a package. If diags has errors, the other fields may be unset.
type compiled struct {
	from     loaded
	fleet    *fleet.Fleet
	graph    *graph.Graph
	selected []string // keys, sorted
	// configured is the fleet before --image is applied. The compiler can trace only these values back to the CUE.
	configured *fleet.Fleet
	diags      diag.List // from loading, evaluation, selection and the rules
}

// compileFleet loads and compiles the configuration. It uses placeholders for project numbers that are not declared.
func compileFleet(config Config, selection Selection, need need) compiled {
	source, diags := compile.Load(config.Paths, config.Options)
	if source == nil {
		return compiled{diags: diags}
	}
	return loaded{source, diags, selection, need}.compile(nil)
}

// compileOne compiles enough of the configuration to find the address of the resource with the given key.
func compileOne(command string, config Config, key string) (compiled, *fleet.Resource) {
	c := locate(command, config, Selection{Only: []string{key}}, needAddresses)
	if c.diags.HasErrors() {
		return c, nil
	}
	res := c.fleet.Resource(key)
	if res == nil {
		c.diags = withError(c.diags, fmt.Errorf("give a single key, not the glob %q", key))
	}
	return c, res
}

// compile evaluates the package with the given project numbers and applies the selection. It runs the rules if the command needs them.
func (l loaded) compile(numbers map[string]string) compiled {
	f, diags := l.evaluate(numbers)
	c := compiled{from: l, fleet: f, configured: f, diags: slices.Concat(l.diags, diags)}
	if f == nil {
		return c
	}
	c.graph = graph.Build(f)
	if !c.diags.HasErrors() {
		c.selected = l.selection.keys(f, c.graph)
		hint := func(pattern string) string { return keyHint(f, pattern) }
		c.diags = append(c.diags, unmatched(l.selection.Only, f.Keys(), hint)...)
	}
	if !c.diags.HasErrors() {
		c.fleet = f.Clone()
	}
	if !c.diags.HasErrors() && len(l.selection.Images) > 0 {
		c.diags = withError(c.diags, c.fleet.ChooseImages(l.selection.Images, c.selected, c.graph.Closure(c.selected)))
	}
	if !c.diags.HasErrors() && len(l.selection.ImageFiles) > 0 {
		c.diags = append(c.diags, c.fleet.ApplyImageFiles(l.selection.ImageFiles, c.selected, c.graph.Closure(c.selected))...)
	}
	if l.need != needRules {
		return c
	}
	findings := l.source.Redact(rules.Check(c.fleet, c.graph))
	if !diags.HasErrors() {
		findings = c.downgradeUnselected(findings)
	}
	c.diags = append(c.diags, findings...)
	return c
}

// evaluate returns the fleet. If the command does not need the parts that fail to compile, their errors become warnings.
func (l loaded) evaluate(numbers map[string]string) (*fleet.Fleet, diag.List) {
	f, diags := l.source.Compile(numbers)
	if !diags.HasErrors() || l.need == needRules || l.need == needFleet {
		return f, diags
	}
	partial := l.source.CompilePartially(numbers)
	if partial == nil || !l.canUse(partial) {
		return f, diags
	}
	return partial, asWarnings(diags, func(diag.Diagnostic) bool { return true })
}

// canUse reports whether a partially compiled fleet has everything the command needs for each selected resource.
func (l loaded) canUse(partial *fleet.Fleet) bool {
	for _, key := range partial.Uncompiled {
		res := partial.Resource(key)
		isUsable := res != nil && (l.need == needAddresses || l.need == needRouting && res.RoutingIsCertain)
		if selects(l.selection.Only, key) && !isUsable {
			return false
		}
	}
	return slices.ContainsFunc(partial.Keys(), func(key string) bool { return selects(l.selection.Only, key) })
}

// downgradeUnselected turns errors about resources that --only excludes into warnings, so that they do not block a hotfix.
func (c compiled) downgradeUnselected(findings diag.List) diag.List {
	if len(c.from.selection.Only) == 0 || !findings.HasErrors() {
		return findings
	}
	concernsSelected := rules.SelectionFilter(c.fleet, c.graph, c.selected)
	return asWarnings(findings, func(d diag.Diagnostic) bool { return !concernsSelected(d) })
}

func asWarnings(diags diag.List, shouldDowngrade func(diag.Diagnostic) bool) diag.List {
	diags = slices.Clone(diags)
	for i, d := range diags {
		if d.Severity == diag.Error && shouldDowngrade(d) {
			diags[i].Severity = diag.Warning
		}
	}
	return diags
}

// withoutUncompiled returns a copy of c that does not select the resources that failed to compile.
func (c compiled) withoutUncompiled() compiled {
	c.selected = slices.DeleteFunc(slices.Clone(c.selected), func(key string) bool { return slices.Contains(c.fleet.Uncompiled, key) })
	return c
}

// findsOrphans reports whether a plan can detect orphans. That requires a fleet name and no --only.
func (c compiled) findsOrphans() bool { return c.fleet.Name != "" && len(c.from.selection.Only) == 0 }

func idsOf(f *fleet.Fleet, keys []string) []addr.ID {
	ids := make([]addr.ID, len(keys))
	for i, key := range keys {
		ids[i] = f.Resource(key).ID
	}
	return ids
}
