// Package apply carries out a plan. It takes the approved steps and a client, and
// gives a result for each step.
//
// A service starts the moment that all it depends on is ready, and a failure
// skips only what depends on it. Deletions come last, with the revocations that
// wait for callers. The package never decides what to write: after each new read it asks the plan.
package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
)

// Options say how to carry out a plan.
type Options struct {
	Parallelism int           // rollouts in flight
	Timeout     time.Duration // for each rollout
	Version     string        // runcue's own, for clientVersion
	// Usage reads afresh who holds whose URL, before a revocation or a deletion.
	Usage func(context.Context) (*plan.Usage, error)
	// Observer, if set, is told what happens, from any goroutine.
	Observer Observer
}

// An Observer follows an apply.
type Observer interface {
	// Started is called when a step takes its turn, which a retry does again.
	Started(*plan.Step)
	// Deferred is called when a step that has started must wait again, with nothing rolling out.
	Deferred(*plan.Step)
	// Throttled is called now and then while a location's quota holds steps back.
	Throttled(addr.Location)
	// Finished is called when a step ends, and again if its revocation then fails.
	Finished(Result)
}

type unobserved struct{}

func (unobserved) Started(*plan.Step)      {}
func (unobserved) Deferred(*plan.Step)     {}
func (unobserved) Throttled(addr.Location) {}
func (unobserved) Finished(Result)         {}

type runner struct {
	Options
	client *cloudrun.Client
}

// Run carries out the plan, and returns the results in the order of its steps.
// When ctx ends it starts nothing new and returns at once, leaving rollouts to the server.
func Run(ctx context.Context, client *cloudrun.Client, p *plan.Plan, o Options) []Result {
	if o.Observer == nil {
		o.Observer = unobserved{}
	}
	r := &runner{o, client}
	var deploys, deletions []*task
	for _, step := range p.Steps {
		t := r.newTask(step)
		if step.Action == plan.Delete {
			deletions = append(deletions, t)
		} else {
			deploys = append(deploys, t)
		}
	}

	r.schedule(ctx, link(p.Deploys, deploys))
	r.revoke(ctx, deploys)
	if r.prune(ctx, deploys, deletions, p) {
		r.revoke(ctx, deploys) // a deleted caller needs its grant no more
	}

	var results []Result
	for _, t := range slices.Concat(deploys, deletions) {
		results = append(results, t.conclude())
	}
	return results
}

// prune runs the deletions if all else has succeeded, and reports whether it ran any.
func (r *runner) prune(ctx context.Context, deploys, deletions []*task, p *plan.Plan) bool {
	if len(deletions) == 0 {
		return false
	}
	var usage *plan.Usage
	err := context.Cause(ctx)
	if i := slices.IndexFunc(deploys, func(t *task) bool { return !t.result.OK() }); i >= 0 && err == nil {
		err = errors.New(deploys[i].approved.Key + " did not succeed")
	}
	if err == nil {
		usage, err = r.Usage(ctx)
	}
	if err != nil {
		for _, t := range deletions {
			t.skip("not deleted: " + err.Error())
			r.Observer.Finished(t.result)
		}
		return false
	}
	for _, l := range usage.Unseen {
		if !slices.Contains(p.Unseen, l) {
			first := &deletions[0].result
			first.Warnings = append(first.Warnings, l.Describe()+" could not be listed, so a caller there is not seen")
		}
	}
	spareUsed(deletions, usage)
	r.schedule(ctx, link(p.Deletions, deletions))
	return true
}

// spareUsed fails the deletion of each service that has come into use since the plan.
func spareUsed(deletions []*task, usage *plan.Usage) {
	var steps []*plan.Step
	for _, t := range deletions {
		steps = append(steps, t.approved)
	}
	spared := usage.Spare(steps)
	for _, t := range deletions {
		if why := spared[t.approved.ID]; why != "" {
			t.end(errors.New("not deleted: " + why))
		}
	}
}
