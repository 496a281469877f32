package access

import (
	"fmt"
	"maps"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// An Input holds everything that a resource's access depends on.
type Input struct {
	snapshot.Resource
	// Wanted is the spec that the step ends with.
	Wanted kind.Root
	// Policy is nil if it has not been read.
	Policy *iampb.Policy
	// AsRead holds the grants that were recorded when the policy was read. The resource may have been read again since.
	AsRead record.Grants
	// Callers holds the resources that allowCallers covers, by the member that they run as.
	Callers map[string][]*fleet.Resource
	// CyclePeers holds the members of the callers on the service's own cycle.
	CyclePeers []string
	// AttachmentMembers holds the members that the resource's attachments call as once the step is done.
	// LiveAttachmentMembers holds those that they call as now, whether or not runcue has recorded them.
	AttachmentMembers, LiveAttachmentMembers []string
	// StillNeeded says, for each member that must keep its access for now, who needs it.
	StillNeeded map[string]string
	// AwaitsPromotion is set if the old revision keeps serving after this step. Nothing may be widened then.
	AwaitsPromotion bool
	// Index returns the callers before the apply. It is expensive, and few plans need it.
	Index func() *callers.Index
}

// A Result is a Plan, together with the data for the record and the output.
type Result struct {
	Plan
	// Unconfirmed holds the members that already lack access, but stay recorded until apply has checked that again.
	Unconfirmed record.Grants
	Changes     []change.Change
	Warnings    []string
	// Deferred describes the grants that wait for the promotion.
	Deferred []string
}

// members holds the sets that Decide looks members up in.
type members struct {
	granted, recorded, recordedAsRead, preexisting iam.Set
	declared, attached, peers                      iam.Set
	formerCallers, formerAttached                  iam.Set
}

// Decide returns the grants and revocations that bring the policy to what is configured.
func Decide(in Input) Result {
	declared := in.DeclaredGrants()
	wanted := slices.Concat(declared, slices.Collect(maps.Keys(in.Callers)), in.AttachmentMembers)
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	stored := in.Record.Grants
	sets := members{
		granted: iam.SetOf(iam.Grants(in.Policy)), recorded: iam.SetOf(stored.Members()), recordedAsRead: iam.SetOf(in.AsRead.Members()),
		preexisting: iam.SetOf(stored.Preexisting), declared: iam.SetOf(declared), attached: iam.SetOf(in.AttachmentMembers),
		peers: iam.SetOf(in.CyclePeers), formerCallers: iam.SetOf(stored.Callers),
		formerAttached: iam.SetOf(slices.Concat(stored.AttachmentMembers, in.LiveAttachmentMembers)),
	}
	result := grants(in, wanted, sets)
	result.addRevocations(in, slices.DeleteFunc(iam.Without(revocable(in), wanted), in.GrantIsUnmanaged), wanted, sets)
	result.Recorded.RevokedAt, result.MayRevokeUnrecorded = stored.RevokedAt, in.ExclusiveInvokers
	return result
}

// revocable returns the members whose access is runcue's to revoke: those that it granted, and under exclusiveInvokers any invoker.
func revocable(in Input) []string {
	members := iam.Without(in.Record.Members(), in.Record.Preexisting)
	if in.ExclusiveInvokers {
		members = append(members, slices.Sorted(slices.Values(iam.Without(iam.Invokers(in.Policy), members)))...)
	}
	return members
}

func grants(in Input, wanted []string, sets members) Result {
	var r Result
	var deferred []string
	granting := iam.Set{}
	for _, member := range wanted {
		hasAccess := sets.granted.Has(member) || granting.Has(member)
		isHarmless := allowsAlready(in, member, sets)
		switch {
		case in.GrantIsUnmanaged(member) && !awaitsFirstGrant(in, member):
			continue
		case in.GrantIsUnmanaged(member):
			r.Unmanaged = append(r.Unmanaged, member)
		case in.AwaitsPromotion && !hasAccess && !isHarmless:
			deferred, r.Deferred = append(deferred, member), append(r.Deferred, "the grant to "+iam.DescribeGrant(member))
			continue
		default:
			r.record(in, member, sets)
		}
		if hasAccess {
			continue
		}
		granting[iam.Canonical(member)] = struct{}{}
		r.Grant = append(r.Grant, member)
		r.Changes = append(r.Changes, change.Grant(GrantPath(member), iam.RoleOf(member), keysOf(in.Callers[member])))
		if sets.peers.Has(member) || isHarmless {
			r.GrantEarly = append(r.GrantEarly, member)
		}
	}
	r.Recorded = r.Recorded.With(in.Record.Only(deferred))
	return r
}

// record lists a wanted member under each of the reasons for which it is wanted.
func (r *Result) record(in Input, member string, sets members) {
	if sets.declared.Has(member) {
		r.Recorded.Declared = append(r.Recorded.Declared, member)
	}
	if sets.attached.Has(member) {
		r.Recorded.AttachmentMembers = append(r.Recorded.AttachmentMembers, member)
	}
	if len(in.Callers[member]) > 0 {
		locations := in.Record.LocationsOf(member)
		for _, caller := range in.Callers[member] {
			locations = append(locations, caller.Location)
		}
		r.Recorded.AddCaller(member, locations)
	}
	// runcue records a member before it grants access, so an unrecorded grant is someone else's. Declaring the member takes it over.
	isUnrecorded := !sets.recorded.Has(member) && !sets.recordedAsRead.Has(member)
	if sets.granted.Has(member) && !sets.declared.Has(member) && (isUnrecorded || sets.preexisting.Has(member)) {
		r.Recorded.Preexisting = append(r.Recorded.Preexisting, member)
	}
}

func keysOf(resources []*fleet.Resource) []string {
	var keys []string
	for _, r := range resources {
		keys = append(keys, r.Key)
	}
	return keys
}

// awaitsFirstGrant reports whether an unmanaged member still lacks its initial grant, which runcue makes when it creates the resource.
func awaitsFirstGrant(in Input, member string) bool {
	// Grants follow the first rollout, so a service that has never served cannot have had any.
	neverServed := in.Kind == kind.Service && in.Record.Origin == record.Intact && in.Seen.Status.Failed() && !readiness.Usable(in.Live)
	return !in.Exists() || neverServed || iam.Has(in.Record.Ungranted, member)
}

// allowsAlready reports whether the live service is so open that granting the member widens nothing.
func allowsAlready(in Input, member string, sets members) bool {
	if iam.RoleOf(member) != iam.InvokerRole { // another role may allow more than calls
		return false
	}
	if kind.AsService(in.Spec).GetInvokerIamDisabled() || sets.granted.Has(iam.AllUsers) {
		return true
	}
	return sets.granted.Has(iam.AllAuthenticatedUsers) && member != iam.AllUsers
}

// addRevocations revokes the unwanted members. They stay recorded until apply has done that.
func (r *Result) addRevocations(in Input, unwanted, wanted []string, sets members) {
	var present, gone []string
	for _, member := range unwanted {
		revocation := Revocation{Member: member, Derived: sets.formerCallers.Has(member) || mayBeCaller(in, member, sets)}
		switch why := in.StillNeeded[member]; {
		case sets.recordedAsRead.Has(member) && !sets.granted.Has(member): // a member recorded after the read may have been granted since
			gone, r.Revoke = append(gone, member), append(r.Revoke, Revocation{Member: member, AlreadyGone: true})
			continue
		case why != "":
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s keeps its access while %s", member, why))
		default:
			revocation.When = timing(in, revocation, wanted, sets)
			if revocation.When == BeforeWrite && iam.IsPublic(member) && len(r.GrantEarly) > 0 {
				revocation.When = WithGrants
			}
			r.Revoke = append(r.Revoke, revocation)
			r.Changes = append(r.Changes, change.Revocation(GrantPath(member), iam.RoleOf(member)))
		}
		present = append(present, member)
	}
	r.Recorded, r.Unconfirmed = r.Recorded.With(in.Record.Only(present)), in.Record.Only(gone)
}

// mayBeCaller reports whether exclusiveInvokers removes a service account that a caller, which allowCallers covers, may still run as.
func mayBeCaller(in Input, member string, sets members) bool {
	isAccount := iam.AccountOf(member) != member
	return in.AllowCallers && isAccount && !sets.recorded.Has(member) && !sets.formerAttached.Has(member)
}

// timing returns the earliest time for a revocation that does not lock out one of the fleet's own callers. There is one exception:
// if an access setting is widened, a member that is no longer declared is revoked before that, even if a caller still uses it.
func timing(in Input, r Revocation, wanted []string, sets members) Timing {
	widens, wasAttached := len(iam.Widened(in.Spec, in.Wanted)) > 0, sets.formerAttached.Has(r.Member)
	switch {
	case r.Derived && (!widens || in.Index().WhyNeeded(r.Member, in.Live, in.Record.Grants) != ""):
		return AfterCallers
	case widens && wasAttached:
		return AfterAttachments
	case !widens && (wasAttached || isOnlyWayIn(in, r.Member, wanted)):
		return AfterCallers
	}
	return BeforeWrite
}

// isOnlyWayIn reports whether another running resource relies on the member's grant to call the service.
func isOnlyWayIn(in Input, member string, wanted []string) bool {
	if iam.Caller(member) == "" || slices.ContainsFunc(wanted, iam.IsPublic) {
		return false
	}
	return slices.ContainsFunc(in.Index().Of(in.Live), func(c callers.Caller) bool {
		usesMember := iam.IsPublic(member) || iam.Same(iam.Caller(member), c.Member)
		return c.Resource != in.ID && usesMember && !iam.Has(wanted, c.Member)
	})
}
