package plan

import (
	"maps"
	"slices"
	"sync"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file plans the parts of access that depend on other resources.

// allowedCallers returns the callers that allowCallers covers, grouped by IAM member. It includes callers that are not selected.
func (p *planner) allowedCallers(r *fleet.Resource) map[string][]*fleet.Resource {
	if !r.AllowCallers {
		return nil
	}
	return access.ByMember(p.Fleet, p.Graph.Referrers(r.Key), p.Live)
}

// cyclePeers returns the IAM members of the callers that are on the service's cycle, and so roll out together with the service.
func (p *planner) cyclePeers(key string) []string {
	peers := slices.DeleteFunc(slices.Clone(p.Graph.Callers(key)), func(caller string) bool { return p.groupOf[caller] != p.groupOf[key] })
	return slices.Collect(maps.Keys(access.ByMember(p.Fleet, peers, p.Live)))
}

// callersAfter returns the callers as they will be once the steps and the deletions are done.
func (p *planner) callersAfter(deletions []*Step) *callers.Index {
	planned := map[addr.ID]callers.Planned{}
	for _, step := range slices.AppendSeq(slices.Clone(deletions), maps.Values(p.steps)) {
		isWritten := step.Spec.Write != nil || step.Spec.NeedsSecondWrite || step.Rollout.Moves()
		if isWritten && step.Spec.Goal != LeaveAlone {
			planned[step.ID] = callers.Planned{Spec: step.Spec.After, NewRevision: step.NewRevision}
		}
	}
	index := callers.NewIndex(p.Fleet, p.Live, planned)
	p.result.Missing.Add(snapshot.Missing{Revisions: index.Missing})
	return index
}

// keepGrantsInUse finds the steps that would revoke a grant that a caller still needs after the apply, and plans them again to keep it.
func (p *planner) keepGrantsInUse(deletions []*Step) {
	after := sync.OnceValue(func() *callers.Index { return p.callersAfter(deletions) })
	for _, key := range p.Selected {
		if step, in := p.steps[key], p.intents[key]; step != nil && in != nil {
			if in.stillNeeded = p.grantsInUse(step, in.asRead.Grants, after); len(in.stillNeeded) > 0 {
				p.planResources(in)
			}
		}
	}
}

// grantsInUse returns the allowCallers grants that the step must not revoke. It maps each member to a description of who still needs it.
func (p *planner) grantsInUse(step *Step, grants record.Grants, after func() *callers.Index) map[string]string {
	needed := map[string]string{}
	widens := len(iam.Widened(step.Live, step.Spec.After)) > 0
	for _, r := range step.Access.Revoke {
		if !r.Derived {
			continue
		}
		p.searchForCallers(after().FormerLocations(grants, r.Member))
		if widens {
			p.result.Missing.Add(snapshot.Missing{Revisions: p.callersNow().Missing})
		}
		// If an access setting is widened, the grant stays only for a caller that already runs.
		if widens && p.callersNow().WhyNeeded(r.Member, step.Live, grants) == "" {
			continue
		}
		if why := after().WhyNeeded(r.Member, step.Live, grants); why != "" {
			needed[r.Member] = why
		}
	}
	return needed
}

// searchForCallers records that the plan depends on who calls a service, and adds the locations to the search for callers.
func (p *planner) searchForCallers(locations []addr.Location) {
	p.result.DependsOnCallers = true
	p.result.CallerLocations = append(p.result.CallerLocations, locations...)
}

// noteCopiesWithoutAccess adds a note to each new service that declares no access, if it has the name of a live service elsewhere.
// That one may have grants that were made by hand, which the user expects the copy to have.
func (p *planner) noteCopiesWithoutAccess() {
	originals := map[string]string{} // keys, by name
	for _, r := range p.Fleet.Resources {
		if r.Kind == kind.Service && kind.Exists(p.Live.Get(r.ID)) {
			originals[r.Name] = r.Key
		}
	}
	for _, step := range p.result.Steps {
		if step.Action != Create || step.ID.Kind != kind.Service || originals[step.ID.Name] == "" {
			continue
		}
		if r := p.Fleet.Resource(step.Key); r.Invokers == nil && !r.AllowCallers && !kind.AsService(r.Written).GetInvokerIamDisabled() {
			step.Notes = append(step.Notes, "it does not get the IAM grants of "+originals[r.Name]+"; add invokers or allowCallers if it needs them")
		}
	}
}

// warnOfMissingGrants warns the selected callers of an unselected service that has not granted them access yet.
func (p *planner) warnOfMissingGrants(callee *fleet.Resource) {
	recorded := iam.SetOf(record.Of(p.Live.Get(callee.ID)).Members())
	for member, resources := range p.allowedCallers(callee) {
		if recorded.Has(member) || callee.GrantIsUnmanaged(member) {
			continue
		}
		for _, caller := range resources {
			if step := p.steps[caller.Key]; step != nil {
				step.Warnf("%s is not selected, so it will not allow %s yet; add it to --only, or use --with-deps", callee.Key, member)
			}
		}
	}
}
