package apply

import (
	"cmp"
	"context"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/writer"
)

// A phase is how far a task has got. A task leaves out the phases that its step does not need.
type phase int

const (
	detaching      phase = iota // the attachments of a resource that is to be deleted go first
	narrowing                   // members lose their access, before anything else changes
	grantingFirst               // callers on its own cycle get their access, so that they can start waiting for it
	awaitingGrants              // its own new access to other services takes effect
	awaitingRun                 // an execution that is already running comes to its end
	writing                     // the write is sent, and rolls out
	shifting                    // a canary is checked, and gets its traffic in steps
	granting                    // members get their access
	running                     // a write starts the job's execution, and that comes to its end
	recording                   // a write records its outcome
	attaching                   // attachments are created, changed and deleted
	narrowingAgain              // their former accounts lose their access
	finishing                   // a second write sends the changes that were deferred until now
	ended                       // the task has a result
)

// needs reports whether the step needs the phase.
func (t *task) needs(p phase) bool {
	step := t.approved
	switch p {
	case detaching:
		return step.Action == plan.Delete && len(step.Attachments.Removals) > 0
	case narrowing:
		return len(step.Access.Revocations(access.BeforeWrite)) > 0
	case grantingFirst:
		return len(step.Access.GrantFirst.Members()) > 0
	case awaitingGrants:
		return len(step.Access.AwaitGrantsOn) > 0
	case awaitingRun:
		return step.Run != nil && step.Run.WaitFor != ""
	case running, recording:
		return step.Run != nil
	case attaching:
		return step.Action != plan.Delete && len(t.deployed.Attachments.Writes)+len(t.deployed.Attachments.Removals) > 0
	case narrowingAgain:
		return len(step.Access.Revocations(access.AfterAttachments)) > 0
	case finishing:
		return t.deployed.Spec.NeedsSecondWrite
	}
	return true
}

// work makes one attempt at the current phase. It returns nil once the phase is done.
func (t *task) work(ctx context.Context) error {
	switch t.phase {
	case detaching:
		return t.detach(ctx)
	case narrowing:
		return t.revoke(ctx, access.BeforeWrite)
	case grantingFirst:
		t.grantFirst(ctx)
	case awaitingGrants:
		return t.awaitGrants(ctx)
	case awaitingRun:
		return t.awaitExecution(ctx, t.approved.Live, t.approved.Run.WaitFor)
	case writing: // deploy also covers the shifting and granting phases, so no attempt starts in them
		return t.deploy(ctx)
	case running:
		return t.run(ctx)
	case recording:
		return t.recordRun(ctx)
	case attaching:
		return t.attach(ctx)
	case narrowingAgain:
		return t.revoke(ctx, access.AfterAttachments)
	case finishing:
		return t.finish(ctx)
	}
	return nil
}

// firstPhaseFrom returns the first phase that the step needs, starting at p.
func (t *task) firstPhaseFrom(p phase) phase {
	for !t.needs(p) {
		p++
	}
	return p
}

// advance ends the current phase. If the step needs another phase, advance enters it, and returns ErrNextTurn to ask for an attempt.
func (t *task) advance() (err error) {
	next := t.firstPhaseFrom(t.phase + 1)
	var step *plan.Step
	switch next {
	case ended:
		return nil
	case running:
		step, err = t.approved.StartRun(t.settled, t.runner.Version)
	case finishing:
		step, err = t.deployed.SecondWrite(t.settled)
	}
	if err != nil {
		return err
	}
	t.next = cmp.Or(step, t.next)
	t.enter(next)
	return writer.ErrNextTurn
}

// enter starts a phase. A job keeps reconciling until its execution has started. So from the running
// phase on, the rollout timeout is at least the time limit of an execution.
func (t *task) enter(p phase) {
	timeout := t.runner.Timeout
	if t.approved.Run != nil && p >= running {
		timeout = max(timeout, readiness.TimeLimit(kind.AsJob(t.settled)))
	}
	t.phase, t.writer = p, writer.New(t.runner.client, t.approved.ID, timeout)
}
