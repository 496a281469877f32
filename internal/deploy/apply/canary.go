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
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/google/transport"
)

// A Checker makes one check of a service's canary, at the URL. The audience is the service's own URL.
type Checker func(ctx context.Context, id addr.ID, url, audience string) error

// ErrNotChecked is wrapped by a Checker that could not make its request. That says nothing about the revision.
var ErrNotChecked = errors.New("the check could not be made")

// The ways in which a canary ends early, besides an error of runcue's own.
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

// A canaryRun carries out the action of a task's rollout. It holds no slot, and keeps task.settled up to date.
type canaryRun struct {
	*task
	step *plan.Step
	// revision and stable are short names.
	revision, stable string
}

// shift is the phase in which the canary of a step, whose own write has rolled out, gets its traffic.
func (t *task) shift(ctx context.Context, step *plan.Step) error {
	t.phase = shifting
	if !step.CandidateStands(t.settled) {
		return superseded(t.settled)
	}
	if err := t.grant(ctx, step, step.GrantEarly); err != nil {
		return err
	}
	state := record.Of(t.settled).Rollout
	c := canaryRun{task: t, step: step, revision: state.Deployed().Revision, stable: state.Stable}
	err := c.proceed(ctx)
	if breach, failed := errors.AsType[breachError](err); failed {
		t.cohort.stop(t, err) // they need not wait until this one is back
		err = c.abort(ctx, string(breach))
		t.result.LogURL, t.result.Log = t.findLogs(ctx)
		return err
	}
	if peer, failed := errors.AsType[peerError](err); failed {
		return c.goBack(ctx, rollout.Withdraw{}, peer.Error())
	}
	if _, held := errors.AsType[heldError](err); held || err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w%s", err, c.whatIsLeft(ctx))
}

// whatIsLeft is for the end of an error's message. It is empty if someone else has taken the service over.
func (c canaryRun) whatIsLeft(ctx context.Context) string {
	if c.writer.state == atRest && (record.Of(c.settled).Rollout.Candidate == nil || c.look(ctx) != nil) {
		return ""
	}
	return "; " + c.whereTrafficStands()
}

// proceed goes on until the step's action is complete, or something stands in the way.
func (c canaryRun) proceed(ctx context.Context) error {
	r := c.step.Rollout
	if err := c.start(ctx); err != nil {
		return err
	}
	switch {
	case r.Action.Pauses(): // anyone's next deploy would take a tag on the latest revision
		return c.writeTraffic(ctx, c.step.VerifyEvent())
	case !r.Promotes():
		return c.move(ctx, r.Percent)
	}
	for _, percent := range r.Steps {
		if err := c.takeStep(ctx, percent); err != nil {
			return err
		}
	}
	if err := c.cohort.await(ctx, c.task, 100); err != nil {
		return err
	}
	return c.promote(ctx)
}

// start makes sure that the revision runs, that the tag is on it, and that it passes its check.
func (c canaryRun) start(ctx context.Context) error {
	r := c.step.Rollout
	failed := func() bool { return readiness.Of(c.settled) == readiness.RevisionFailed }
	// A tag on the latest revision may stay on the old one.
	needsTag := r.IsCanary() && traffic.Serving(c.settled).Tags[r.Tag] != c.revision
	if !failed() && needsTag {
		if err := c.writeTraffic(ctx, rollout.Verify{Tag: r.Tag}); err != nil && !failed() {
			return err
		}
	}
	if failed() || readiness.Of(c.settled).Failed() && c.step.NewRevision {
		return breachError(readiness.Reason(c.settled))
	}
	if r.CheckPath == "" {
		return nil
	}
	return c.checkTag(ctx)
}

func (c canaryRun) takeStep(ctx context.Context, percent int32) error {
	if err := c.cohort.await(ctx, c.task, percent); err != nil {
		return err
	}
	since := readiness.TrafficSince(c.settled)
	if state := record.Of(c.settled).Rollout; state.IsPaused() || state.Percent(rollout.LiveOf(c.settled)) != percent {
		if err := c.move(ctx, percent); err != nil {
			return err
		}
		since = time.Now()
	}
	return c.hold(ctx, percent, since)
}

// move gives the revision a share below 100%. If it cannot take the traffic, the canary has failed.
func (c canaryRun) move(ctx context.Context, percent int32) error {
	c.runner.Observer.Doing(c.approved, fmt.Sprintf("moving to %d%%", percent))
	err := c.writeTraffic(ctx, c.step.AdvanceEvent(percent))
	if _, failed := errors.AsType[rolloutError](err); failed {
		return breachError(err.Error())
	}
	return err
}

// promote gives the revision its final share. One that has not been started yet takes two writes.
func (c canaryRun) promote(ctx context.Context) error {
	c.runner.Observer.Doing(c.approved, "moving to 100%")
	for record.Of(c.settled).Rollout.Candidate != nil {
		err := c.writeTraffic(ctx, c.step.CompleteEvent())
		if _, failed := errors.AsType[rolloutError](err); failed && record.Of(c.settled).Rollout.Candidate != nil {
			return breachError(err.Error())
		} else if err != nil {
			return err
		}
	}
	if traffic.Serving(c.settled).Split[c.revision] == 0 && traffic.ServesLatest(c.settled) {
		return fmt.Errorf("it was promoted, but the latest ready revision is %s, not %s", traffic.LatestReady(c.settled), c.revision)
	}
	return nil
}

// abort takes the failed revision back, and returns the error to end the task with.
func (c canaryRun) abort(ctx context.Context, reason string) error {
	// The revision shows which build a tag stood for. That is worth a moment, but must not keep the traffic from going back.
	const patience = 2 * time.Second
	brief, cancel := context.WithTimeout(transport.Urgent(ctx), patience)
	defer cancel()
	revision, _ := c.runner.client.Revision(brief, c.approved.ID, c.revision)
	why := reason
	if c.step.Rollout.IsCanary() {
		why = "its canary has failed: " + reason
	}
	return c.goBack(ctx, c.step.FailEvent(c.settled, revision, reason, time.Now().UTC().Truncate(time.Second)), why)
}

// goBack gives all traffic to the stable revision, ahead of all other writes. It returns the error to end the task with.
func (c canaryRun) goBack(ctx context.Context, e rollout.Event, why string) error {
	c.runner.Observer.Doing(c.approved, "going back")
	if err := c.writeTraffic(transport.Urgent(ctx), e); err != nil {
		return fmt.Errorf("%s, and its traffic may not have gone back: %s%s", why, err.Error(), c.whatIsLeft(ctx))
	}
	return lostError(why + "; all traffic is on " + strings.Join(traffic.Wanted(c.settled).Split.Revisions(), " and "))
}

// writeTraffic writes the outcome of the event, and waits for its rollout.
func (c canaryRun) writeTraffic(ctx context.Context, e rollout.Event) error {
	w := c.newWriter()
	written, settled, err := w.writeUntilDone(ctx, c.step.UpdateTraffic(c.settled, e, c.runner.Version))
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
	switch r := step.Rollout; {
	case r.Action == rollout.StartPaused:
		return "runcue apply --no-traffic"
	case r.Action == rollout.SetPercent:
		return fmt.Sprintf("runcue promote %s --percent %d", step.Key, r.Percent)
	case r.Action.Pauses() || record.Of(seen).Rollout.IsPaused():
		return "runcue promote " + step.Key
	}
	return "runcue apply"
}
