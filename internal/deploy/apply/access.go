package apply

import (
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
)

// The record is on the service and the grants are in its policy, and no call
// writes both. A member that is granted but not recorded would stay for good. So
// whoever changes one of the two looks at the other afterwards: of two applies
// that race, at least one then sees such a member, and removes it.

// grant gives the members access. In the same edit, it takes access from those that they replace.
func (t *task) grant(ctx context.Context, step *plan.Step, members []string) error {
	members = without(members, t.granted)
	replaced := without(step.Revocations(plan.WithGrants), t.revoked)
	if len(members)+len(replaced) == 0 {
		return nil
	}
	live, err := t.client.Get(ctx, step.ID)
	if err != nil {
		return fmt.Errorf("cannot check the service before its grants: %w", err)
	}
	if err := step.CheckGrants(live); err != nil {
		return err
	}

	var added []string
	err = t.client.EditPolicy(ctx, step.ID, func(policy *iampb.Policy) bool {
		missing := access.AddInvokers(policy, members)
		added = append(added, missing...)
		removed := access.RemoveInvokers(policy, replaced)
		return len(missing) > 0 || removed
	})
	if err != nil {
		return err
	}
	t.revoked = append(t.revoked, replaced...)

	undone, err := t.removeUnrecorded(ctx, step.Managed(added))
	if err != nil {
		return err
	}
	if len(undone) > 0 {
		return fmt.Errorf("another apply dropped %s while it was being granted, so the grant was undone; plan again", undone[0])
	}
	t.granted = append(t.granted, members...)
	return nil
}

// remove takes access from the members, if they have it.
func (t *task) remove(ctx context.Context, members []string) error {
	if len(members) == 0 {
		return nil
	}
	err := t.client.EditPolicy(ctx, t.approved.ID, func(policy *iampb.Policy) bool { return access.RemoveInvokers(policy, members) })
	if err == nil {
		t.revoked = append(t.revoked, members...)
	}
	return err
}

// removeUnrecorded takes access from those of the members that the record now lacks, and returns them.
func (t *task) removeUnrecorded(ctx context.Context, members []string) ([]string, error) {
	if len(members) == 0 {
		return nil, nil
	}
	live, err := t.client.Get(ctx, t.approved.ID)
	if err != nil {
		return nil, fmt.Errorf("cannot check the service after the change of its policy: %w", err)
	}
	unrecorded := record.Of(live).Lacks(members)
	return unrecorded, t.remove(ctx, unrecorded)
}

// accessWarnings says what became of the revocations of a step that has not gone as planned.
func (t *task) accessWarnings() []string {
	var warnings []string
	for _, member := range t.approved.LoseAccess() {
		switch why := t.held[member]; {
		case why != "":
			warnings = append(warnings, fmt.Sprintf("%s keeps its access while %s", member, why))
		case t.result.OK():
		case slices.Contains(t.revoked, member):
			warnings = append(warnings, member+" has lost its access, as planned")
		default:
			warnings = append(warnings, member+" may still have access, until an apply succeeds")
		}
	}
	return warnings
}

func without(members, others []string) []string {
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool { return slices.Contains(others, member) })
}
