package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// A write that opens a gate, such as ingress, is safe only while the members that
// lost their access before it stay out. Someone may grant one of them again at any
// moment, so a task looks at the policy just before such a write, as soon as it is
// stored, and when its rollout has ended, however that went.

var errGrantedAgain = errors.New("not opened, since someone keeps granting access to a member that must first lose it")

func (t *task) revokedEarly() []string {
	return slices.Concat(t.approved.Revocations(plan.BeforeWrite), t.approved.Revocations(plan.WithGrants))
}

// shutOutBy returns the members that must have no access when the step's write is made. The step may be nil.
func (t *task) shutOutBy(step *plan.Step) []string {
	members := t.revokedEarly()
	if len(members) == 0 || step == nil || !opensGate(step) {
		return nil
	}
	return members
}

// opensGate reports whether the write of a step, which must have one, widens a gate.
func opensGate(step *plan.Step) bool {
	fields := step.ID.Kind.Descriptor().Fields()
	isWritten := func(gate fieldpath.Path) bool {
		return step.Write.Mask == nil || slices.Contains(step.Write.Mask, string(fields.ByJSONName(gate[0]).Name()))
	}
	return slices.ContainsFunc(access.OpenedGates(step.Live, step.Write.Object), isWritten)
}

// checkShutOut returns errGrantedAgain if the step's write must not be sent yet. It only
// reads, because an edit could wait for the very permit that is held for that write.
func (t *task) checkShutOut(ctx context.Context, step *plan.Step) error {
	members := t.shutOutBy(step)
	if len(members) == 0 {
		return nil
	}
	policy, err := t.runner.client.Policy(ctx, step.ID)
	if err != nil {
		return err
	}
	if len(access.Without(members, access.Invokers(policy))) < len(members) {
		return errGrantedAgain
	}
	return nil
}

// shutOutAgain takes access from the members again after an attempt at a write, if that has opened
// a gate or was held back by checkShutOut. It takes the attempt's error, and returns the one that now counts.
func (t *task) shutOutAgain(ctx context.Context, attemptErr error, freeSlot func()) error {
	if errors.Is(attemptErr, errGrantedAgain) {
		freeSlot()
		if err := t.revokeAgain(ctx, t.revokedEarly()); err != nil {
			return unfinishedRevocation(err)
		}
		return t.writer.conflict(attemptErr)
	}
	members := t.shutOutBy(t.writer.sent)
	if len(members) == 0 {
		return attemptErr
	}
	freeSlot()
	if err := t.revokeAgain(ctx, members); err != nil && attemptErr == nil {
		// It is not wrapped, or an interruption would be reported as one before the write.
		return fmt.Errorf("it is opened, but %s may have access again: %s", strings.Join(members, ", "), err.Error())
	}
	return attemptErr
}

// revokeAgain is revoke for members that count as having access until it succeeds.
func (t *task) revokeAgain(ctx context.Context, members []string) error {
	t.members.revoked = access.Without(t.members.revoked, members)
	return t.revoke(ctx, members)
}
