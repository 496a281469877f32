// Package plan works out what to write. It takes the compiled fleet and what was
// read of the live services, and gives a step for each service: what changes,
// and the request that changes it.
//
// All rules of ownership live here; docs/ownership.md states them for users. The
// package is pure. It does no I/O and reads no clock, so where it lacks a fact it
// says so in Plan.Unread, and is asked again.
package plan

import (
	"maps"
	"slices"
	"sync"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/meaning"
)

// Options are the user's choices that shape a plan.
type Options struct {
	Force        bool // a new revision although nothing changed
	TakeOver     bool // accept a service that carries another fleet's label
	Prune        bool
	PruneRegions []string // regions to prune besides those of the configuration
	Version      string   // runcue's own, for clientVersion
}

// Live is what has been read.
type Live struct {
	Services map[fleet.ID]*runpb.Service
	Policies map[fleet.ID]*iampb.Policy // of the services for which ManagesAccess holds
	// Revisions holds nil for one that was looked for and does not exist.
	Revisions map[RevisionID]*runpb.Revision
	// Unseen holds the locations that were searched for callers, and could not be listed.
	Unseen []fleet.Location
}

// A RevisionID identifies a revision by its service and its short name.
type RevisionID struct {
	Service fleet.ID
	Name    string
}

// Input is all that a plan depends on.
type Input struct {
	Fleet    *fleet.Fleet
	Graph    *graph.Graph
	Selected []string // keys, sorted
	// FindLeftovers asks for the services that have left the configuration.
	FindLeftovers bool
	Live          Live
	Options
}

// A Plan is the steps for the selected services.
type Plan struct {
	// FleetName is the name of the fleet, if it has one.
	FleetName string
	// Steps has each service after those that it depends on, and deletions last.
	Steps []*Step
	// Leftovers carry the fleet's label, have left the configuration, and stay.
	Leftovers []Leftover
	// Drastic is set if half or more of the fleet's live services would be deleted.
	Drastic     bool
	Diagnostics diag.List
	// Unread lists revisions that the plan depends on and that Input lacked.
	// The plan is final only when there are none.
	Unread []RevisionID
	// RestsOnCallers is set if a revocation or a deletion depends on who holds a
	// URL. The plan is then final only once callers have been searched for: in all
	// regions of the fleet's projects, and in CallerLocations.
	RestsOnCallers  bool
	CallerLocations []fleet.Location
	// Unseen holds the locations that such a search could not list.
	Unseen []fleet.Location
}

type planner struct {
	Input
	Plan
	intents  map[string]*intent
	steps    map[string]*Step
	groupOf  map[string]int // services on one cycle share a number
	usageNow func() *Usage
}

// Make plans the selected services.
func Make(in Input) *Plan {
	p := &planner{Input: in, intents: map[string]*intent{}, steps: map[string]*Step{}, groupOf: map[string]int{}}
	p.usageNow = sync.OnceValue(func() *Usage { return UsageOf(in.Fleet, in.Live) })
	groups := in.Graph.Groups()
	for i, group := range groups {
		for _, key := range group {
			p.groupOf[key] = i
		}
	}
	p.FleetName, p.Unseen = in.Fleet.Name, in.Live.Unseen
	for _, key := range in.Selected {
		p.intents[key] = p.intent(in.Fleet.Service(key))
		p.planService(key)
	}
	deletions := p.prune()
	p.holdGrants(deletions)
	for _, group := range groups {
		for _, key := range group {
			if step := p.steps[key]; step != nil {
				p.checkRevisions(step)
				p.Steps = append(p.Steps, step)
			}
		}
	}
	p.checkUnselected()
	p.Steps = append(p.Steps, deletions...)
	return &p.Plan
}

func (p *planner) intent(s *fleet.Service) *intent {
	in := &intent{
		Service: s, Options: p.Options, fleet: p.Fleet.Name, dependsOn: p.Graph.DependsOn(s.Key),
		callers: p.admittedCallers(s), policy: p.Live.Policies[s.ID], usage: p.usageNow, revisions: p.rollbackRevisions(s.ID),
		peers: slices.Collect(maps.Keys(p.byMember(p.callersOnCycle(s.Key)))),
	}
	was := recordOf(p.Live.Services[s.ID])
	granted := invokers(in.policy)
	in.lapsed = slices.DeleteFunc(was.members(), func(member string) bool { return hasMember(granted, member) })
	if !s.StandIn && (len(p.Graph.Callers(s.Key)) > 0 || p.Graph.RefersToSelf(s.Key)) {
		in.referredURL = s.URL()
	}
	return in
}

func (p *planner) planService(key string) {
	in := p.intents[key]
	step, refused := in.plan(p.Live.Services[in.ID])
	if refused != nil {
		p.Diagnostics.Errorf(refused.rule, in.Source.Locate(nil), key, "%s", refused.message)
		return
	}
	p.steps[key] = step
}

// checkRevisions makes sure that declared traffic goes to revisions that can
// take it. The server accepts such a write, and only then fails the service.
func (p *planner) checkRevisions(step *Step) {
	if step.Write == nil {
		return
	}
	s, sent, serving := p.Fleet.Service(step.Key), meaning.RoutingOf(step.after.GetTraffic()), meaning.Serving(step.Live)
	for i, target := range s.Written.GetTraffic() {
		name := target.GetRevision()
		if name == meaning.Latest || !slices.Contains(revisionsOf(sent), name) || slices.Contains(revisionsOf(serving), name) {
			continue
		}
		revision, known := p.Live.Revisions[RevisionID{s.ID, name}]
		at := fieldpath.Path{"traffic", fieldpath.Item("", i), "revision"}
		switch {
		case !known && step.Live != nil:
			p.Unread = append(p.Unread, RevisionID{s.ID, name})
		case revision == nil:
			p.Diagnostics.Errorf("missing-revision", s.Source.Locate(at), s.Key,
				"traffic names revision %s, which does not exist; name one that does, or leave revision out for the latest", name)
		case readiness(revision) == runpb.Condition_CONDITION_FAILED:
			p.Diagnostics.Errorf("missing-revision", s.Source.Locate(at), s.Key,
				"traffic names revision %s, which never became ready; name one that did", name)
		}
	}
}

// RuleNotServing is the ID of the error about a dependency that is neither selected nor serving.
const RuleNotServing = "not-serving"

// checkUnselected makes sure that what the selected services need, and the plan leaves out, is there.
func (p *planner) checkUnselected() {
	for _, key := range p.Graph.Closure(p.Selected) {
		if p.intents[key] != nil {
			continue
		}
		s := p.Fleet.Service(key)
		if !meaning.Serves(p.Live.Services[s.ID]) {
			p.Diagnostics.Errorf(RuleNotServing, s.Source.Locate(nil), key,
				"a selected service depends on %s, which is not serving; add it to --only, or use --with-deps", key)
		}
		p.warnOfMissingGrants(s)
	}
}

// Writes reports whether applying the plan would write anything.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Action != None })
}
