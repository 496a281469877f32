package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/prune"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// approveDeletions reports whether the deletions may start. They start only if every deploy has succeeded.
// If a resource has gained a caller since the plan, approveDeletions marks its deletion to fail.
func (r *runner) approveDeletions(ctx context.Context, p *plan.Plan, deploys, deletions []*task) bool {
	index, err := r.callersBeforeDeletions(ctx, deploys)
	if err != nil {
		for _, t := range deletions {
			t.skip("not deleted: " + err.Error())
		}
		return false
	}
	for _, l := range index.Unlisted {
		if !slices.Contains(p.Unlisted, l) {
			deletions[0].warnf("%s could not be listed, so a caller there is not seen", l.Describe())
		}
	}
	resources := map[addr.ID]kind.Root{}
	var ids []addr.ID
	for _, t := range deletions {
		resources[t.approved.ID], ids = t.approved.Live, append(ids, t.approved.ID)
	}
	for id, why := range prune.InUse(index, snapshot.Of(resources), ids) {
		r.tasks[id].refusal = errors.New("not deleted: " + why)
	}
	return true
}

func (r *runner) callersBeforeDeletions(ctx context.Context, deploys []*task) (*callers.Index, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	for _, t := range deploys {
		if !t.result.OK() {
			return nil, errors.New(t.approved.Key + " did not succeed")
		}
	}
	return r.Callers(ctx)
}

// detach deletes the attachments of a resource that is to be deleted. It first checks that the resource's deletion can still go ahead.
func (t *task) detach(ctx context.Context) error {
	t.giveUpTurn()
	live, err := t.readResource(ctx)
	if err != nil {
		return err
	}
	step, err := t.approved.Replan(live)
	if err != nil {
		return err
	}
	if err := t.checkNotRunning(ctx, step); err != nil {
		return err
	}
	return attach.Apply(ctx, t.approved.Attachments.Removals)
}

// checkNotRunning keeps a job from being deleted in the middle of an execution.
func (t *task) checkNotRunning(ctx context.Context, step *plan.Step) error {
	if step.ID.Kind != kind.Job || !kind.Exists(step.Live) {
		return nil
	}
	if running := t.runningExecutions(ctx, step.Live); len(running) > 0 {
		return fmt.Errorf("not deleted: execution %s is running", running[0])
	}
	return nil
}
