package plan

import (
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/meaning"
)

// A call is a URL that a rollback's target holds, and the service behind it.
type call struct {
	graph.Mention
	callee fleet.ID
}

// Callees returns the services that the targets of a rollback refer to. Give
// them to the next MakeRollback, with nil for each that does not exist.
func Callees(in Input, p *Plan) []fleet.ID {
	var ids []fleet.ID
	for _, step := range p.Steps {
		for _, c := range callsOfTarget(in, step) {
			ids = append(ids, c.callee)
		}
	}
	return ids
}

// target returns the revision that the step pins traffic to, or nil.
func target(in Input, step *Step) *runpb.Revision {
	split := meaning.RoutingOf(step.after.GetTraffic()).Split
	if len(split) != 1 {
		return nil
	}
	return in.Live.Revisions[RevisionID{step.ID, slices.Collect(maps.Keys(split))[0]}]
}

func callsOfTarget(in Input, step *Step) []call {
	var calls []call
	for _, mention := range graph.Hosts(meaning.SpecOfRevision(target(in, step))) {
		if id, known := serviceAt(mention.Host, in.Fleet, step); known && id != step.ID {
			calls = append(calls, call{mention, id})
		}
	}
	return calls
}

// serviceAt finds which service a host would belong to, if that is in one of the fleet's projects.
func serviceAt(host string, f *fleet.Fleet, caller *Step) (fleet.ID, bool) {
	// A legacy host ends in a hash, which all services of one project and region share.
	hash, legacy := strings.CutPrefix(caller.Live.GetUri(), "https://"+caller.ID.Name+"-")
	if name, beside := strings.CutSuffix(host, "-"+hash); legacy && beside {
		return fleet.ID{Location: caller.ID.Location, Name: name}, true
	}
	a, deterministic := fleet.ParseHost(host)
	if !deterministic {
		return fleet.ID{}, false
	}
	if a.Number == caller.ID.NumberIn(caller.Live.GetUrls()) {
		a.Project = caller.ID.Project
		return a.ID, true
	}
	for _, s := range f.Services {
		if s.Number == a.Number && !s.StandIn {
			a.Project = s.Project
			return a.ID, true
		}
	}
	return fleet.ID{}, false
}

// warnOfLostCallees says which calls of the target revision would fail today.
func warnOfLostCallees(in Input, step *Step) {
	revision := target(in, step)
	name := meaning.ShortName(revision.GetName())
	for _, c := range callsOfTarget(in, step) {
		callee, read := in.Live.Services[c.callee]
		switch {
		case !read:
		case callee == nil || callee.GetDeleteTime() != nil:
			step.warnf("%s holds the URL of %s in %s, but that service no longer exists", name, c.callee.Name, c.Path)
		case c.Tag != "" && meaning.Serving(callee).Tags[c.Tag] == "":
			step.warnf("%s holds the URL of tag %s of %s in %s, but that tag no longer exists", name, c.Tag, c.callee.Name, c.Path)
		case hasRevoked(in.Fleet, c.callee, callee, revision.GetServiceAccount()):
			step.warnf("%s calls %s as %s, which allowCallers no longer admits", name, c.callee.Name, revision.GetServiceAccount())
		}
	}
	step.Warnings = slices.Compact(step.Warnings)
}

// hasRevoked reports whether a service whose callers runcue admits has no grant on record for the account.
func hasRevoked(f *fleet.Fleet, id fleet.ID, live *runpb.Service, account string) bool {
	members := recordOf(live).members()
	if live.GetInvokerIamDisabled() || slices.ContainsFunc(members, isPublic) || hasMember(members, accountMember(account)) {
		return false
	}
	return slices.ContainsFunc(f.Services, func(s *fleet.Service) bool { return s.ID == id && s.AllowCallers })
}
