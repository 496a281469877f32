// Package engine holds the steps of each command, top to bottom: compile, read
// what is live, plan, apply. It takes options as values and gives results and
// diagnostics. It parses no flags and prints nothing.
package engine

import (
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/diag"
)

// A Source says which CUE to read, and how.
type Source struct {
	Paths []string // a directory, or .cue files; none means "."
	compile.Options
}

// A Compiled is a fleet with its graph.
type Compiled struct {
	Fleet *fleet.Fleet
	Graph *graph.Graph

	source *compile.Source
}

// Compile evaluates the source, without the rules. The result is nil if nothing
// could be evaluated, and lacks the services that have errors.
func Compile(src Source) (*Compiled, diag.List) {
	source, diags := load(src)
	if source == nil {
		return nil, diags
	}
	c, more := evaluate(source, nil)
	return c, append(diags, more...)
}

func load(src Source) (*compile.Source, diag.List) { return compile.Load(src.Paths, src.Options) }

// evaluate compiles with the project numbers that are known from outside.
func evaluate(source *compile.Source, numbers map[string]string) (*Compiled, diag.List) {
	f, diags := source.Compile(numbers)
	if f == nil {
		return nil, diags
	}
	return &Compiled{Fleet: f, Graph: graph.Build(f), source: source}, diags
}

// Vet compiles the source and runs every offline check.
func Vet(src Source) (*Compiled, diag.List) {
	c, diags := Compile(src)
	if c == nil {
		return nil, diags
	}
	return c, append(diags, c.check()...)
}

func (c *Compiled) check() diag.List { return rules.Check(c.Fleet, c.Graph) }
