package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/grants"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/writer"
	"github.com/runcue/runcue/internal/google/transport"
)

// This file holds the phases that change access, or wait for such a change.

// revoke makes the revocations that have the given timing.
func (t *task) revoke(ctx context.Context, when access.Timing) error {
	t.giveUpTurn()
	if err := t.grants.Revoke(ctx, t.approved.Access.Revocations(when)); err != nil {
		return unfinishedRevocation(err)
	}
	return nil
}

// grantFirst records and grants the members of the callers on the service's own cycle, before the service itself is written.
// If that fails, the members are granted during the service's rollout as usual, and the callers do not wait for the grants.
func (t *task) grantFirst(ctx context.Context) {
	t.giveUpTurn()
	defer t.grants.AnnounceGrants()
	first := t.approved.Access.GrantFirst
	step := t.approved.EditRecord(t.runner.Version, func(r record.Record) record.Record {
		r.Grants = r.With(first)
		return r
	})
	_, _, err := t.writer.UntilDone(ctx, step)
	if err == nil {
		err = t.grants.GrantRecorded(ctx, first.Members())
	}
	if err != nil && ctx.Err() == nil {
		t.warnf("the callers on its cycle could not be granted access in advance, so their first calls may be refused: %v", err)
	}
}

// awaitGrants waits until the resource's new access to other services has taken effect.
func (t *task) awaitGrants(ctx context.Context) error {
	t.giveUpTurn()
	var latest time.Time
	for _, id := range t.approved.Access.AwaitGrantsOn {
		effective, err := t.runner.tasks[id].grants.AwaitGrants(ctx)
		if err != nil {
			return err
		}
		if effective.After(latest) {
			latest = effective
		}
	}
	t.mustCheck = true // someone may roll a dependency back during the wait
	return t.awaitIAM(ctx, latest)
}

// awaitIAM sleeps until the given time, so that a change to an IAM policy can reach Cloud Run. The task must not hold a slot.
func (t *task) awaitIAM(ctx context.Context, until time.Time) error {
	left := time.Until(until)
	if left <= 0 {
		return nil
	}
	t.doing(fmt.Sprintf("waiting %v for IAM", max(left.Round(time.Second), time.Second)))
	return transport.Sleep(ctx, left)
}

// whileRollingOut makes the access changes that need not wait for the rollout. A change that fails here is retried after the rollout.
func (t *task) whileRollingOut(ctx context.Context, step *plan.Step) {
	if grants.Widens(t.writer.Sent()) {
		_ = t.grants.Revoke(ctx, t.approved.Access.RevokedBeforeWidening())
	}
	if t.phase == writing && t.grants.Grant(ctx, step, step.Access.GrantEarly) == nil && step.Action == plan.Create {
		t.grants.AnnounceGrants()
	}
}

// afterWidening runs after each attempt at a write. It handles a write that widened access, and a write that
// was not sent because widening was not yet safe. It returns attemptErr, or the error that replaces it.
func (t *task) afterWidening(ctx context.Context, attemptErr error) error {
	members := t.approved.Access.RevokedBeforeWidening()
	tooEarly, isTooEarly := errors.AsType[grants.TooEarlyError](attemptErr)
	switch {
	case isTooEarly:
		t.freeSlot()
		return cmp.Or(t.awaitIAM(ctx, tooEarly.Until), writer.ErrNextTurn)
	case errors.Is(attemptErr, grants.ErrGrantedAgain):
		t.freeSlot()
		if err := t.grants.Revoke(ctx, members); err != nil {
			return unfinishedRevocation(err)
		}
		return t.writer.Conflict(attemptErr)
	case len(members) == 0 || !grants.Widens(t.writer.Sent()):
		return attemptErr
	}
	t.freeSlot()
	if err := t.grants.Revoke(ctx, members); err != nil && attemptErr == nil {
		// The error is not wrapped, or an interruption would be reported as one before the write.
		return fmt.Errorf("its access is widened, but %s may have access again: %s", strings.Join(members, ", "), err.Error())
	}
	return attemptErr
}
