// Package access plans the grants and revocations of a resource's IAM roles. It does no I/O.
// A member here is a grant in the form of iam.Grant, so the same rules apply to every role.
//
// Its rule is that a service never allows a request that both its old and its new configuration refuse. So access is
// narrowed before anything else changes, and widened only after the new revision serves. docs/access.md gives the order.
package access

import (
	"slices"
	"strconv"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A Plan is the changes to one resource's IAM policy.
type Plan struct {
	// Grant holds the members that get access once the new revision serves.
	Grant []string
	// GrantEarly holds the members of Grant that need not wait for the new revision. They are the callers on the
	// service's own cycle, which start together with the service, and the members that the service already allows.
	GrantEarly []string
	// Unmanaged holds the members of Grant that are granted only once, and are never revoked.
	Unmanaged []string
	Revoke    []Revocation
	// Forbidden holds the public members that must not have access when the access settings are widened.
	Forbidden []string

	// MayRevokeUnrecorded is set under exclusiveInvokers. A killed apply may then have revoked a member without leaving a trace in the record.
	MayRevokeUnrecorded bool

	// Recorded lists the members once the step is done.
	Recorded record.Grants

	// The remaining fields are set only if there is an IAM delay.

	// GrantFirst holds the members that are granted before the resource is written, in the form in which the record stores them.
	GrantFirst record.Grants
	// AwaitGrantsOn holds the services whose new grants must take effect before this resource is written.
	AwaitGrantsOn []addr.ID
}

// A Revocation takes a member's access away.
type Revocation struct {
	Member string
	When   Timing
	// Derived is set for a grant of allowCallers, which stays as long as a caller needs it.
	Derived bool
	// AlreadyGone is set if the policy no longer had the member. Another apply may be about to grant it, so it is checked again.
	AlreadyGone bool
}

// A Timing says when a revocation is made.
type Timing int

const (
	// BeforeWrite is the normal case: access is narrowed before anything else changes.
	BeforeWrite Timing = iota
	// WithGrants is for a public member that is replaced by named members. A single edit of the policy
	// makes the revocation and the grants, so that the named members are never locked out.
	WithGrants
	// AfterAttachments is for the former account of an attachment, if the access settings
	// are also widened. It comes after the attachment has been switched, and before the widening.
	AfterAttachments
	// AfterCallers is for a member that a running resource or an attachment still calls as. It comes after all deploys.
	AfterCallers
)

// Revocations returns the members that lose their access at any of the times.
func (p Plan) Revocations(times ...Timing) []string {
	var members []string
	for _, r := range p.Revoke {
		if slices.Contains(times, r.When) {
			members = append(members, r.Member)
		}
	}
	return members
}

// RevokedBeforeWidening returns the members that must have lost their access before an access setting is widened.
func (p Plan) RevokedBeforeWidening() []string {
	return p.Revocations(BeforeWrite, WithGrants, AfterAttachments)
}

// LoseAccess returns the members that have access now, and will lose it.
func (p Plan) LoseAccess() []string {
	var members []string
	for _, r := range p.Revoke {
		if !r.AlreadyGone {
			members = append(members, r.Member)
		}
	}
	return members
}

// Managed returns those of the members that the record must list, which leaves out the unmanaged ones.
func (p Plan) Managed(members []string) []string { return iam.Without(members, p.Unmanaged) }

// GrantPath returns the path at which a plan shows a member.
func GrantPath(member string) string {
	path := fleet.GrantPath(member)
	text := path[0]
	for _, segment := range path[1:] {
		text += "." + strconv.Quote(segment)
	}
	return text
}

// NeedsPolicy reports whether every plan must read the resource's IAM policy, because the resource declares access or did so before.
func NeedsPolicy(r *fleet.Resource, live kind.Root, hasAttachments bool) bool {
	stored := record.Of(live)
	isManaged := func(member string) bool { return !r.GrantIsUnmanaged(member) }
	switch {
	case !kind.Exists(live):
		return false
	case len(stored.Ungranted) > 0, slices.ContainsFunc(slices.Concat(r.DeclaredGrants(), stored.Members()), isManaged):
		return true
	}
	declaresInvokers := r.AllowCallers || r.ExclusiveInvokers || hasAttachments || len(r.Invokers) > 0
	return declaresInvokers && !r.Unmanaged.Covers(fieldpath.Path{fleet.InvokersField})
}

// DependsOnCallers reports whether the resource's access depends on who calls it.
func DependsOnCallers(r *fleet.Resource, live kind.Root) bool {
	return r.AllowCallers || len(record.Of(live).Callers) > 0
}

// Account returns the service account that the resource runs as once it is applied.
// It returns "" if that is the project's default account, and the project number is not known.
func Account(r *fleet.Resource, live kind.Root) string {
	path := r.Kind.WorkloadPath("serviceAccount")
	account := kind.WorkloadOf(r.Written).GetServiceAccount()
	isUndeclared := account == "" && !r.Zeros.Covers(path) && !record.Of(live).Declares(path)
	if kind.Exists(live) && (isUndeclared || r.Unmanaged.Covers(path)) {
		account = kind.WorkloadOf(live).GetServiceAccount()
	}
	return snapshot.ScopeOf(r.Address, live).Account(account)
}

// ByMember groups the resources by the member that each runs as once it is applied.
func ByMember(f *fleet.Fleet, keys []string, live snapshot.Snapshot) map[string][]*fleet.Resource {
	members := map[string][]*fleet.Resource{}
	for _, key := range keys {
		r := f.Resource(key)
		if account := Account(r, live.Get(r.ID)); account != "" {
			member := iam.AccountMember(account)
			members[member] = append(members[member], r)
		}
	}
	return members
}
