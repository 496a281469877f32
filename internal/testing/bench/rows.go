//go:build unix

package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/runcue/runcue/internal/emulator"
)

// A row is one benchmark in the results table.
type row struct {
	name    string
	measure func(*bench, context.Context) (result, error)
}

func rows() []row {
	return []row{
		{"vet", (*bench).vetFleet},
		{"vet-large", (*bench).vetLarge},
		{"vet-one", (*bench).vetOne},
		{"definitions", (*bench).vetDefinitions},
		{"renamed", (*bench).vetRenamed},
		{"schema", (*bench).vetSchema},
		{"schema-extended", (*bench).vetSchemaExtended},
		{"projects-vet", manyProjects("vet")},
		{"projects-export", manyProjects("export")},
		{"projects-plan", manyProjects("plan")},
		{"plan", (*bench).planUnchanged},
		{"plan-mixed", (*bench).planMixed},
		{"plan-pinned", (*bench).planPinned},
		{"preflight", (*bench).planPreflight},
		{"apply-small", func(b *bench, ctx context.Context) (result, error) { return b.applyFirst(ctx, b.services/10) }},
		{"apply", func(b *bench, ctx context.Context) (result, error) { return b.applyFirst(ctx, b.services) }},
		{"uneven", (*bench).applyUneven},
		{"change", (*bench).applyChange},
		{"canaries", (*bench).applyCanaries},
		{"waves", (*bench).applyWaves},
		{"provider", (*bench).checkProvider},
	}
}

// compare measures the same work with each of the tools that can run here.
func (b *bench) compare(work string, tools []tool, measure func(tool) (cost, error)) (result, error) {
	r := result{work: work, costs: map[tool]cost{}}
	for _, t := range tools {
		if t == tofu && b.tofu == "" {
			continue
		}
		c, err := measure(t)
		if err != nil {
			return r, err
		}
		r.costs[t] = c
	}
	return r, nil
}

func (b *bench) vet(ctx context.Context, n int, tools ...tool) (result, error) {
	return b.compare("`vet`, "+services(n), tools, func(t tool) (cost, error) {
		s, err := b.newSite(ctx, t, newFleet(n))
		if err != nil {
			return cost{}, err
		}
		return s.repeat(ctx, vetStep())
	})
}

func (b *bench) vetFleet(ctx context.Context) (result, error) {
	r, err := b.vetBesideCue(ctx, "`vet`, "+services(b.services), style{})
	if err != nil {
		return r, err
	}
	validated, err := b.vet(ctx, b.services, tofu)
	maps.Copy(r.costs, validated.costs)
	return r, err
}

// vetBesideCue compares "runcue vet" with "cue vet" on a fleet of the standard size. It alternates the two, because
// the machine's speed drifts.
func (b *bench) vetBesideCue(ctx context.Context, work string, st style) (result, error) {
	ours, err := b.newStyledSite(ctx, runcue, newFleet(b.services), st)
	if err != nil {
		return result{}, err
	}
	theirs, err := b.newStyledSite(ctx, cue, newFleet(b.services), st)
	if err != nil {
		return result{}, err
	}
	var ourRuns, theirRuns []cost
	var ratios []float64
	for range b.runs {
		ourRun, err := ours.run(ctx, vetStep()[runcue]...)
		if err != nil {
			return result{}, err
		}
		theirRun, err := theirs.run(ctx, vetStep()[cue]...)
		if err != nil {
			return result{}, err
		}
		ourRuns = append(ourRuns, ourRun)
		theirRuns = append(theirRuns, theirRun)
		ratios = append(ratios, ratio(ourRun.CPU, theirRun.CPU))
	}
	r := result{work: work, costs: map[tool]cost{runcue: medianCost(ourRuns), cue: medianCost(theirRuns)}}
	r.atMost(medianOf(ratios), 0.35, "%.2f of cue's CPU time")
	r.atMost(float64(r.costs[runcue].PeakMiB), 200, "%.0f MiB")
	return r, nil
}

// vetLarge compares vet on a fleet ten times the standard size with the standard fleet. It alternates the two, because
// the machine's speed drifts.
func (b *bench) vetLarge(ctx context.Context) (result, error) {
	small, err := b.newSite(ctx, runcue, newFleet(b.services))
	if err != nil {
		return result{}, err
	}
	var ratios []float64
	r, err := b.compare("`vet`, "+services(10*b.services), []tool{runcue, cue}, func(t tool) (cost, error) {
		large, err := b.newSite(ctx, t, newFleet(10*b.services))
		switch {
		case err != nil:
			return cost{}, err
		case t != runcue:
			return large.repeat(ctx, vetStep())
		}
		return median(b.runs, func() (cost, error) {
			base, err := small.repeat(ctx, vetStep())
			if err != nil {
				return base, err
			}
			c, err := large.run(ctx, vetStep()[t]...)
			ratios = append(ratios, ratio(c.Wall, base.Wall))
			return c, err
		})
	})
	if err != nil {
		return r, err
	}
	r.atMost(medianOf(ratios), 13, "%.1f times the time of "+services(b.services))
	r.atMost(float64(r.costs[runcue].PeakMiB), 1536, "%.0f MiB")
	return r, err
}

func (b *bench) vetOne(ctx context.Context) (result, error) {
	r, err := b.vet(ctx, 1, runcue, cue)
	r.atMost(ratio(r.costs[runcue].Wall, time.Millisecond), 50, "%.0f ms")
	return r, err
}

