package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// A group is a list of steps that make the same changes, in plan order.
type group struct {
	steps []*plan.Step
	// changes has the lines of each change that the steps share.
	changes [][]string
}

// groups groups the steps that write something or have a warning. Groups are ordered by their first step.
func groups(p *plan.Plan, v PlanView) []*group {
	var all []*group
	byText := map[string][]*group{}
	for _, step := range p.Steps {
		if step.Action == plan.None && len(step.Warnings) == 0 {
			continue
		}
		changes := v.changes(step)
		text := fmt.Sprintf("%s %s %t %q", step.ID.Kind.Noun, step.Action, step.NewRevision, changes)
		if len(changes) == 0 { // without changes, group by notes and warnings
			text += fmt.Sprintf("%q %q", notesOf(step), step.Warnings)
		}
		// Steps that print the same may still differ in their hidden values.
		i := slices.IndexFunc(byText[text], func(g *group) bool { return plan.SameChanges(g.steps[0], step) })
		if i >= 0 {
			byText[text][i].steps = append(byText[text][i].steps, step)
			continue
		}
		g := &group{steps: []*plan.Step{step}, changes: changes}
		all = append(all, g)
		byText[text] = append(byText[text], g)
	}
	return all
}

func notesOf(step *plan.Step) []string {
	if step.Rollout.IsCanary() {
		return append(slices.Clone(step.Notes), canarySummary(step))
	}
	return step.Notes
}

func warningsOf(step *plan.Step) []string { return step.Warnings }

// remarks returns the distinct notes or warnings of the group's steps.
// A remark that applies to only some steps is prefixed with their keys.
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
