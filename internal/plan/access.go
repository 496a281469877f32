package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

const invokersField = "invokers"

// A Revocation takes a member's access away.
type Revocation struct {
	Member string
	When   Moment
	// Derived is set for a grant of allowCallers, which stays while a caller needs it.
	Derived bool
}

// A Moment is when a revocation is made.
type Moment int

const (
	// BeforeWrite is the rule: access narrows before anything else changes.
	BeforeWrite Moment = iota
	// WithGrants is for a public member that named ones replace. One edit of the
	// policy does both, so that they are never shut out.
	WithGrants
	// AfterCallers is for a member that a running service still calls as. It comes when all have rolled out.
	AfterCallers
)

// Revocations returns the members that lose their access at the moment.
func (s *Step) Revocations(when Moment) []string {
	var members []string
	for _, r := range s.Revoke {
		if r.When == when {
			members = append(members, r.Member)
		}
	}
	return members
}

// LoseAccess returns the members whose revocation the plan shows.
func (s *Step) LoseAccess() []string {
	var members []string
	for _, r := range s.Revoke {
		if slices.ContainsFunc(s.Changes, func(c Change) bool { return c.Path == memberPath(r.Member) }) {
			members = append(members, r.Member)
		}
	}
	return members
}

// ManagesAccess reports whether planning the live service takes its IAM policy:
// it declares access, or has declared it before.
func ManagesAccess(s *fleet.Service, live *runpb.Service) bool {
	was := recordOf(live)
	switch {
	case live == nil:
		return false
	case s.Unmanaged.Covers(fieldpath.Path{invokersField}):
		return len(was.Ungranted) > 0
	}
	return len(s.Invokers)+len(was.members()) > 0 || s.AllowCallers
}

// planAccess adds the grants and revocations. A member enters the record before
// its grant, and leaves it only after its revocation, or a failure between the
// two writes would leave a service open for good.
func (d *draft) planAccess() {
	wanted := slices.Concat(d.Invokers, slices.Collect(maps.Keys(d.callers)))
	wanted = slices.Compact(slices.Sorted(slices.Values(wanted)))
	for _, member := range wanted {
		d.admit(member)
	}
	for _, member := range d.was.members() {
		if !hasMember(wanted, member) && !d.memberUnmanaged(member) {
			d.dismiss(member, wanted)
		}
	}
}

func (in *intent) memberUnmanaged(member string) bool {
	return in.Unmanaged.Covers(fieldpath.Path{invokersField, member})
}

// admit records a member that the configuration wants, and grants it access if it has none.
func (d *draft) admit(member string) {
	switch {
	case !d.memberUnmanaged(member):
		d.recordWanted(member)
	case d.awaitsFirstGrant(member):
		d.ungranted = append(d.ungranted, member)
	default:
		return
	}
	if hasMember(invokers(d.policy), member) || hasMember(d.Grant, member) {
		return
	}
	d.Grant = append(d.Grant, member)
	d.Changes = append(d.Changes, Change{Path: memberPath(member), Impact: Access, Callers: d.callerKeys(member), after: quote(invokerRole)})
	if hasMember(d.peers, member) || d.admitsAlready(member) {
		d.GrantEarly = append(d.GrantEarly, member)
	}
}

func (d *draft) recordWanted(member string) {
	if slices.Contains(d.Invokers, member) {
		d.now.Invokers = append(d.now.Invokers, member)
	}
	if len(d.callers[member]) == 0 {
		return
	}
	d.now.Callers = append(d.now.Callers, member)
	d.now.addCallerLocations(member, d.was.CallerLocations[member]...)
	for _, caller := range d.callers[member] {
		d.now.addCallerLocations(member, locationText(caller.Location))
	}
}

// awaitsFirstGrant reports whether an unmanaged member has yet to get the grant that goes with the create.
func (d *draft) awaitsFirstGrant(member string) bool {
	// The first release kept no list, so for its records a create that has failed must do.
	failedCreate := d.was.fromFirstRelease() && meaning.Failed(d.Live) && !meaning.Serves(d.Live)
	return d.Live == nil || failedCreate || hasMember(d.was.Ungranted, member)
}

// admitsAlready reports whether the live service is so open that granting the member widens nothing.
func (d *draft) admitsAlready(member string) bool {
	granted := invokers(d.policy)
	return d.live.GetInvokerIamDisabled() || hasMember(granted, allUsers) || hasMember(granted, allAuthenticatedUsers) && member != allUsers
}

