// Package grants carries out the changes to a resource's IAM policy that package access has planned.
//
// The record and the IAM policy cannot be written atomically, and runcue would never revoke a grant that the record omits.
// So after writing either one, apply reads the other. If two applies race, at least one sees the unrecorded grant and revokes it.
package grants

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A Client reads a resource, and reads and edits its policy.
type Client interface {
	Get(context.Context, addr.ID) (kind.Root, error)
	Policy(context.Context, addr.ID) (*iampb.Policy, error)
	EditPolicy(ctx context.Context, id addr.ID, edit func(*iampb.Policy) bool) error
}

// An Editor remembers how far the changes to one policy have got. Only AwaitGrants may be called from other goroutines.
type Editor struct {
	client Client
	id     addr.ID
	// delay is how long a change may take to reach Cloud Run.
	delay time.Duration

	granted, revoked []string
	revokedAt        time.Time
	// recordedRevocation is the record's RevokedAt, and recordedRevocationSeen is when that value was first read.
	recordedRevocation, recordedRevocationSeen time.Time
	grantedAt                                  atomic.Pointer[time.Time]
	// announced is closed once callers need not wait for any further grant.
	announced chan struct{}
	announce  func()

	// due holds the members to remove from the policy and the record next. postponed holds those that wait for callers.
	due       []string
	postponed []access.Revocation
	// stillNeeded says, for each postponed member that a caller still uses, who that is.
	stillNeeded map[string]string
}

// NewEditor returns an editor for the resource's policy.
func NewEditor(client Client, id addr.ID, delay time.Duration) *Editor {
	announced := make(chan struct{})
	return &Editor{client: client, id: id, delay: delay, announced: announced, announce: sync.OnceFunc(func() { close(announced) })}
}

// HasWork reports whether the editor has granted anything, or has revocations to finish.
func (e *Editor) HasWork() bool { return len(e.granted)+len(e.due)+len(e.postponed) > 0 }

// HasRevoked reports whether any member has lost its access.
func (e *Editor) HasRevoked() bool { return len(e.revoked) > 0 }

// Grant gives the members access. The same edit removes the public members that they replace.
func (e *Editor) Grant(ctx context.Context, step *plan.Step, members []string) error {
	members = iam.Without(members, e.granted)
	replaced := iam.Without(step.Access.Revocations(access.WithGrants), e.revoked)
	if len(members)+len(replaced) == 0 {
		return nil
	}
	live, err := e.client.Get(ctx, e.id)
	if err != nil {
		return fmt.Errorf("cannot check the %s before its grants: %w", e.id.Kind.Noun, err)
	}
	if err := checkStillWanted(step, live); err != nil {
		return err
	}
	return e.add(ctx, members, replaced, step.Access.Managed)
}

// GrantRecorded gives access to members that have just been added to the record.
func (e *Editor) GrantRecorded(ctx context.Context, members []string) error {
	return e.add(ctx, members, nil, slices.Clone)
}

// checkStillWanted fails if another write has superseded the step's own, so that its grants must not be made.
func checkStillWanted(step *plan.Step, live kind.Root) error {
	switch widened := iam.Widened(step.Spec.After, live); {
	case !kind.Exists(live):
		return plan.Changed(live, plan.ErrDeleted.Error())
	case len(record.Of(live).Unrecorded(step.Access.Managed(step.Access.Grant))) > 0:
		return plan.Changed(live, "its invokers")
	case len(widened) > 0 && traffic.Serves(live): // until it serves, its ingress does not read back
		return plan.Changed(live, widened[0].String())
	}
	return nil
}

// add grants access to members and revokes replaced, in one edit of the policy.
// The managed function filters a list of members down to those that the record must list.
func (e *Editor) add(ctx context.Context, members, replaced []string, managed func([]string) []string) error {
	var added []string
	err := e.client.EditPolicy(ctx, e.id, func(policy *iampb.Policy) bool {
		missing := iam.Add(policy, members)
		added = append(added, missing...)
		return iam.Remove(policy, replaced) || len(missing) > 0
	})
	if err != nil {
		return err
	}
	e.noteRevoked(replaced, false)
	undone, err := e.RevokeUnrecorded(ctx, managed(added))
	if err != nil {
		return err
	}
	if len(undone) > 0 {
		return fmt.Errorf("another apply dropped %s while it was being granted, so the grant was undone; plan again", undone[0])
	}
	e.granted = append(e.granted, members...)
	e.grantedAt.Store(new(time.Now()))
	return nil
}

// Revoke takes access from the members, if they have it.
func (e *Editor) Revoke(ctx context.Context, members []string) error {
	if len(members) == 0 {
		return nil
	}
	hadAccess := false
	err := e.client.EditPolicy(ctx, e.id, func(policy *iampb.Policy) bool {
		removed := iam.Remove(policy, members)
		hadAccess = hadAccess || removed
		return removed
	})
	if err != nil {
		e.revoked = iam.Without(e.revoked, members) // someone may have granted them access again
		return err
	}
	e.noteRevoked(members, hadAccess)
	return nil
}

// noteRevoked records the revocations, and restarts the IAM delay. The delay also restarts for a member that had already lost
// its access when this apply first checked, because an apply that was killed may have revoked the member a moment ago.
func (e *Editor) noteRevoked(members []string, hadAccess bool) {
	first := iam.Without(members, e.revoked)
	if e.revoked = append(e.revoked, first...); hadAccess || len(first) > 0 {
		e.revokedAt = time.Now()
	}
}

// RevokeUnrecorded takes access from those of the members that the record now lacks, and returns them.
func (e *Editor) RevokeUnrecorded(ctx context.Context, members []string) ([]string, error) {
	if len(members) == 0 {
		return nil, nil
	}
	live, err := e.client.Get(ctx, e.id)
	if err != nil {
		return nil, fmt.Errorf("cannot check the %s after the change of its policy: %w", e.id.Kind.Noun, err)
	}
	unrecorded := record.Of(live).Unrecorded(members)
	return unrecorded, e.Revoke(ctx, unrecorded)
}

// AnnounceGrants unblocks AwaitGrants. It signals that the grants that callers need have been made, or never will be.
func (e *Editor) AnnounceGrants() { e.announce() }

// AwaitGrants waits for AnnounceGrants, and then returns GrantsEffectiveAt.
func (e *Editor) AwaitGrants(ctx context.Context) (time.Time, error) {
	select {
	case <-e.announced:
		return e.GrantsEffectiveAt(), nil
	case <-ctx.Done():
		return time.Time{}, context.Cause(ctx)
	}
}

// GrantsEffectiveAt returns when the grants made so far can be relied on. It returns the zero time if there are none.
func (e *Editor) GrantsEffectiveAt() time.Time {
	if at := e.grantedAt.Load(); at != nil {
		return at.Add(e.delay)
	}
	return time.Time{}
}
