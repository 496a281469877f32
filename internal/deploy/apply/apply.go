// Package apply carries out a plan. It takes the approved steps and a client, and
// gives a result for each step. It never decides what to write: after each new
// read it asks the plan.
//
// Run makes a task of each step, and package dispatch starts a task the moment
// that all it depends on is ready. The task takes its step through the phases in
// task.go, and has a writer send each write.
package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/meter"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/cloudscheduler"
	"github.com/runcue/runcue/internal/google/transport"
)

// Options say how to carry out a plan.
type Options struct {
	Parallelism int                    // rollouts in flight
	Timeout     time.Duration          // for each rollout
	Version     string                 // runcue's own, for clientVersion
	Scheduler   *cloudscheduler.Client // it is used only by steps that have schedules
	Meter       *meter.Meter           // it is used only by canaries that are judged
	Check       Checker
	// Usage reads afresh who holds whose URL, before a revocation or a deletion.
	Usage func(context.Context) (*plan.Usage, error)
	// Observer, if set, is told what happens, from any goroutine.
	Observer Observer
}

// A runner holds what all the work of one apply shares.
type runner struct {
	Options
	client    *cloudrun.Client
	tasks     map[*plan.Step]*task
	rollbacks rollbackWatch
	// throttled holds when the observer was last told of each location's quota.
	throttled map[addr.Location]time.Time
}

// Run carries out the plan, and returns the results in the order of its steps.
// When ctx ends it starts nothing new and returns once its attempts have stopped, leaving rollouts to the server.
func Run(ctx context.Context, client *cloudrun.Client, p *plan.Plan, o Options) []Result {
	if o.Observer == nil {
		o.Observer = unobserved{}
	}
	r := &runner{Options: o, client: client, tasks: map[*plan.Step]*task{}, throttled: map[addr.Location]time.Time{}}
	r.rollbacks.client = client
	var deploys, deletions []*task
	for _, step := range p.Steps {
		t := r.newTask(step)
		r.tasks[step] = t
		if step.Action == plan.Delete {
			deletions = append(deletions, t)
		} else {
			deploys = append(deploys, t)
		}
	}

	for _, steps := range p.Cohorts {
		var members []*task
		for _, step := range steps {
			members = append(members, r.tasks[step])
		}
		formCohort(members...)
	}

	if p.GoesForward {
		r.watchDependencies(p.Deploys)
	}

	// First the deploys, each followed by its revocation unless that waits for callers.
	r.run(ctx, deploys, slices.Concat(r.nodes(p.Deploys), revocationsAfter(deploys)))
	if p.GoesForward {
		r.failRolledBack(ctx, deploys)
	}
	// Next the revocations that have waited, since all callers have now rolled out.
	r.revokeAfterCallers(ctx, deploys)
	// Last the deletions. A caller that is deleted needs its grant no more.
	if len(deletions) > 0 {
		r.prune(ctx, p, deploys, deletions)
	}

	var results []Result
	for _, step := range p.Steps {
		results = append(results, r.tasks[step].finalResult())
	}
	return results
}

// nodes gives the dispatcher's nodes for the plan's.
func (r *runner) nodes(planned []*plan.Node) []*dispatch.Node {
	nodes := make([]*dispatch.Node, len(planned))
	nodeOf := map[*plan.Node]*dispatch.Node{}
	for i, p := range planned {
		if p.Step == nil {
			nodes[i] = &dispatch.Node{}
		} else {
			nodes[i] = r.tasks[p.Step].node
		}
		nodeOf[p] = nodes[i]
	}
	for i, p := range planned {
		for _, earlier := range p.After {
			nodes[i].After = append(nodes[i].After, nodeOf[earlier])
		}
	}
	return nodes
}

// run runs the nodes, which do the tasks' work, and then ends what an interruption has left undone.
func (r *runner) run(ctx context.Context, tasks []*task, nodes []*dispatch.Node) {
	dispatch.Run(ctx, nodes, r.Parallelism)
	for _, t := range tasks {
		switch {
		case t.phase != ended:
			t.abandon(context.Cause(ctx))
		case t.revocationDue():
			t.fail(unfinishedRevocation(context.Cause(ctx)))
		}
	}
}

// reserve takes a turn from the client's quota, or says how long to wait for one.
func (r *runner) reserve(q dispatch.Quota) (transport.Turn, time.Duration) {
	turn, wait := r.client.TryTurn(q.Location, q.Write)
	if wait >= time.Second && time.Since(r.throttled[q.Location]) >= time.Minute {
		r.throttled[q.Location] = time.Now()
		r.Observer.Throttled(q.Location)
	}
	return turn, wait
}

// prune runs the deletions if all else has succeeded, but for those whose resource has come into use since the plan.
func (r *runner) prune(ctx context.Context, p *plan.Plan, deploys, deletions []*task) {
	usage, err := r.usageBeforePrune(ctx, deploys)
	if err != nil {
		for _, t := range deletions {
			t.skip("not deleted: " + err.Error())
		}
		return
	}
	for _, l := range usage.Unseen {
		if !slices.Contains(p.Unseen, l) {
			first := &deletions[0].result
			first.Warnings = append(first.Warnings, l.Describe()+" could not be listed, so a caller there is not seen")
		}
	}
	var steps []*plan.Step
	for _, t := range deletions {
		steps = append(steps, t.approved)
	}
	spared := usage.Spare(steps)
	for _, t := range deletions {
		if why := spared[t.approved.ID]; why != "" {
			t.refusal = errors.New("not deleted: " + why)
		}
	}
	r.run(ctx, deletions, r.nodes(p.Deletions))
	r.revokeAfterCallers(ctx, deploys)
}

// usageBeforePrune reads who holds whose URL, or says why nothing may be deleted.
func (r *runner) usageBeforePrune(ctx context.Context, deploys []*task) (*plan.Usage, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	for _, t := range deploys {
		if !t.result.OK() {
			return nil, errors.New(t.approved.Key + " did not succeed")
		}
	}
	return r.Usage(ctx)
}
