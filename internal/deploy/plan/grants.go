package plan

import (
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/record"
)

// This file holds what apply asks of a step while it changes access.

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
	// AfterCallers is for a member that a running resource or a schedule still calls as. It comes when all have rolled out.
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
		if slices.ContainsFunc(s.Changes, func(c change.Change) bool { return c.Path == memberPath(r.Member) }) {
			members = append(members, r.Member)
		}
	}
	return members
}

// CheckGrants says why the step's grants must not be made on the service as it
// now is, which is when another write has overtaken the step's own.
func (s *Step) CheckGrants(live kind.Root) error {
	switch opened := access.OpenedGates(s.after, live); {
	case !kind.Exists(live):
		return changed(live, "it was deleted")
	case len(record.Of(live).Lacks(s.managedGrants)) > 0:
		return changed(live, "its invokers")
	case len(opened) > 0 && traffic.Serves(live): // until then, its ingress does not read back
		return changed(live, opened[0].String())
	}
	return nil
}

// Managed returns those of the members that runcue would later revoke, which leaves out unmanaged ones.
func (s *Step) Managed(members []string) []string {
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool { return !access.Has(s.managedGrants, member) })
}

// Forget returns the step that takes members out of the record once they are revoked.
func (s *Step) Forget(members []string, version string) *Step {
	return s.amend(version, func(was record.Record) record.Record { return was.WithoutMembers(members) })
}
