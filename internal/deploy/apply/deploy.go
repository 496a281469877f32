package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/grants"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/writer"
)

// This file holds the phases that write the resource itself and its attachments.

// deploy makes the step's write. Once that has rolled out and has its traffic, it makes the step's grants.
func (t *task) deploy(ctx context.Context) error {
	step, err := t.write(ctx)
	if _, refused := errors.AsType[writer.NamedRevisionError](err); refused && t.next.WithoutMask() != nil {
		t.next = t.next.WithoutMask()
		return writer.ErrNextTurn
	}
	if err != nil {
		return err
	}
	if step.Action == plan.Delete {
		t.phase, t.deployed = granting, step
		_, err := attach.Reconcile(ctx, t.approved.Attachments.Removals, t.readResource)
		return err
	}
	t.noteNewWarnings(step)
	if err := t.retryUrgent(ctx); err != nil {
		return err
	}
	if step.Rollout.Moves() {
		if err := t.shift(ctx, step); err != nil {
			return err
		}
	}
	if err := t.verify(step); err != nil {
		return err
	}

	t.phase = granting
	if len(step.Access.Grant) > 0 {
		t.freeSlot()
	}
	if err := t.grants.Grant(ctx, step, step.Access.Grant); err != nil {
		return err
	}
	t.grants.Queue(step.Access)
	t.deployed = step
	return nil
}

// write makes one attempt at the next write and its rollout, and returns the step as it was last planned.
func (t *task) write(ctx context.Context) (*plan.Step, error) {
	step, settled, err := t.writer.Attempt(ctx, t.next, t.turn, writer.Hooks{BeforeSend: t.checkWrite, Accepted: t.whileRollingOut})
	if err = t.afterWidening(ctx, err); err != nil {
		return nil, err
	}
	t.settled = settled
	return step, nil
}

// checkWrite returns an error if the step's write must not be sent now.
func (t *task) checkWrite(ctx context.Context, step *plan.Step) error {
	switch {
	case step.Action == plan.Delete:
		return t.checkNotRunning(ctx, step)
	case grants.Widens(step):
		return t.grants.CheckWidening(ctx, t.approved.Access, step.Live)
	}
	return nil
}

// noteNewWarnings adds to the result the warnings that have come up since the plan.
func (t *task) noteNewWarnings(step *plan.Step) {
	if step.Spec.Write != nil { // without a write, the warnings of a later read are not about this apply
		wasShown := func(warning string) bool { return slices.Contains(t.approved.Warnings, warning) }
		t.result.Warnings = append(t.result.Warnings, slices.DeleteFunc(slices.Clone(step.Warnings), wasShown)...)
	}
	if err := t.writer.HistoryError(); err != nil {
		t.warnf(`this release could not be stored in its history, so "rollback --last" may not see it: %v`, err)
	}
}

// shift gives the step's revision its traffic. It holds no slot.
func (t *task) shift(ctx context.Context, step *plan.Step) error {
	t.freeSlot()
	t.phase = shifting
	if !step.Rollout.CandidateIsIntact(t.settled) {
		return writer.Superseded(t.settled)
	}
	if err := t.grants.Grant(ctx, step, step.Access.GrantEarly); err != nil {
		return err
	}
	r := t.runner
	c := canaries.Canary{
		Options: canaries.Options{Client: r.client, Metrics: r.Metrics, Check: r.Check, Timeout: r.Timeout, Version: r.Version},
		Step:    step, Group: t.group, Live: t.settled,
		Doing: t.doing, Holding: func(h canaries.Hold) { r.Observer.Holding(t.approved, h) },
	}
	err := c.Run(ctx)
	t.settled, t.result.Warnings = c.Live, append(t.result.Warnings, c.Warnings...)
	if c.InFlight {
		t.writer.ExpectRollout()
	}
	if c.HasFailed {
		t.findLogs(ctx)
	}
	return err
}

// attach writes the step's attachments, now that their owner serves.
func (t *task) attach(ctx context.Context) error {
	t.giveUpTurn()
	planned := t.deployed.Attachments
	if planned.AwaitsGrant {
		if err := t.awaitIAM(ctx, t.grants.GrantsEffectiveAt()); err != nil {
			return err
		}
	}
	return t.applyOperations(ctx, planned.Writes, planned.Removals)
}

// applyOperations applies the operations, and fails if another apply has dropped one of the writes from the record meanwhile.
func (t *task) applyOperations(ctx context.Context, writes, removals []attach.Operation) error {
	if err := attach.Apply(ctx, slices.Concat(writes, removals)); err != nil {
		return err
	}
	conflict, err := attach.Reconcile(ctx, writes, t.readResource)
	if conflict != "" {
		return errors.New(conflict + "; plan again")
	}
	return err
}

// finish makes the second write, which drops the removed attachments from the record.
// It then reconciles the attachments with the record, because another apply may have changed them in the meantime.
func (t *task) finish(ctx context.Context) error {
	step, err := t.write(ctx)
	if err != nil {
		return err
	}
	planned := t.deployed.Attachments
	if _, err := attach.Reconcile(ctx, slices.Concat(planned.Writes, planned.Removals), t.readResource); err != nil {
		return err
	}
	return t.verify(step)
}
