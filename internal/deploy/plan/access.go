package plan

import (
	"maps"
	"slices"
	"strconv"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/record"
)

const invokersField = "invokers"

// invokerRole is the value of a member in a change.
// ManagesAccess reports whether planning the live resource takes its IAM policy:
// it declares access, or has declared it before.
func ManagesAccess(r *fleet.Resource, live kind.Root) bool {
	was := record.Of(live)
	switch {
	case !kind.Exists(live):
		return false
	case r.Unmanaged.Covers(fieldpath.Path{invokersField}):
		return len(was.Ungranted) > 0
	}
	return len(r.Invokers)+len(r.Schedules)+len(was.Members()) > 0 || r.AllowCallers
}

// planAccess adds the grants and revocations. A member enters the record before
// its grant, and leaves it only after its revocation, or a failure between the
// two writes would leave a service open for good.
func (d *draft) planAccess() {
	wanted := sortedSet(slices.Concat(d.Invokers, slices.Collect(maps.Keys(d.callers)), d.schedulers()))
	for _, member := range wanted {
		d.admit(member)
	}
	for _, member := range d.was.Members() {
		if !access.Has(wanted, member) && !d.memberUnmanaged(member) {
			d.dismiss(member, wanted)
		}
	}
	d.step.managedGrants = slices.DeleteFunc(slices.Clone(d.step.Grant), d.memberUnmanaged)
}

func (in *intent) memberUnmanaged(member string) bool {
	return in.Unmanaged.Covers(fieldpath.Path{invokersField, member})
}

// admit records a member that the configuration wants, and grants it access if it has none.
func (d *draft) admit(member string) {
	switch {
	case !d.memberUnmanaged(member) && d.mustWait(member):
		d.now.CopyMember(d.was, member)
		d.waiting = append(d.waiting, "the grant to "+member)
		return
	case !d.memberUnmanaged(member):
		d.recordWanted(member)
	case d.awaitsFirstGrant(member):
		d.ungranted = append(d.ungranted, member)
	default:
		return
	}
	if access.Has(access.Invokers(d.policy), member) || access.Has(d.step.Grant, member) {
		return
	}
	d.step.Grant = append(d.step.Grant, member)
	d.step.Changes = append(d.step.Changes, change.Grant(memberPath(member), access.InvokerRole, d.callerKeys(member)))
	if access.Has(d.peers, member) || d.admitsAlready(member) {
		d.step.GrantEarly = append(d.step.GrantEarly, member)
	}
}

func (d *draft) recordWanted(member string) {
	if slices.Contains(d.Invokers, member) {
		d.now.Invokers = append(d.now.Invokers, member)
	}
	if slices.Contains(d.schedulers(), member) {
		d.now.Schedulers = append(d.now.Schedulers, member)
	}
	if len(d.callers[member]) == 0 {
		return
	}
	locations := d.was.LocationsOf(member)
	for _, caller := range d.callers[member] {
		locations = append(locations, caller.Location)
	}
	d.now.AddCaller(member, locations)
}

// awaitsFirstGrant reports whether an unmanaged member has yet to get the grant that goes with the create.
func (d *draft) awaitsFirstGrant(member string) bool {
	// A service that has never served cannot have had its grant, since that follows the first rollout.
	failedCreate := d.Kind == kind.Service && d.was.Origin == record.Intact && d.seen.Status.Failed() && !readiness.Usable(d.live)
	return !kind.Exists(d.live) || failedCreate || access.Has(d.was.Ungranted, member)
}

// admitsAlready reports whether the live service is so open that granting the member widens nothing.
func (d *draft) admitsAlready(member string) bool {
	granted := access.Invokers(d.policy)
	if kind.AsService(d.have).GetInvokerIamDisabled() || access.Has(granted, access.AllUsers) {
		return true
	}
	return access.Has(granted, access.AllAuthenticatedUsers) && member != access.AllUsers
}

// dismiss revokes a recorded member that the configuration no longer wants.
func (d *draft) dismiss(member string, wanted []string) {
	if access.Has(d.lapsed, member) {
		// There is nothing to show, but another apply may be about to grant it.
		d.step.Revoke = append(d.step.Revoke, Revocation{Member: member, When: BeforeWrite})
		return
	}
	d.now.CopyMember(d.was, member)
	if why := d.held[member]; why != "" {
		d.step.warnf("%s keeps its access while %s", member, why)
		return
	}
	r := Revocation{Member: member, Derived: slices.Contains(d.was.Callers, member)}
	r.When = d.momentOf(r, wanted)
	d.step.Revoke = append(d.step.Revoke, r)
	d.step.Changes = append(d.step.Changes, change.Revocation(memberPath(member), access.InvokerRole))
}

// keepLapsedOnRecord has a member that the policy lacked leave the record as any
// other does: only once a fresh look at the policy has made sure of it.
func (d *draft) keepLapsedOnRecord() {
	for _, r := range d.step.Revoke {
		d.now.CopyMember(d.was, r.Member)
	}
}

// momentOf puts a revocation as early as it can be without cutting off a caller
// of the fleet. If a gate opens, a member that is no longer declared must be gone
// by then, whatever calls as it.
func (d *draft) momentOf(r Revocation, wanted []string) Moment {
	opens := len(access.OpenedGates(d.have, d.want)) > 0
	switch {
	case r.Derived && (!opens || d.usage().Needs(r.Member, d.live) != ""):
		return AfterCallers
	case !opens && (slices.Contains(d.was.Schedulers, r.Member) || d.hasCallerRelyingOn(r.Member, wanted)):
		return AfterCallers
	case access.IsPublic(r.Member) && len(d.step.GrantEarly) > 0:
		return WithGrants
	}
	return BeforeWrite
}

// hasCallerRelyingOn reports whether another running service has no way in but the member.
func (d *draft) hasCallerRelyingOn(member string, wanted []string) bool {
	return slices.ContainsFunc(d.usage().of(d.live), func(who user) bool {
		admitted := access.Has(wanted, who.member) || slices.ContainsFunc(wanted, access.IsPublic)
		return who.resource != d.ID && !admitted && (access.IsPublic(member) || access.Same(member, who.member))
	})
}

func memberPath(member string) string { return invokersField + "." + strconv.Quote(member) }
