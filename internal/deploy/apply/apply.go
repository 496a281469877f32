// Package apply carries out a plan. It takes the approved steps and a client, and returns a result for
// each step. It never decides what to write: after each new read, it has the step plan itself again.
//
// Run makes a task of each step, and package dispatch starts a task as soon as its dependencies are ready.
// The task takes its step through the phases in phases.go. Packages writer, canaries, grants and attach make the calls.
package apply

import (
	"context"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/metrics"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
)

// Options say how to carry out a plan.
type Options struct {
	Parallelism int           // rollouts in flight
	Timeout     time.Duration // for each rollout
	Version     string        // runcue's own, for clientVersion
	// Metrics and Check are used only by canaries.
	Metrics *metrics.Reader
	Check   canaries.Checker
	// Callers reads the live resources again, and returns an index of their callers. It is called before a revocation or a deletion.
	Callers func(context.Context) (*callers.Index, error)
	// Observer, if it is set, is told what happens, from any goroutine.
	Observer Observer
}

// A runner holds what all the tasks of one apply share.
type runner struct {
	Options
	client    *cloudrun.Client
	iamDelay  time.Duration
	waves     []*plan.Wave
	tasks     map[addr.ID]*task
	rollbacks rollbackWatch
	// throttled holds when the observer was last told about each location's quota.
	throttled map[addr.Location]time.Time
}

// Run carries out the plan, and returns the results in the order of its steps. When ctx ends, it starts
// nothing new, and returns once the running attempts have stopped. Rollouts that have started go on in Cloud Run.
func Run(ctx context.Context, client *cloudrun.Client, p *plan.Plan, o Options) []Result {
	if o.Observer == nil {
		o.Observer = unobserved{}
	}
	r := &runner{
		Options: o, client: client, iamDelay: p.IAMDelay, waves: p.Waves, tasks: map[addr.ID]*task{}, throttled: map[addr.Location]time.Time{},
	}
	r.rollbacks.client = client
	deploys, deletions := r.newTasks(p)

	r.applyUrgentFirst(ctx, deploys)
	r.restoreGrants(ctx, deploys)

	// Then come the deploys. Each is followed by its revocations, unless those wait for callers.
	r.dispatch(ctx, deploys, slices.Concat(r.nodes(p.Deploys), revocationsAfter(deploys)))
	if p.IsForward {
		r.failWithdrawn(ctx, deploys)
	}
	// Next come the revocations that have waited, since all callers have now rolled out.
	r.revokeAfterCallers(ctx, deploys)
	// Last come the deletions, and the revocations of the grants that only the deleted callers needed.
	if len(deletions) > 0 && r.approveDeletions(ctx, p, deploys, deletions) {
		r.dispatch(ctx, deletions, r.nodes(p.Deletions))
		r.revokeAfterCallers(ctx, deploys)
	}

	var results []Result
	for _, step := range p.Steps {
		results = append(results, r.tasks[step.ID].finalResult())
	}
	return results
}

func (r *runner) newTasks(p *plan.Plan) (deploys, deletions []*task) {
	for _, step := range p.Steps {
		t := r.newTask(step)
		r.tasks[step.ID] = t
		if step.Action == plan.Delete {
			deletions = append(deletions, t)
		} else {
			deploys = append(deploys, t)
		}
	}
	for _, steps := range p.RolloutGroups {
		var keys []string
		for _, step := range steps {
			keys = append(keys, step.Key)
		}
		group := canaries.NewGroup(keys...)
		for _, step := range steps {
			r.tasks[step.ID].group = group
		}
	}
	if p.IsForward {
		r.watchDependencies(p.Deploys)
	}
	return deploys, deletions
}

// nodes converts the plan's nodes to the dispatcher's nodes.
func (r *runner) nodes(planned []*plan.Node) []*dispatch.Node {
	nodes := make([]*dispatch.Node, len(planned))
	nodeOf := map[*plan.Node]*dispatch.Node{}
	for i, p := range planned {
		switch {
		case p.Step != nil:
			nodes[i] = r.tasks[p.Step.ID].node
		case p.GateAfter != nil:
			nodes[i] = &dispatch.Node{Work: &gate{runner: r, wave: p.GateAfter}}
		default:
			nodes[i] = &dispatch.Node{}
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

// dispatch runs the nodes, which do the tasks' work. It then ends the tasks that an interruption has left unfinished.
func (r *runner) dispatch(ctx context.Context, tasks []*task, nodes []*dispatch.Node) {
	dispatch.Run(ctx, nodes, r.Parallelism)
	for _, t := range tasks {
		switch {
		case t.phase != ended:
			t.abandon(context.Cause(ctx))
		case t.revocationIsDue():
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
