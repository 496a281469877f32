//go:build unix

package main

import (
	"context"
	"fmt"
)

// These rows measure what it costs to write the fleet in another way.

// A trial is a style, and the exit code that runcue is expected to return for it.
type trial struct {
	style    style
	exitCode int
}

// pair repeatedly runs a runcue command on the base style and then on the variant. It returns the variant's cost, and
// the median ratio of the variant's CPU time to the base's.
func (b *bench) pair(ctx context.Context, work, command string, f fleet, base style, variant trial) (r result, times float64, err error) {
	baseSite, err := b.newStyledSite(ctx, runcue, f, base)
	if err != nil {
		return r, 0, err
	}
	variantSite, err := b.newStyledSite(ctx, runcue, f, variant.style)
	if err != nil {
		return r, 0, err
	}
	args := []string{command}
	if command == "plan" { // preflight costs the same on both sides, and would hide a difference
		args = append(args, "--skip-preflight")
	}
	var ratios []float64
	spent, err := median(b.runs, func() (cost, error) {
		before, err := baseSite.run(ctx, args...)
		if err != nil {
			return before, err
		}
		c, err := variantSite.runExpecting(ctx, variant.exitCode, args...)
		ratios = append(ratios, ratio(c.CPU, before.CPU))
		return c, err
	})
	if err != nil {
		return r, 0, err
	}
	r = result{work: fmt.Sprintf("`%s`, %s, %s", command, services(len(f)), work), costs: map[tool]cost{runcue: spent}}
	return r, medianOf(ratios), nil
}

func (b *bench) vetRenamed(ctx context.Context) (result, error) {
	renamed := trial{style: style{gateway: "gateway-v2"}, exitCode: 1}
	r, times, err := b.pair(ctx, "three in five refer to a renamed one", "vet", newFleet(b.services), style{gateway: "gateway"}, renamed)
	r.atMost(times, 3, "%.2f times the CPU time of the valid fleet")
	return r, err
}

const timesWithoutSchema = "%.2f times the CPU time without the schema"

func (b *bench) vetSchema(ctx context.Context) (result, error) {
	r, times, err := b.pair(ctx, "each names the schema", "vet", newFleet(b.services), style{}, trial{style: style{schema: schemaNamed}})
	r.atMost(times, 1.5, timesWithoutSchema)
	return r, err
}

func (b *bench) vetSchemaExtended(ctx context.Context) (result, error) {
	extended := trial{style: style{schema: schemaExtended}}
	r, times, err := b.pair(ctx, "a definition extends the schema", "vet", newFleet(b.services), style{}, extended)
	r.atMost(times, 1.5, timesWithoutSchema)
	return r, err
}

// manyProjects measures a command on 20 projects whose numbers are not declared.
func manyProjects(command string) func(*bench, context.Context) (result, error) {
	return func(b *bench, ctx context.Context) (result, error) {
		f := newFleet(b.services)
		if command == "export" { // export rejects a URL reference if the project number is not declared
			for i := range f {
				f[i].calls = nil
			}
		}
		r, times, err := b.pair(ctx, "20 projects without numbers", command, f, style{projects: 1}, trial{style: style{projects: 20}})
		r.atMost(times, 2, "%.2f times the CPU time of one project")
		return r, err
	}
}

func (b *bench) vetDefinitions(ctx context.Context) (result, error) {
	return b.vetBesideCue(ctx, "`vet`, "+services(b.services)+", definitions and defaults", style{definitions: true})
}
