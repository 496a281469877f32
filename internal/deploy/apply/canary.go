package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/google/transport"
)

// A Checker makes one check of a service's canary, at the URL. The audience is the service's own URL.
type Checker func(ctx context.Context, id addr.ID, url, audience string) error

// ErrNotChecked is wrapped by a Checker that could not make its request. That says nothing about the revision.
var ErrNotChecked = errors.New("the check could not be made")

// The ways in which a canary ends short of its aim, besides an error of runcue's own.
type (
	// A breachError is the canary's own failure. All traffic goes back for good.
	breachError string
	// A heldError is the lack of a verdict. The traffic stays.
	heldError string
	// A lostError ends a task whose canary has failed, or that of a peer, and is known to have no traffic.
	lostError string
)

func (e breachError) Error() string { return string(e) }
func (e lostError) Error() string   { return string(e) }
func (e heldError) Error() string   { return string(e) }

// A canaryRun takes a task's canary to its aim. It holds no slot, and keeps task.settled up to date.
type canaryRun struct {
	*task
	step *plan.Step
	// revision and stable are short names.
	revision, stable string
}

// shift is the phase in which the canary of a step, whose own write has rolled out, gets its traffic.
func (t *task) shift(ctx context.Context, step *plan.Step) error {
	t.phase = shifting
	if !step.CanaryStands(t.settled) {
		return superseded(t.settled)
	}
	if err := t.grant(ctx, step, step.GrantEarly); err != nil {
		return err
	}
	recorded := record.CanaryOf(t.settled)
	c := canaryRun{task: t, step: step, revision: recorded.Revision, stable: recorded.Stable}
	err := c.approachAim(ctx)
	if breach, failed := errors.AsType[breachError](err); failed {
		t.cohort.stop(t, err) // they need not wait until this one is back
		err = c.goBack(ctx, plan.Failure(string(breach)), "its canary has failed: "+string(breach))
		t.result.LogURL, t.result.Log = t.findLogs(ctx)
		return err
	}
	if peer, failed := errors.AsType[peerError](err); failed {
		return c.goBack(ctx, plan.Move{State: record.Running, Back: true}, peer.Error())
	}
	if _, held := errors.AsType[heldError](err); held || err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w%s", err, c.whatIsLeft(ctx))
}

// whatIsLeft is for the end of an error's message. It is empty if someone else has taken the service over.
func (c canaryRun) whatIsLeft(ctx context.Context) string {
	if c.writer.state == atRest && (!plan.Promotable(c.settled) || c.look(ctx) != nil) {
		return ""
	}
	return "; " + c.whereTrafficStands()
}

// approachAim goes on until the aim is reached, or something stands in the way.
func (c canaryRun) approachAim(ctx context.Context) error {
	aim := c.step.Canary
	if err := c.start(ctx); err != nil {
		return err
	}
	switch aim.Aim {
	case plan.ToHold, plan.BehindHold: // anyone's next deploy would take a tag on the latest revision
		return c.writeTraffic(ctx, c.step.HoldCanary(c.settled, c.runner.Version))
	case plan.ToPercent:
		return c.move(ctx, plan.Move{Percent: aim.Percent, State: record.Held})
	}
	for _, percent := range aim.Steps {
		if err := c.takeStep(ctx, percent); err != nil {
			return err
		}
	}
	if err := c.cohort.await(ctx, c.task, 100); err != nil {
		return err
	}
	return c.move(ctx, plan.Move{Percent: 100})
}

// start makes sure that the revision runs, that the tag is on it, and that it passes its check.
func (c canaryRun) start(ctx context.Context) error {
	aim := c.step.Canary
	failed := func() bool { return readiness.Of(c.settled) == readiness.RevisionFailed }
	// A tag on the latest revision may stay on the old one.
	tagged := traffic.Serving(c.settled).Tags[aim.Tag] == c.revision
	if !failed() && !tagged {
		if err := c.writeTraffic(ctx, c.step.NameCanary(c.settled, c.runner.Version)); err != nil && !failed() {
			return err
		}
	}
	if failed() || readiness.Of(c.settled).Failed() && c.step.NewRevision {
		return breachError(readiness.Reason(c.settled))
	}
	if aim.CheckPath == "" {
		return nil
	}
	return c.checkTag(ctx)
}

