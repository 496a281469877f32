package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// A group is the steps that do the same to their services, in the plan's order.
type group struct {
	steps []*plan.Step
	// changes holds the lines of each change that the steps share.
	changes [][]string
}

// groups returns the steps that write or have a warning. A group stands where its first step does.
func groups(p *plan.Plan, v PlanView) []*group {
	var all []*group
	byLook := map[string][]*group{}
	for _, step := range p.Steps {
		if step.Action == plan.None && len(step.Warnings) == 0 {
			continue
		}
		changes := v.changes(step)
		look := fmt.Sprintf("%s %s %t %q", step.ID.Kind.Noun, step.Action, step.NewRevision, changes)
		if len(changes) == 0 { // its remarks are all that it has to share
			look += fmt.Sprintf("%q %q", notesOf(step), step.Warnings)
		}
		// Steps that look alike may still differ in what is hidden.
		i := slices.IndexFunc(byLook[look], func(g *group) bool { return plan.SameChanges(g.steps[0], step) })
		if i >= 0 {
			byLook[look][i].steps = append(byLook[look][i].steps, step)
			continue
		}
		g := &group{steps: []*plan.Step{step}, changes: changes}
		all = append(all, g)
		byLook[look] = append(byLook[look], g)
	}
	return all
}

func notesOf(step *plan.Step) []string {
	if step.Rollout.IsCanary() {
		return append(slices.Clone(step.Notes), course(step))
	}
	return step.Notes
}

func warningsOf(step *plan.Step) []string { return step.Warnings }

// remarks gives each of the steps' notes or warnings once. One that is not about all the steps starts with the keys that it is about.
func (g *group) remarks(of func(*plan.Step) []string) []string {
	var remarks []string
	keys := map[string][]string{}
	for _, step := range g.steps {
		for _, remark := range of(step) {
			if keys[remark] == nil {
				remarks = append(remarks, remark)
			}
			keys[remark] = append(keys[remark], step.Key)
		}
	}
	for i, remark := range remarks {
		if len(keys[remark]) < len(g.steps) {
			remarks[i] = strings.Join(keys[remark], ", ") + ": " + remark
		}
	}
	return remarks
}
