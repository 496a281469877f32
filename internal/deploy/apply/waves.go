package apply

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/release"
)

// gatePoll is how often a gate reads the earlier waves while it waits, so that a rollback ends the apply early.
const gatePoll = time.Minute

// A gate stands between a wave and the later ones. It implements dispatch.Work. It opens once the wave's wait has passed,
// provided that all waves up to that one still run the release.
type gate struct {
	runner *runner
	wave   *plan.Wave
	until  time.Time
	// reason says why the later waves do not start.
	reason string
}

// Open passes on a failure in the wave, or starts the wait.
func (g *gate) Open(failed dispatch.Work) dispatch.State {
	if failed != nil {
		return dispatch.Failed
	}
	g.until = cmp.Or(g.wave.WaitStart, time.Now()).Add(g.wave.Wait)
	if time.Until(g.until) > 0 {
		g.runner.Observer.WaitingAfter(g.wave, g.until)
	}
	return dispatch.Ready
}

// Blocked does nothing, since Open has already reported the wait.
func (g *gate) Blocked(dispatch.Reason) {}

// Quota names no quota, and Reserve takes none. Each read waits for its own permit.
func (g *gate) Quota() dispatch.Quota  { return dispatch.Quota{} }
func (g *gate) Reserve() time.Duration { return 0 }

// Attempt reads the earlier waves, and asks for another attempt until the wait has passed. It holds no slot.
func (g *gate) Attempt(ctx context.Context, freeSlot func()) (dispatch.State, time.Duration) {
	freeSlot()
	isLast := time.Until(g.until) <= 0
	err := g.check(ctx)
	switch {
	case ctx.Err() != nil:
		return dispatch.Interrupted, 0
	case g.reason != "":
	case !isLast:
		return dispatch.Ready, min(time.Until(g.until), gatePoll)
	case err != nil:
		g.reason = fmt.Sprintf("cannot tell whether wave %d still runs the release: %v", g.wave.Number, err)
	default:
		g.runner.Observer.WaitingAfter(g.wave, time.Time{})
		return dispatch.Succeeded, 0
	}
	g.runner.Observer.WaitingAfter(g.wave, time.Time{})
	return dispatch.Failed, 0
}

// check reads the released resources of the waves up to the gate's, and sets g.reason if one no longer runs the release.
func (g *gate) check(ctx context.Context) error {
	var steps []*plan.Step
	for _, w := range g.runner.waves {
		if w.Number <= g.wave.Number {
			steps = append(steps, w.Released...)
		}
	}
	current, err := g.runner.client.GetMany(ctx, idsOf(steps))
	for _, step := range steps {
		if live, wasRead := current[step.ID]; wasRead {
			g.compare(step, live)
		}
	}
	return err
}

func idsOf(steps []*plan.Step) []addr.ID {
	ids := make([]addr.ID, len(steps))
	for i, step := range steps {
		ids[i] = step.ID
	}
	return ids
}

// compare sets g.reason if the live resource no longer runs what the step, or an earlier command, has released.
func (g *gate) compare(step *plan.Step, live kind.Root) {
	released, t := step.Live, g.runner.tasks[step.ID]
	if t != nil && kind.Exists(t.settled) {
		released = t.settled
	}
	how := release.Withdrawal(released, live)
	if how == "" {
		return
	}
	g.reason = cmp.Or(g.reason, fmt.Sprintf("%s in wave %d %s", step.Key, step.Wave, how))
	if t != nil {
		g.runner.rollbacks.withdrawn.Store(t, withdrawal{how, live})
	}
}
