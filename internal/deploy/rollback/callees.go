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
	for _, step := range p.Steps {
		for _, c := range callsOfTarget(in, step) {
			ids = append(ids, c.callee)
		}
	}
	return ids
}

// target returns the revision that the step sends the traffic to, or nil.
func target(in plan.Input, step *plan.Step) *runpb.Revision {
	split := traffic.Wanted(step.Spec.After).Split
	return snapshot.FindRevision(in.Live.AllRevisions[step.ID], split.Largest())
}

func callsOfTarget(in plan.Input, step *plan.Step) []call {
	var calls []call
	for _, mention := range graph.Hosts(meaning.SpecOfRevision(step.ID.Kind, target(in, step))) {
		if id, known := serviceAt(mention.Host, in.Fleet, step); known && id != step.ID {
			calls = append(calls, call{mention, id})
		}
	}
	return calls
}

// serviceAt finds which service a host would belong to, if that is in one of the fleet's projects.
func serviceAt(host string, f *fleet.Fleet, caller *plan.Step) (addr.ID, bool) {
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
	for _, s := range f.Resources {
		if s.Number == a.Number && !s.NumberIsPlaceholder {
			a.Project = s.Project
			return a.ID, true
		}
	}
	return addr.ID{}, false
}

// checkCallees restores the grants that the target revision needs, and says which of its calls would still fail.
func checkCallees(in plan.Input, step *plan.Step) {
	revision := target(in, step)
	name := addr.ShortName(revision.GetName())
	scope := meaning.Scope{Project: step.ID.Project, Number: traffic.ProjectNumber(step.ID, step.Live)}
	member := iam.AccountMember(scope.Account(revision.GetServiceAccount()))
	for _, c := range callsOfTarget(in, step) {
		callee, read := in.Live.Resources[c.callee]
		switch {
		case !read:
		case !kind.Exists(callee) || callee.GetDeleteTime() != nil:
			step.Warnf("%s refers to the URL of %s in %s, but that service no longer exists", name, c.callee.Name, c.Path)
		case c.Tag != "" && traffic.Serving(callee).Tags[c.Tag] == "":
			step.Warnf("%s refers to the URL of tag %s of %s in %s, but that tag no longer exists", name, c.Tag, c.callee.Name, c.Path)
		case !step.IsIdle() && hasRevoked(in.Fleet, c.callee, callee, member):
			restoreGrant(step, c.callee, callee, member)
		}
	}
	step.Warnings = slices.Compact(step.Warnings)
}

// hasRevoked reports whether the service has allowCallers, and its record lists no grant for the member.
func hasRevoked(f *fleet.Fleet, id addr.ID, live kind.Root, member string) bool {
	r, err := record.Read(live)
	allowsAnyone := kind.AsService(live).GetInvokerIamDisabled() || slices.ContainsFunc(r.Members(), iam.IsPublic)
	if err != nil || allowsAnyone || iam.Has(r.Members(), member) || iam.AccountOf(member) == "" {
		return false
	}
	for _, resource := range f.Resources {
		switch {
		case resource.Unconfigured: // there is no configuration to ask, so the callee's record decides
			return len(r.Callers) > 0
		case resource.ID == id:
			return resource.AllowCallers && !resource.GrantIsUnmanaged(member)
		}
	}
	return false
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
