package grants

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A write that widens an access setting, such as ingress, is safe only if the members that were revoked before it still have
// no access. Someone may grant one of them access again at any moment. So apply checks the policy three times: just before
// the write, as soon as the write is stored, and after its rollout, whether or not the rollout succeeded.

// ErrGrantedAgain means that someone has granted access again to a member that must be revoked before the widening.
var ErrGrantedAgain = errors.New("not widened, since someone keeps granting access to a member that must first lose it")

// A TooEarlyError means that a revocation may not have reached Cloud Run yet.
type TooEarlyError struct{ Until time.Time }

func (TooEarlyError) Error() string { return "a revocation may not have taken effect yet" }

// Widens reports whether the step, which may be nil, has a write that widens an access setting of an existing service.
func Widens(step *plan.Step) bool {
	if step == nil || step.Spec.Write == nil || step.Action == plan.Delete || !kind.Exists(step.Live) {
		return false
	}
	write, fields := step.Spec.Write, step.ID.Kind.Descriptor().Fields()
	return slices.ContainsFunc(iam.Widened(step.Live, write.Object), func(setting fieldpath.Path) bool {
		return write.Mask == nil || slices.Contains(write.Mask, string(fields.ByJSONName(setting[0]).Name()))
	})
}

// CheckWidening returns an error if it is not yet safe to send a write that widens access to the service.
// It never edits the policy, because that could block on the write quota that the caller has already reserved.
func (e *Editor) CheckWidening(ctx context.Context, approved access.Plan, live kind.Root) error {
	if approved.MayRevokeUnrecorded && e.revokedAt.IsZero() {
		e.revokedAt = time.Now()
	}
	if until := e.lastRevocation(live).Add(e.delay); e.delay > 0 && time.Now().Before(until) {
		return TooEarlyError{until}
	}
	revoked := approved.RevokedBeforeWidening()
	if len(revoked)+len(approved.Forbidden) == 0 {
		return nil
	}
	policy, err := e.client.Policy(ctx, e.id)
	if err != nil {
		return err
	}
	if len(iam.Intersect(revoked, iam.Grants(policy))) > 0 {
		return ErrGrantedAgain
	}
	if public := iam.Intersect(iam.PublicMembers(policy), approved.Forbidden); len(public) > 0 {
		return fmt.Errorf("not widened, since someone has granted access to %s, which would make it public; plan again", public[0])
	}
	return nil
}

// lastRevocation returns the time of the last revocation, by this apply or by an earlier one.
func (e *Editor) lastRevocation(live kind.Root) time.Time {
	recorded := record.Of(live).RevokedAt
	if !recorded.Equal(e.recordedRevocation) {
		e.recordedRevocation, e.recordedRevocationSeen = recorded, time.Now()
	}
	if recorded.After(e.recordedRevocationSeen) { // it comes from another machine's clock, which may be ahead
		recorded = e.recordedRevocationSeen
	}
	if e.revokedAt.After(recorded) {
		return e.revokedAt
	}
	return recorded
}
