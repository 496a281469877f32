package plan

import (
	"errors"
	"fmt"
	"sync"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/prune"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// MakeDestroy plans the deletion of every resource that has the fleet's label, as if the configuration were empty.
func MakeDestroy(in Input) *Plan {
	in.Prune, in.FindOrphans = true, true
	p := newPlanner(in)
	p.result.Destroys, p.result.Locations = true, in.Fleet.Locations(nil)
	p.result.Steps = p.planDeletions()
	for _, r := range in.Fleet.Resources {
		switch live := in.Live.Get(r.ID); {
		case !kind.Exists(live):
			p.planStrandedAttachments(r)
		case snapshot.FleetOf(live) != in.Fleet.Name:
			p.result.Omissions = append(p.result.Omissions, r.Key+" exists without the label of fleet "+in.Fleet.Name+", so it is not deleted")
		}
	}
	return p.result
}

// planDeletions finds the orphans, and returns a step for each orphan that may be deleted. Callers come before the services they call.
func (p *planner) planDeletions() []*Step {
	if !p.FindOrphans {
		return nil
	}
	input := prune.Input{
		Fleet: p.Fleet, Live: p.Live, Prune: p.Prune, ExtraRegions: p.PruneRegions, Destroy: p.result.Destroys, OmittedFiles: p.OmittedFiles,
	}
	after := sync.OnceValue(func() *callers.Index { return p.callersAfter(nil) })
	decided := prune.Decide(input, after)
	p.result.Orphans, p.result.Caution = decided.Kept, decided.Caution
	for _, id := range decided.Candidates {
		grants := record.Of(p.Live.Get(id)).Grants
		p.searchForCallers(after().FormerLocations(grants, grants.Callers...))
	}
	if len(decided.Delete) == 0 {
		return nil
	}
	var steps []*Step
	placed := map[addr.ID]*Node{}
	for _, d := range prune.Order(decided.Delete, input, p.Graph, after()) {
		n := &Node{Step: p.deletion(attach.OwnerOf(d.ID, nil, p.Live.Get(d.ID)))}
		for _, earlier := range d.After {
			n.Step.DependsOn = append(n.Step.DependsOn, earlier.Name)
			if placed[earlier] != nil { // on a cycle, the first deletion cannot wait for the others
				n.After = append(n.After, placed[earlier])
			}
		}
		placed[d.ID], steps, p.result.Deletions = n, append(steps, n.Step), append(p.result.Deletions, n)
	}
	return steps
}

// planStrandedAttachments plans the deletion of a resource's declared attachments after someone has deleted the resource by hand.
// The record was deleted with the resource, so only the configuration still lists them.
func (p *planner) planStrandedAttachments(r *fleet.Resource) {
	if step := p.deletion(attach.OwnerOf(r.ID, r, r.Kind.Absent())); len(step.Changes) > 0 {
		step.Notes = append(step.Notes, "the "+r.Kind.Noun+" itself is already gone")
		p.result.Steps, p.result.Deletions = append(p.result.Steps, step), append(p.result.Deletions, &Node{Step: step})
	}
}

// deletion returns a step that deletes exactly the version of the resource that was read.
// If someone has written the resource since then, it may be wanted again, so the step fails.
func (p *planner) deletion(owner attach.Owner) *Step {
	id, read := owner.ID, owner.Live
	owner.IsDeleted, owner.Prune = true, true
	attachments, _ := attach.Decide(p.Attachments, owner, false) // planning a removal never fails
	step := IdleStep(id.Name, id, read)
	step.Action, step.Attachments, step.Warnings = Delete, attachments.Plan, attachments.Warnings
	step.Changes = merge.Describe(id.Kind, attachments.Diffs)
	if kind.Exists(read) {
		step.Spec.Write = merge.Deletion(id, read)
	}
	step.Planners.Again = func(live kind.Root) (*Step, error) {
		switch {
		case !kind.Exists(live) || live.GetDeleteTime() != nil:
			gone := IdleStep(id.Name, id, id.Kind.Absent())
			gone.Action = Delete
			return gone, nil
		case live.GetEtag() != read.GetEtag():
			return nil, errors.New("it was written")
		}
		return step, nil
	}
	return step
}

// warnOfMovedResources warns if a new job or worker pool has the same name as an orphan in another region. The orphan keeps running.
func (p *planner) warnOfMovedResources() {
	type identity struct {
		kind          *kind.Kind
		project, name string
	}
	created := map[identity]*Step{}
	for _, step := range p.result.Steps {
		if step.Action == Create && step.ID.Kind != kind.Service {
			created[identity{step.ID.Kind, step.ID.Project, step.ID.Name}] = step
		}
	}
	if len(created) == 0 || p.Prune {
		return
	}
	orphans, _ := prune.Orphans(prune.Input{Fleet: p.Fleet, Live: p.Live})
	for _, id := range orphans {
		if step := created[identity{id.Kind, id.Project, id.Name}]; step != nil {
			step.Warnf("it also exists in %s, and keeps running there until an apply with --prune --prune-region %[1]s", id.Region)
		}
	}
}

// cautionForOmittedFiles asks for a review if a step removes something that one of the omitted files may still declare.
func (p *planner) cautionForOmittedFiles() string {
	if len(p.OmittedFiles) == 0 {
		return ""
	}
	for _, step := range p.result.Steps {
		if loss := p.describeLoss(step); loss != "" {
			return fmt.Sprintf("%s %s, but not all the files of the package were named (%s)", step.Key, loss, diag.Abridge(p.OmittedFiles, 3))
		}
	}
	return ""
}

// describeLoss describes the protection or attachment that the step removes from a live resource. It returns "" if there is none.
func (p *planner) describeLoss(step *Step) string {
	switch {
	case !kind.Exists(step.Live) || !kind.Exists(step.Spec.After) || step.Action == None:
		return ""
	case len(iam.Widened(step.Live, step.Spec.After)) > 0:
		return "gets wider access"
	case record.Of(step.Live).PreventDelete && !p.Fleet.Resource(step.Key).PreventDelete:
		return "loses preventDelete"
	case step.Attachments.DropsDeclarations:
		return "loses something that was declared, such as a schedule or its pause"
	}
	return ""
}
