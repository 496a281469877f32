package rollback

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A call is a URL that a rollback's target refers to, and the service behind it.
type call struct {
	graph.Mention
	callee addr.ID
}

// Callees returns the services that the targets of a rollback refer to. Read
// them and call Make again, so that it can check that those calls will work.
func Callees(in plan.Input, p *plan.Plan) []addr.ID {
	var ids []addr.ID
	checker := newCallChecker(in)
	for _, step := range p.Steps {
		for _, c := range checker.callsOfTarget(step) {
			ids = append(ids, c.callee)
		}
	}
	return ids
}

// A callChecker checks that the revisions that a rollback returns to can still call other services.
// All steps share one, so that the record of a service with many callers is parsed only once.
type callChecker struct {
	in           plan.Input
	resources    map[addr.ID]*fleet.Resource
	projects     map[string]string // by number
	unconfigured bool
	access       map[addr.ID]calleeAccess // filled on demand
}

// calleeAccess is what a service's record says about who may call it.
type calleeAccess struct {
	members iam.Set
	// isRestricted is set if the record can be read, and the service does not allow everyone.
	isRestricted bool
	hasCallers   bool
}

func newCallChecker(in plan.Input) *callChecker {
	c := &callChecker{in: in, resources: map[addr.ID]*fleet.Resource{}, projects: map[string]string{}, access: map[addr.ID]calleeAccess{}}
	for _, r := range in.Fleet.Resources {
		c.resources[r.ID], c.unconfigured = r, c.unconfigured || r.Unconfigured
		if !r.NumberIsPlaceholder && c.projects[r.Number] == "" {
			c.projects[r.Number] = r.Project
		}
	}
	return c
}

// target returns the revision that the step sends the traffic to, or nil.
func target(in plan.Input, step *plan.Step) *runpb.Revision {
	split := traffic.Wanted(step.Spec.After).Split
	return snapshot.FindRevision(in.Live.AllRevisions[step.ID], split.Largest())
}

func (c *callChecker) callsOfTarget(step *plan.Step) []call {
	var calls []call
	for _, mention := range graph.Hosts(meaning.SpecOfRevision(step.ID.Kind, target(c.in, step))) {
		if id, known := c.serviceAt(mention.Host, step); known && id != step.ID {
			calls = append(calls, call{mention, id})
		}
	}
	return calls
}

// serviceAt finds which service a host would belong to, if that is in one of the fleet's projects.
func (c *callChecker) serviceAt(host string, caller *plan.Step) (addr.ID, bool) {
	// A legacy host ends in a hash, which all services of one project and region share.
	hash, legacy := strings.CutPrefix(kind.AsService(caller.Live).GetUri(), "https://"+caller.ID.Name+"-")
	if name, beside := strings.CutSuffix(host, "-"+hash); legacy && beside {
		return addr.ID{Kind: kind.Service, Location: caller.ID.Location, Name: name}, true
	}
	a, deterministic := addr.ParseHost(host)
	if !deterministic {
		return addr.ID{}, false
	}
	if a.Number == traffic.ProjectNumber(caller.ID, caller.Live) {
		a.Project = caller.ID.Project
		return a.ID, true
	}
	project, known := c.projects[a.Number]
	a.Project = project
	return a.ID, known
}

// check restores the grants that the target revision needs, and says which of its calls would still fail.
func (c *callChecker) check(step *plan.Step) {
	revision := target(c.in, step)
	name := addr.ShortName(revision.GetName())
	scope := meaning.Scope{Project: step.ID.Project, Number: traffic.ProjectNumber(step.ID, step.Live)}
	member := iam.AccountMember(scope.Account(revision.GetServiceAccount()))
	for _, to := range c.callsOfTarget(step) {
		callee, read := c.in.Live.Resources[to.callee]
		switch {
		case !read:
		case !kind.Exists(callee) || callee.GetDeleteTime() != nil:
			step.Warnf("%s refers to the URL of %s in %s, but that service no longer exists", name, to.callee.Name, to.Path)
		case to.Tag != "" && traffic.Serving(callee).Tags[to.Tag] == "":
			step.Warnf("%s refers to the URL of tag %s of %s in %s, but that tag no longer exists", name, to.Tag, to.callee.Name, to.Path)
		case !step.IsIdle() && c.hasRevoked(to.callee, member):
			restoreGrant(step, to.callee, callee, member)
		}
	}
	step.Warnings = slices.Compact(step.Warnings)
}

// hasRevoked reports whether the service has allowCallers, and its record lists no grant for the member.
func (c *callChecker) hasRevoked(id addr.ID, member string) bool {
	access, config := c.accessTo(id), c.resources[id]
	switch {
	case !access.isRestricted || access.members.Has(member) || iam.AccountOf(member) == "":
		return false
	case c.unconfigured: // there is no configuration to ask, so the callee's record decides
		return access.hasCallers
	}
	return config != nil && config.AllowCallers && !config.GrantIsUnmanaged(member)
}

func (c *callChecker) accessTo(id addr.ID) calleeAccess {
	access, known := c.access[id]
	if !known {
		live := c.in.Live.Get(id)
		r, err := record.Read(live)
		allowsAnyone := kind.AsService(live).GetInvokerIamDisabled() || slices.ContainsFunc(r.Members(), iam.IsPublic)
		access = calleeAccess{members: iam.SetOf(r.Members()), isRestricted: err == nil && !allowsAnyone, hasCallers: len(r.Callers) > 0}
		c.access[id] = access
	}
	return access
}

// restoreGrant plans to grant the member access to the callee again.
func restoreGrant(step *plan.Step, id addr.ID, callee kind.Root, member string) {
	if slices.ContainsFunc(step.Rollback.Restores, func(other plan.Restore) bool { return other.Callee.ID == id }) {
		return
	}
	step.Rollback.Restores = append(step.Rollback.Restores, plan.Restore{Callee: plan.IdleStep(id.Name, id, callee), Member: member})
	step.Notes = append(step.Notes, fmt.Sprintf("%s may call %s again, as the older revision needs", member, id.Name))
	step.Spec.Metadata += " " + id.FullName() + " " + member
}
