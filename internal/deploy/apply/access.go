package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A memberState holds how far a task has got with each IAM member.
type memberState struct {
	granted, revoked []string
	// due holds those for a revocation node to finish with.
	due []string
	// putOff holds the revocations that wait until callers have rolled out or gone.
	putOff []plan.Revocation
	// held says, for each of those that a caller still needs, who that is.
	held map[string]string
}

func (m *memberState) anyChange() bool { return len(m.granted)+len(m.due)+len(m.putOff) > 0 }

// queueRevocations makes the step's revocations due. If one must wait for callers all do, so that the record is written once.
func (m *memberState) queueRevocations(step *plan.Step) {
	if len(step.Revocations(plan.AfterCallers)) > 0 {
		m.putOff = step.Revoke
		return
	}
	for _, r := range step.Revoke {
		m.due = append(m.due, r.Member)
	}
}

// releaseUnused makes due what was put off, but for a derived grant that a caller of the live service still needs.
func (m *memberState) releaseUnused(live kind.Root, usage func() (*plan.Usage, error)) error {
	putOff := m.putOff
	m.putOff, m.held = nil, map[string]string{}
	for _, r := range putOff {
		if r.Derived && r.When == plan.AfterCallers {
			u, err := usage()
			if err != nil {
				return err
			}
			if why := u.Needs(r.Member, live); why != "" {
				m.held[r.Member] = why
				m.putOff = append(m.putOff, r)
				continue
			}
		}
		m.due = append(m.due, r.Member)
	}
	return nil
}

// The record is on the service and the grants are in its policy, and no call
// writes both. A member that is granted but not recorded would stay for good. So
// whoever changes one of the two looks at the other afterwards: of two applies
// that race, at least one then sees such a member, and removes it.

// grant gives the members access. In the same edit, it takes access from those that they replace.
func (t *task) grant(ctx context.Context, step *plan.Step, members []string) error {
	members = access.Without(members, t.members.granted)
	replaced := access.Without(step.Revocations(plan.WithGrants), t.members.revoked)
	if len(members)+len(replaced) == 0 {
		return nil
	}
	live, err := t.runner.client.Get(ctx, step.ID)
	if err != nil {
		return fmt.Errorf("cannot check the %s before its grants: %w", step.ID.Kind.Noun, err)
	}
	if err := step.CheckGrants(live); err != nil {
		return err
	}

	var added []string
	err = t.runner.client.EditPolicy(ctx, step.ID, func(policy *iampb.Policy) bool {
		missing := access.AddInvokers(policy, members)
		added = append(added, missing...)
		removed := access.RemoveInvokers(policy, replaced)
		return len(missing) > 0 || removed
	})
	if err != nil {
		return err
	}
	t.members.revoked = append(t.members.revoked, replaced...)

	undone, err := t.revokeUnrecorded(ctx, step.Managed(added))
	if err != nil {
		return err
	}
	if len(undone) > 0 {
		return fmt.Errorf("another apply dropped %s while it was being granted, so the grant was undone; plan again", undone[0])
	}
	t.members.granted = append(t.members.granted, members...)
	return nil
}

// revoke takes access from the members, if they have it.
func (t *task) revoke(ctx context.Context, members []string) error {
	if len(members) == 0 {
		return nil
	}
	err := t.runner.client.EditPolicy(ctx, t.approved.ID, func(policy *iampb.Policy) bool {
		return access.RemoveInvokers(policy, members)
	})
	if err == nil {
		t.members.revoked = append(t.members.revoked, members...)
	}
	return err
}

// revokeUnrecorded takes access from those of the members that the record now lacks, and returns them.
func (t *task) revokeUnrecorded(ctx context.Context, members []string) ([]string, error) {
	if len(members) == 0 {
		return nil, nil
	}
	live, err := t.runner.client.Get(ctx, t.approved.ID)
	if err != nil {
		return nil, fmt.Errorf("cannot check the %s after the change of its policy: %w", t.approved.ID.Kind.Noun, err)
	}
	unrecorded := record.Of(live).Lacks(members)
	return unrecorded, t.revoke(ctx, unrecorded)
}

// accessWarnings says what became of the revocations of a step that has not gone as planned.
func (t *task) accessWarnings() []string {
	var warnings []string
	for _, member := range t.approved.LoseAccess() {
		switch why := t.members.held[member]; {
		case why != "":
			warnings = append(warnings, fmt.Sprintf("%s keeps its access while %s", member, why))
		case t.result.OK():
		case slices.Contains(t.members.revoked, member):
			warnings = append(warnings, member+" has lost its access, as planned")
		default:
			warnings = append(warnings, member+" may still have access, until an apply succeeds")
		}
	}
	return warnings
}

// restoreGrants lets the target of a rollback call what it needs. The traffic must
// go back whatever becomes of that, so a failure is only a warning, and the wait is short.
func (t *task) restoreGrants(ctx context.Context, freeSlot func()) error {
	const patience = 5 * time.Second
	t.giveUpTurn(freeSlot)
	brief, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %v", patience))
	defer cancel()
	failures := make([]error, len(t.approved.Restores))
	var grants sync.WaitGroup
	for i, step := range t.approved.Restores {
		grants.Go(func() { failures[i] = t.restoreGrant(brief, step) })
	}
	grants.Wait()
	for i, step := range t.approved.Restores {
		if failures[i] != nil {
			t.result.Warnings = append(t.result.Warnings, fmt.Sprintf("%s may be unable to call %s: %v", step.Grant[0], step.Key, failures[i]))
		}
	}
	return t.advance()
}

// restoreGrant records the member and then grants it access. It does not wait for the rollout of the record.
func (t *task) restoreGrant(ctx context.Context, step *plan.Step) error {
	w := t.newWriter()
	w.skipsRollout = true
	if _, _, err := w.writeUntilDone(ctx, step); err != nil {
		return err
	}
	return t.runner.client.EditPolicy(ctx, step.ID, func(policy *iampb.Policy) bool { return len(access.AddInvokers(policy, step.Grant)) > 0 })
}
