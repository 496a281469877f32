package apply

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/parallel"
)

// An apply must not continue a release that someone is rolling back. So a step's dependencies are read again before
// the step starts. When all steps have ended, each service that got a new revision is also read again.

const (
	// mostIndirect limits how many dependencies a step watches besides its direct ones, so that reads stay in proportion to the work.
	mostIndirect = 10
	// watchTimeout limits the time spent reading a step's dependencies. A dependency that cannot be read must not block a hotfix.
	watchTimeout = 5 * time.Second
	// slowRead is how long a task keeps its slot while it reads its dependencies.
	slowRead = 500 * time.Millisecond
)

// A rollbackWatch finds the resources that have been rolled back since their tasks ended. It is safe for concurrent use.
type rollbackWatch struct {
	client    *cloudrun.Client
	reads     singleflight.Group // by full name
	withdrawn sync.Map           // from *task to withdrawal
}

// A withdrawal says how a resource has stopped running the release, and holds the read that showed it.
type withdrawal struct {
	how  string
	live kind.Root
}

// checkDependencies skips the task if one of its dependencies has been rolled back. It reports whether that ends the attempt.
// The task keeps its slot during the reads, so that its write follows them at once. If they are slow, it lets others go first.
func (t *task) checkDependencies(ctx context.Context) (dispatch.State, bool) {
	if len(t.watched) == 0 {
		return dispatch.Running, false
	}
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		t.runner.rollbacks.read(ctx, t.watched)
	}()
	isSlow := false
	select {
	case <-finished:
	case <-time.After(slowRead):
		isSlow = true
		t.giveUpTurn()
		<-finished
	}
	if i := slices.IndexFunc(t.watched, t.runner.rollbacks.isWithdrawn); i >= 0 {
		t.turn.Return()
		t.skip(t.watched[i].approved.Key + " was rolled back")
		return dispatch.Failed, true
	}
	return dispatch.Resuming, isSlow
}

// read reads the resources of the tasks, which must have ended.
func (w *rollbackWatch) read(ctx context.Context, tasks []*task) {
	_ = parallel.Each(ctx, tasks, func(ctx context.Context, t *task) error {
		_, _, _ = w.reads.Do(t.approved.ID.FullName(), func() (any, error) {
			live, err := w.client.Get(ctx, t.approved.ID)
			if err == nil {
				w.note(t, live)
			}
			return live, err
		})
		return nil // one failed read must not cancel the others
	})
}

// note remembers the task if a later read shows that its resource has been rolled back.
func (w *rollbackWatch) note(t *task, live kind.Root) {
	if live.GetGeneration() > t.settled.GetGeneration() && release.RolledBackSince(t.settled, live) {
		w.withdrawn.Store(t, withdrawal{"was rolled back", live})
	}
}

func (w *rollbackWatch) isWithdrawn(t *task) bool {
	_, found := w.withdrawn.Load(t)
	return found
}

// canBeRolledBack is false for a job. It is also false for a resource that this apply creates, which has no earlier revision.
func (t *task) canBeRolledBack() bool {
	return t.approved.ID.Kind.HasRevisions() && t.approved.Action != plan.Create
}

// watchDependencies gives each task that has work to do its direct dependencies, and the nearest indirect ones.
func (r *runner) watchDependencies(nodes []*plan.Node) {
	for _, n := range nodes {
		if n.Step == nil || n.Step.IsIdle() {
			continue
		}
		t := r.tasks[n.Step.ID]
		for _, step := range n.Dependencies(mostIndirect) {
			if dependency := r.tasks[step.ID]; dependency.canBeRolledBack() {
				t.watched = append(t.watched, dependency)
			}
		}
	}
}

// failWithdrawn fails each task whose resource was rolled back, or lost the release in another way, while the apply was running.
func (r *runner) failWithdrawn(ctx context.Context, tasks []*task) {
	busy := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.approved.IsIdle() })
	var ids []addr.ID
	for _, t := range busy {
		hasNewTraffic := t.result.Outcome == Done && (t.approved.NewRevision || t.approved.Rollout.Moves())
		if t.canBeRolledBack() && hasNewTraffic && len(busy) > 1 { // a single task has just read its resource itself
			ids = append(ids, t.approved.ID)
		}
	}
	current, _ := r.client.GetMany(ctx, ids) // a resource that cannot be read keeps its result
	for id, live := range current {
		r.rollbacks.note(r.tasks[id], live)
	}
	for _, t := range tasks {
		if found, ok := r.rollbacks.withdrawn.Load(t); ok {
			w := found.(withdrawal)
			t.lastSeen = w.live
			t.fail(errors.New("it " + w.how + " while this apply was running"))
		}
	}
}
