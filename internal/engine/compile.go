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

// A need is how much of the configuration must be right for a command to go on.
type need int

const (
	needRules     need = iota // all of it compiles, and the rules hold for the selected services
	needFleet                 // all of it compiles
	needRouting               // it is certain where the selected services are, and what traffic they declare
	needAddresses             // it is certain where the selected services are
)

// A loaded is a parsed package, with what a command wants of it. It is compiled
// again whenever more project numbers are known.
type loaded struct {
	source    *compile.Source
	diags     diag.List // about the files
	selection Selection
	need      need
}

// A compiled is one evaluation of a package. If diags has errors, the rest may be missing.
type compiled struct {
	from     loaded
	fleet    *fleet.Fleet
	graph    *graph.Graph
	selected []string // keys, sorted
	// configured is the fleet without --image, as the compiler can trace it.
	configured *fleet.Fleet
	diags      diag.List // of loading, evaluating, selecting and the rules
}

// compileFleet loads the configuration and compiles it, with stand-ins for the project numbers that it does not declare.
func compileFleet(config Config, selection Selection, need need) compiled {
	source, diags := compile.Load(config.Paths, config.Options)
	if source == nil {
		return compiled{diags: diags}
	}
	return loaded{source, diags, selection, need}.compile(nil)
}

// compileOne compiles as much as it takes to know the address of the resource with the key.
func compileOne(command string, config Config, key string) (compiled, *fleet.Resource) {
	c := locate(command, config, Selection{Only: []string{key}}, needAddresses)
	if c.diags.HasErrors() {
		return c, nil
	}
	res := c.fleet.Resource(key)
	if res == nil {
		c.diags = withError(c.diags, fmt.Errorf("give one key, and not the glob %q", key))
	}
	return c, res
}

// compile evaluates the package with the project numbers, selects, and runs the rules if the command needs them.
func (l loaded) compile(numbers map[string]string) compiled {
	f, diags := l.evaluate(numbers)
	c := compiled{from: l, fleet: f, configured: f, diags: slices.Concat(l.diags, diags)}
	if f == nil {
		return c
	}
	c.graph = graph.Build(f)
	if !c.diags.HasErrors() {
		c.selected = l.selection.keys(f, c.graph)
		c.diags = append(c.diags, unmatched(l.selection.Only, f.Keys())...)
	}
	if !c.diags.HasErrors() {
		c.fleet = f.Clone()
	}
	if !c.diags.HasErrors() && len(l.selection.Images) > 0 {
		c.diags = withError(c.diags, c.fleet.ChooseImages(l.selection.Images, c.selected, c.graph.Closure(c.selected)))
	}
	if l.need != needRules {
		return c
	}
	findings := l.source.Redact(rules.Check(c.fleet, c.graph))
	if !diags.HasErrors() {
		findings = c.excuseUnselected(findings)
	}
	c.diags = append(c.diags, findings...)
	return c
}

// evaluate gives the fleet. If the command can do without the parts that have mistakes, those become warnings.
func (l loaded) evaluate(numbers map[string]string) (*fleet.Fleet, diag.List) {
	f, diags := l.source.Compile(numbers)
	if !diags.HasErrors() || l.need == needRules || l.need == needFleet {
		return f, diags
	}
	salvaged := l.source.CompilePartially(numbers)
	if salvaged == nil || !l.canUse(salvaged) {
		return f, diags
	}
	return salvaged, asWarnings(diags, func(diag.Diagnostic) bool { return true })
}

// canUse reports whether a salvaged fleet has what the command needs of each selected service.
func (l loaded) canUse(salvaged *fleet.Fleet) bool {
	for _, key := range salvaged.Uncompiled {
		res := salvaged.Resource(key)
		willDo := res != nil && (l.need == needAddresses || l.need == needRouting && res.RoutingIsCertain)
		if selects(l.selection.Only, key) && !willDo {
			return false
		}
	}
	return slices.ContainsFunc(salvaged.Keys(), func(key string) bool { return selects(l.selection.Only, key) })
}

// excuseUnselected turns an error about a service that --only leaves out into a warning, so that it does not stop a hotfix.
func (c compiled) excuseUnselected(findings diag.List) diag.List {
	if len(c.from.selection.Only) == 0 || !findings.HasErrors() {
		return findings
	}
	concernsSelected := rules.SelectionFilter(c.fleet, c.graph, c.selected)
	return asWarnings(findings, func(d diag.Diagnostic) bool { return !concernsSelected(d) })
}

func asWarnings(diags diag.List, excused func(diag.Diagnostic) bool) diag.List {
	diags = slices.Clone(diags)
	for i, d := range diags {
		if d.Severity == diag.Error && excused(d) {
			diags[i].Severity = diag.Warning
		}
	}
	return diags
}

// withoutUncompiled returns c with only those keys selected that have more than their address.
func (c compiled) withoutUncompiled() compiled {
	c.selected = slices.DeleteFunc(slices.Clone(c.selected), func(key string) bool { return slices.Contains(c.fleet.Uncompiled, key) })
	return c
}

// findsOrphans reports whether all of a named fleet is selected, so that a plan can tell what has left it.
func (c compiled) findsOrphans() bool { return c.fleet.Name != "" && len(c.from.selection.Only) == 0 }

func idsOf(f *fleet.Fleet, keys []string) []addr.ID {
	ids := make([]addr.ID, len(keys))
	for i, key := range keys {
		ids[i] = f.Resource(key).ID
	}
	return ids
}