func (b *bench) planUnchanged(ctx context.Context) (result, error) {
	r, err := b.compare("`plan`, "+services(b.services)+", no change", []tool{runcue, tofu}, func(t tool) (cost, error) {
		s, err := b.deployment(ctx, t, b.services)
		if err != nil {
			return cost{}, err
		}
		return s.repeat(ctx, planStep())
	})
	ours := r.costs[runcue]
	if theirs, ok := r.costs[tofu]; ok {
		r.atLeast(ratio(theirs.Wall, ours.Wall), 60, "%.1f times as fast as OpenTofu")
	}
	pages := (b.services + emulator.DefaultPageSize - 1) / emulator.DefaultPageSize
	r.atMost(float64(ours.calls["ListServices"]), float64(pages), "lists of services: %.0f")
	r.atMost(float64(ours.requests()-ours.lists()), 0, "calls other than lists: %.0f")
	return r, err
}

// lists counts the list calls of all kinds.
func (c cost) lists() int {
	return c.calls["ListServices"] + c.calls["ListJobs"] + c.calls["ListWorkerPools"]
}

// planMixed compares planning a mixed fleet with planning as many plain services. It alternates the two,
// because the machine's speed drifts.
func (b *bench) planMixed(ctx context.Context) (result, error) {
	plain, err := b.deployment(ctx, runcue, b.services)
	if err != nil {
		return result{}, err
	}
	mixed, err := b.newStyledSite(ctx, runcue, newFleet(b.services), style{mixed: true})
	if err != nil {
		return result{}, err
	}
	if _, err := mixed.run(ctx, applyStep()[runcue]...); err != nil {
		return result{}, err
	}
	var ratios []float64
	r, err := b.compare("`plan`, "+services(b.services)+", jobs and pools, no change", []tool{runcue}, func(t tool) (cost, error) {
		return median(b.runs, func() (cost, error) {
			base, err := plain.run(ctx, planStep()[t]...)
			if err != nil {
				return base, err
			}
			c, err := mixed.run(ctx, planStep()[t]...)
			ratios = append(ratios, ratio(c.Wall, base.Wall))
			return c, err
		})
	})
	if err == nil {
		r.atMost(medianOf(ratios), 1.2, "%.2f times the time of services alone")
		r.atMost(float64(r.costs[runcue].requests()-r.costs[runcue].lists()), 0, "calls other than lists: %.0f")
	}
	return r, err
}

// planPinned compares plans with and without pinImages. The fleet is not deployed, so each image needs the maximum
// number of requests. It alternates the two plans, because the machine's speed drifts.
func (b *bench) planPinned(ctx context.Context) (result, error) {
	images := max(b.services/10, 1)
	f := newFleet(b.services).sharingImages(images)
	plain, err := b.newSite(ctx, runcue, f)
	if err != nil {
		return result{}, err
	}
	pinned, err := b.newStyledSite(ctx, runcue, f, style{pinned: true})
	if err != nil {
		return result{}, err
	}
	var extras []time.Duration
	work := fmt.Sprintf("First `plan`, %s, %d pinned images", services(b.services), images)
	r, err := b.compare(work, []tool{runcue}, func(tool) (cost, error) {
		return median(b.runs, func() (cost, error) {
			base, err := plain.run(ctx, "plan", "--skip-preflight")
			if err != nil {
				return base, err
			}
			c, err := pinned.run(ctx, "plan", "--skip-preflight")
			extras = append(extras, c.Wall-base.Wall)
			return c, err
		})
	})
	if err == nil {
		r.atMost(medianOf(extras).Seconds(), 1, "%.2f s more than without `pinImages`")
	}
	return r, err
}

func (b *bench) applyFirst(ctx context.Context, n int) (result, error) {
	r, err := b.compare("First `apply`, "+services(n), []tool{runcue, tofu}, func(t tool) (cost, error) {
		s, err := b.deployment(ctx, t, n)
		if err != nil {
			return cost{}, err
		}
		return s.firstApply, nil
	})
	ours, limit := r.costs[runcue], newFleet(n).limit()
	r.atMost(ratio(ours.Wall, limit), 1.08, "%.2f times the limit of "+seconds(limit)+" s")
	r.atMost(float64(ours.requests())/float64(n), 3, "%.2f requests a service")
	return r, err
}

func (b *bench) applyUneven(ctx context.Context) (result, error) {
	f := newFleet(b.services / 10).uneven()
	r, err := b.compare("First `apply`, "+services(len(f))+", uneven rollouts", []tool{runcue}, func(t tool) (cost, error) {
		s, err := b.newSite(ctx, t, f)
		if err != nil {
			return cost{}, err
		}
		return s.apply(ctx)
	})
	r.atMost(ratio(r.costs[runcue].Wall, f.limit()), 1.15, "%.2f times the critical path of "+seconds(f.limit())+" s")
	return r, err
}

func (b *bench) applyChange(ctx context.Context) (result, error) {
	r, err := b.compare("`apply`, one change among "+services(b.services), []tool{runcue}, func(t tool) (cost, error) {
		s, err := b.deployment(ctx, t, b.services)
		if err != nil {
			return cost{}, err
		}
		return median(b.runs, func() (cost, error) {
			if err := s.describe(s.fleet.changed()); err != nil {
				return cost{}, err
			}
			return s.apply(ctx)
		})
	})
	r.atMost(ratio(r.costs[runcue].Wall, rollout), 1.4, "%.2f times its rollout")
	return r, err
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func services(n int) string {
	switch {
	case n == 1:
		return "one service"
	case n >= 1000:
		return fmt.Sprintf("%d,%03d services", n/1000, n%1000)
	}
	return fmt.Sprint(n, " services")
}
