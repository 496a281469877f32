package apply

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/writer"
	"github.com/runcue/runcue/internal/google/transport"
)

// This file removes revoked members from the record. That happens after the task has ended, so that its dependants need not wait for it.

func unfinishedRevocation(err error) error {
	return fmt.Errorf("a revocation is not finished, and stays in the next plan: %w", err)
}

// revocationsAfter returns a revocation node for each task that is not idle, to run after that task.
// Whether the node has work to do is known only after the task's last read of its resource.
func revocationsAfter(tasks []*task) []*dispatch.Node {
	var nodes []*dispatch.Node
	for _, t := range tasks {
		if !t.approved.IsIdle() {
			nodes = append(nodes, newRevocation(t, t.node))
		}
	}
	return nodes
}

// revokeAfterCallers makes the postponed revocations of the tasks that have succeeded.
func (r *runner) revokeAfterCallers(ctx context.Context, tasks []*task) {
	index := sync.OnceValues(func() (*callers.Index, error) { return r.Callers(ctx) })
	var nodes []*dispatch.Node
	for _, t := range tasks {
		if !t.didAllPlanned() {
			continue
		}
		if err := t.grants.ReleasePostponed(t.settled, index); err != nil {
			t.fail(unfinishedRevocation(err))
		}
		if t.revocationIsDue() {
			nodes = append(nodes, newRevocation(t))
		}
	}
	r.dispatch(ctx, tasks, nodes)
}

// didAllPlanned reports whether the task did everything that was planned. That includes a service that is
// blocked or held, because it must still be possible to revoke access to such a service.
func (t *task) didAllPlanned() bool {
	return t.result.OK() || t.deployed != nil && t.whyNotServing() != nil
}

func (t *task) revocationIsDue() bool { return t.didAllPlanned() && len(t.grants.Due()) > 0 }

// A revocation makes sure that a task's due members have no access, and then takes them
// out of the record. It implements dispatch.Work. If it fails, so does the task.
type revocation struct {
	task *task
	// forget is the step that writes the record. It is nil until the members have lost their access.
	forget *plan.Step
	writer *writer.Writer
	turn   transport.Turn // for the current attempt
}

func newRevocation(t *task, after ...*dispatch.Node) *dispatch.Node {
	return &dispatch.Node{Work: &revocation{task: t, writer: writer.New(t.runner.client, t.approved.ID, t.runner.Timeout)}, After: after}
}

func (v *revocation) Open(dispatch.Work) dispatch.State {
	if v.task.revocationIsDue() {
		return dispatch.Ready
	}
	return dispatch.Succeeded
}

// Blocked does nothing, since the step has already been reported as finished.
func (v *revocation) Blocked(dispatch.Reason) {}

func (v *revocation) Quota() dispatch.Quota {
	return dispatch.Quota{Location: v.task.approved.ID.Location, Write: v.forget != nil}
}

func (v *revocation) Reserve() (wait time.Duration) {
	v.turn, wait = v.task.runner.reserve(v.Quota())
	return wait
}

func (v *revocation) Attempt(ctx context.Context, freeSlot func()) (dispatch.State, time.Duration) {
	edit := v.editRecord
	if v.forget == nil {
		edit = v.editPolicy
	}
	err := edit(ctx, freeSlot)
	if retry, ok := errors.AsType[*writer.RetryError](err); ok {
		return dispatch.Ready, retry.After
	}
	v.task.grants.ClearDue()
	if err != nil {
		v.task.fail(unfinishedRevocation(err))
		return dispatch.Failed, 0
	}
	return dispatch.Succeeded, 0
}

func (v *revocation) editPolicy(ctx context.Context, freeSlot func()) error {
	freeSlot()      // nothing rolls out
	v.turn.Return() // the policy's calls wait for their own permits
	t := v.task
	if err := t.grants.Revoke(ctx, t.grants.Due()); err != nil {
		return err
	}
	v.forget = t.approved.EditRecord(t.runner.Version, t.grants.WithoutDue)
	return writer.ErrNextTurn
}

func (v *revocation) editRecord(ctx context.Context, freeSlot func()) error {
	if _, _, err := v.writer.Attempt(ctx, v.forget, v.turn, writer.Hooks{}); err != nil {
		return err
	}
	freeSlot()
	_, err := v.task.grants.RevokeUnrecorded(ctx, v.task.grants.Due())
	return err
}