// dismiss revokes a recorded member that the configuration no longer wants.
func (d *draft) dismiss(member string, wanted []string) {
	if hasMember(d.lapsed, member) {
		// There is nothing to show, but another apply may be about to grant it.
		d.Revoke = append(d.Revoke, Revocation{Member: member, When: BeforeWrite})
		return
	}
	d.now.copyMember(d.was, member)
	if why := d.held[member]; why != "" {
		d.warnf("%s keeps its access while %s", member, why)
		return
	}
	r := Revocation{Member: member, Derived: slices.Contains(d.was.Callers, member)}
	r.When = d.momentOf(r, wanted)
	d.Revoke = append(d.Revoke, r)
	d.Changes = append(d.Changes, Change{Path: memberPath(member), Impact: Access, before: quote(invokerRole)})
}

// keepLapsedOnRecord has a member that the policy lacked leave the record as any
// other does: only once a fresh look at the policy has made sure of it.
func (d *draft) keepLapsedOnRecord() {
	for _, r := range d.Revoke {
		d.now.copyMember(d.was, r.Member)
	}
}

// momentOf puts a revocation as early as it can be without cutting off a caller
// of the fleet. If a gate opens, a member that is no longer declared must be gone
// by then, whatever calls as it.
func (d *draft) momentOf(r Revocation, wanted []string) Moment {
	opens := len(openedGates(d.live, d.want)) > 0
	switch {
	case r.Derived && (!opens || d.usage().Needs(r.Member, d.Live) != ""):
		return AfterCallers
	case !opens && d.hasCallerRelyingOn(r.Member, wanted):
		return AfterCallers
	case isPublic(r.Member) && len(d.GrantEarly) > 0:
		return WithGrants
	}
	return BeforeWrite
}

// hasCallerRelyingOn reports whether another running service has no way in but the member.
func (d *draft) hasCallerRelyingOn(member string, wanted []string) bool {
	return slices.ContainsFunc(d.usage().of(d.Live), func(who user) bool {
		admitted := hasMember(wanted, who.member) || slices.ContainsFunc(wanted, isPublic)
		return who.service != d.Step.ID && !admitted && (isPublic(member) || sameMember(member, who.member))
	})
}

func memberPath(member string) string { return invokersField + "." + strconv.Quote(member) }

func (d *draft) warnIfPublic() {
	reachable := func(svc *runpb.Service) bool {
		const all = runpb.IngressTraffic_INGRESS_TRAFFIC_ALL
		return cmp.Or(svc.GetIngress(), all) == all && !svc.GetDefaultUriDisabled()
	}
	staying := slices.DeleteFunc(invokers(d.policy), func(member string) bool {
		return slices.ContainsFunc(d.Revoke, func(r Revocation) bool { return sameMember(r.Member, member) })
	})
	admitsAnyone := d.want.GetInvokerIamDisabled() || slices.ContainsFunc(staying, isPublic)
	switch {
	case hasMember(d.Grant, allUsers):
		d.warnf("becomes public: allUsers may call it without signing in")
	case hasMember(d.Grant, allAuthenticatedUsers):
		d.warnf("becomes public: anyone with a Google account may call it")
	case d.want.GetInvokerIamDisabled() && !d.live.GetInvokerIamDisabled():
		d.warnf("becomes public: callers are no longer checked")
	case admitsAnyone && reachable(d.want) && !reachable(d.live):
		d.warnf("becomes public: it admits anyone, and is opened to the internet")
	case admitsAnyone && !d.want.GetIapEnabled() && d.live.GetIapEnabled():
		d.warnf("becomes public: it admits anyone, and IAP no longer stands in front of it")
	}
}

// CheckGrants says why the step's grants must not be made on the service as it
// now is, which is when another write has overtaken the step's own.
func (s *Step) CheckGrants(live *runpb.Service) error {
	switch opened := openedGates(s.after, live); {
	case live == nil:
		return changed(live, "it was deleted")
	case len(Unrecorded(live, s.managedGrants)) > 0:
		return changed(live, "its invokers")
	case len(opened) > 0 && meaning.Serves(live): // until then, its ingress does not read back
		return changed(live, opened[0].String())
	}
	return nil
}

// Managed returns those of the members that runcue would later revoke, which leaves out unmanaged ones.
func (s *Step) Managed(members []string) []string {
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool { return !hasMember(s.managedGrants, member) })
}

// Unrecorded returns those of the members that the live service's record lacks. No plan would revoke them.
func Unrecorded(live *runpb.Service, members []string) []string {
	recorded := recordOf(live).members()
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool { return hasMember(recorded, member) })
}

// Forget returns the step that takes members out of the record once they are revoked.
func (s *Step) Forget(members []string, version string) *Step {
	var again func(*runpb.Service) (*Step, *refusal)
	again = func(live *runpb.Service) (*Step, *refusal) {
		step := &Step{Key: s.Key, ID: s.ID, Action: Adopt, Live: live, again: again}
		was, refused := readRecord(live)
		now := was.withoutMembers(members)
		step.Stored = now.String() == was.String()
		if !step.Stored {
			step.Write = rerecord(live, now, nil, version)
		}
		return step, refused
	}
	step, _ := again(s.Live) // s.Live has been claimed already
	return step
}
