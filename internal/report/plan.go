package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/plan"
)

// A PlanView says how to show a plan.
type PlanView struct {
	Style
	// ShowValues reveals the values that look like secrets.
	ShowValues bool
}

var actions = []struct {
	action plan.Action
	mark   string
	count  string
	paint  func(Style, string) string
}{
	{plan.Create, "+", "to create", Style.green},
	{plan.Update, "~", "to update", Style.yellow},
	{plan.Retry, "~", "to retry", Style.yellow},
	{plan.Adopt, "=", "to adopt", Style.cyan},
	{plan.Delete, "-", "to delete", Style.red},
	{plan.None, " ", "unchanged", Style.dim},
}

// Plan writes the steps that change something or have a warning, and a summary.
func Plan(w io.Writer, p *plan.Plan, v PlanView) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n", v.bold(Heading(p)))
	place := placer(p)
	for _, step := range p.Steps {
		if step.Action == plan.None && len(step.Warnings) == 0 {
			continue
		}
		for _, a := range actions {
			if a.action == step.Action {
				fmt.Fprintf(&b, "%s %s  %s  %s\n", a.paint(v.Style, a.mark), v.bold(Plain(step.Key)), place(step), effect(step))
			}
		}
		for _, line := range v.details(step) {
			fmt.Fprintf(&b, "  %s\n", line)
		}
		b.WriteByte('\n')
	}
	for _, l := range p.Leftovers {
		fmt.Fprintf(&b, "%s %s\n", v.yellow("?"), Plain(leftover(l)))
	}
	if len(p.Leftovers) > 0 {
		b.WriteByte('\n')
	}
	fmt.Fprintf(&b, "%s Digest %s\n", v.bold(planSummary(p)), p.Digest())
	_, err := io.WriteString(w, b.String())
	return err
}

// placer gives a step's region, and its project too if the plan has several.
func placer(p *plan.Plan) func(*plan.Step) string {
	for _, step := range p.Steps {
		if step.ID.Project != p.Steps[0].ID.Project {
			return func(s *plan.Step) string { return Plain(s.ID.Project + "/" + s.ID.Region) }
		}
	}
	return func(s *plan.Step) string { return Plain(s.ID.Region) }
}

func leftover(l plan.Leftover) string {
	return fmt.Sprintf("%s in %s/%s has left the configuration: %s", l.ID.Name, l.ID.Project, l.ID.Region, l.Reason)
}

// effect says what a step does, and whether a revision results.
func effect(step *plan.Step) string {
	text := "no new revision"
	if step.NewRevision {
		text = "new revision"
	}
	switch step.Action {
	case plan.None:
		return "unchanged"
	case plan.Delete:
		text = "delete"
	case plan.Create, plan.Retry, plan.Adopt:
		text = string(step.Action) + ", " + text
	}
	if len(step.DependsOn) > 0 {
		text += ", after " + diag.Abridge(step.DependsOn, 5)
	}
	return Plain(text)
}

// details gives a line for each change and each warning, each starting with its mark.
func (v PlanView) details(step *plan.Step) []string {
	const widestPath = 56
	width := 0
	for _, c := range step.Changes {
		if n := utf8.RuneCountInString(Plain(c.Path)); n <= widestPath {
			width = max(width, n)
		}
	}
	var lines []string
	for _, c := range step.Changes {
		mark := " "
		before, after := c.Values(v.ShowValues)
		if step.Live != nil && string(before)+string(after) == "true" { // the API leaves false out
			before, after = orFalse(before), orFalse(after)
		}
		from, to := narrow(value(c.Path, before), value(c.Path, after))
		text := from + " -> " + to
		switch {
		case before == nil:
			mark, text = v.green("+"), to
		case after == nil:
			mark, text = v.red("-"), from
		}
		if len(c.Callers) > 0 {
			text += ", for " + diag.Abridge(c.Callers, 5)
		}
		line := fmt.Sprintf("%s %-*s  %s", mark, width, Plain(c.Path), Plain(text))
		if c.Impact != "" {
			line += "  " + v.yellow("["+string(c.Impact)+"]")
		}
		lines = append(lines, line)
	}
	for _, warning := range step.Warnings {
		lines = append(lines, v.yellow("! "+Plain(warning)))
	}
	return lines
}

func planSummary(p *plan.Plan) string {
	counts := map[plan.Action]int{}
	for _, step := range p.Steps {
		counts[step.Action]++
	}
	var parts []string
	for _, a := range actions {
		if n := counts[a.action]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, a.count))
		}
	}
	if !p.Writes() {
		return "No changes: " + strings.Join(parts, ", ") + "."
	}
	return "Plan: " + strings.Join(parts, ", ") + "."
}