func (c canaryRun) takeStep(ctx context.Context, percent int32) error {
	if err := c.cohort.await(ctx, c.task, percent); err != nil {
		return err
	}
	since := record.StepStart(c.settled)
	if recorded := record.CanaryOf(c.settled); recorded.State != record.Running || recorded.Percent(c.settled) != percent {
		if err := c.move(ctx, plan.Move{Percent: percent, State: record.Running}); err != nil {
			return err
		}
		since = time.Now()
	}
	return c.hold(ctx, percent, since)
}

// move makes the move. If the revision cannot take the traffic, the canary has failed.
func (c canaryRun) move(ctx context.Context, m plan.Move) error {
	c.runner.Observer.Doing(c.approved, fmt.Sprintf("moving to %d%%", m.Percent))
	err := c.writeTraffic(ctx, c.step.MoveCanary(c.settled, m, c.runner.Version))
	if _, failed := errors.AsType[rolloutError](err); failed && m.Percent < 100 {
		return breachError(err.Error())
	}
	if err == nil && m.Percent == 100 && traffic.Serving(c.settled).Split[c.revision] == 0 && traffic.ServesLatest(c.settled) {
		return fmt.Errorf("it was promoted, but the latest ready revision is %s, not %s", traffic.LatestReady(c.settled), c.revision)
	}
	return err
}

// goBack gives all traffic to the stable revision, and returns the error to end the task with.
func (c canaryRun) goBack(ctx context.Context, m plan.Move, why string) error {
	c.runner.Observer.Doing(c.approved, "going back")
	if err := c.writeTraffic(ctx, c.step.MoveCanary(c.settled, m, c.runner.Version)); err != nil {
		return fmt.Errorf("%s, and its traffic may not have gone back: %s%s", why, err.Error(), c.whatIsLeft(ctx))
	}
	return lostError(why + "; all traffic is on " + strings.Join(traffic.Wanted(c.settled).Split.Revisions(), " and "))
}

// writeTraffic sends a step's write as often as it takes, and waits for its rollout.
func (c canaryRun) writeTraffic(ctx context.Context, step *plan.Step) error {
	w := c.newWriter()
	for {
		written, settled, err := w.write(ctx, step, transport.Turn{}, hooks{})
		if retry, again := errors.AsType[*retryError](err); again {
			err = transport.Sleep(ctx, retry.after)
			if err == nil {
				continue
			}
		}
		if err != nil {
			c.writer.state = w.state
			return err
		}
		c.settled = settled
		if !written.Achieved(settled) {
			return rolloutError(readiness.Reason(settled))
		}
		return nil
	}
}

// whereTrafficStands is for a canary that stops halfway. It also says how to go on or back.
func (t *task) whereTrafficStands() string {
	seen := t.settled
	if !kind.Exists(seen) {
		seen = t.approved.Live
	}
	var shares []string
	for _, target := range traffic.Serving(seen).Split.Targets() {
		shares = append(shares, fmt.Sprintf("%d%% on %s", target.GetPercent(), target.GetRevision()))
	}
	verb := "stands at"
	if t.phase == shifting && t.writer.state != atRest {
		verb = "is moving on from"
	}
	return fmt.Sprintf(`traffic %s %s; %q goes on, and "runcue rollback %s" goes back`,
		verb, strings.Join(shares, " and "), commandToGoOn(t.approved, seen), t.approved.Key)
}

// commandToGoOn returns the command that takes the step's canary on, and no further than the user has asked.
func commandToGoOn(step *plan.Step, seen kind.Root) string {
	switch c := record.CanaryOf(seen); {
	case step.Aim() == plan.ToHold:
		return "runcue apply --no-traffic"
	case step.Aim() == plan.ToPercent:
		return fmt.Sprintf("runcue promote %s --percent %d", step.Key, step.Canary.Percent)
	case step.Aim().Holds() || c != nil && c.State == record.Held:
		return "runcue promote " + step.Key
	}
	return "runcue apply"
}
