package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/prune"
	"github.com/runcue/runcue/internal/diag"
)

// A PlanView says how to show a plan.
type PlanView struct {
	Style
	// ShowValues reveals the values that look like secrets.
	ShowValues bool
}

// Plan writes the steps that change something or have a warning, and a summary.
func Plan(w io.Writer, p *plan.Plan, v PlanView) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n", v.bold(Heading(p)))
	if p.Undoes.ID != "" && p.Writes() {
		fmt.Fprintf(&b, "%s\n\n", Plain(strings.TrimSpace("Undoing release "+p.Undoes.ID+"  "+noteText(p.Undoes.Note))))
	}
	labels := newLabeler(p)
	for _, g := range groups(p, v) {
		v.writeGroup(&b, g, labels)
	}
	if lines := waveLines(p); len(lines) > 0 {
		fmt.Fprintf(&b, "%s\n\n", strings.Join(lines, "\n"))
	}
	for _, l := range p.Orphans {
		fmt.Fprintf(&b, "%s %s\n", v.yellow("?"), Plain(orphanNote(p, l)))
	}
	for _, left := range p.Omissions {
		fmt.Fprintf(&b, "%s %s\n", v.yellow("?"), Plain(left))
	}
	if len(p.Orphans)+len(p.Omissions) > 0 {
		b.WriteByte('\n')
	}
	if note := keptImagesNote(p); note != "" {
		fmt.Fprintf(&b, "%s\n\n", note)
	}
	fmt.Fprintf(&b, "%s Digest %s\n", v.bold(planSummary(p)), p.Digest())
	_, err := io.WriteString(w, b.String())
	return err
}

// keptImagesNote explains an empty plan to someone who has edited an unmanaged image in the CUE.
// It names a few of the resources, starting with those whose configured image has never been deployed.
func keptImagesNote(p *plan.Plan) string {
	const mostShown = 3
	if p.Writes() {
		return ""
	}
	var edited, outdated []string
	for _, step := range p.Steps {
		if kept := step.KeptImage; kept != nil {
			line := Plain(fmt.Sprintf("  %s keeps %s, not %s", step.Key, shortImage(kept.Live), shortImage(kept.Configured)))
			if kept.WasDeployed {
				outdated = append(outdated, line)
			} else {
				edited = append(edited, line)
			}
		}
	}
	lines := slices.Concat(edited, outdated)
	if len(lines) == 0 {
		return ""
	}
	if len(lines) > mostShown {
		lines = append(lines[:mostShown], fmt.Sprintf("  and %d more", len(lines)-mostShown))
	}
	return "An unmanaged image changes only with --image, whatever the CUE says:\n" + strings.Join(lines, "\n")
}

// writeGroup writes one line for each step, followed by the changes that the steps share.
func (v PlanView) writeGroup(b *strings.Builder, g *group, labels labeler) {
	for _, step := range g.steps {
		title := v.bold(Plain(step.Key)) + Plain(labels.keySuffix(step))
		words := wordsFor(step.Action)
		fmt.Fprintf(b, "%s %s  %s  %s\n", words.paint(v.Style, words.mark), title, labels.place(step), effect(step))
	}
	if len(g.steps) > 1 && len(g.changes) > 0 {
		fmt.Fprintf(b, "  In each of these %d:\n", len(g.steps))
	}
	for _, line := range slices.Concat(g.changes...) {
		fmt.Fprintf(b, "  %s\n", line)
	}
	for _, step := range g.steps {
		b.WriteString(rollbackTable(step))
	}
	for _, note := range g.remarks(notesOf) {
		fmt.Fprintf(b, "  %s %s\n", v.cyan("="), Plain(note))
	}
	for _, warning := range g.remarks(warningsOf) {
		fmt.Fprintf(b, "  %s\n", v.yellow("! "+Plain(warning)))
	}
	b.WriteByte('\n')
}

// A labeler adds the details that identify a step's resource when the key alone is not enough.
type labeler struct {
	severalProjects bool
	stepsWithKey    map[string]int
}

func newLabeler(p *plan.Plan) labeler {
	l := labeler{stepsWithKey: map[string]int{}}
	for _, step := range p.Steps {
		l.severalProjects = l.severalProjects || step.ID.Project != p.Steps[0].ID.Project
		l.stepsWithKey[step.Key]++
	}
	return l
}

// place returns the step's region. It includes the project if the plan covers several projects, and the wave if there is one.
func (l labeler) place(step *plan.Step) string {
	place := step.ID.Region
	if l.severalProjects {
		place = step.ID.Project + "/" + place
	}
	if step.Wave > 0 {
		place += fmt.Sprint(", wave ", step.Wave)
	}
	return Plain(place)
}

// name returns the resource's name, or "" if the key makes it redundant. A delete step uses the resource's name as its key.
// After a rename, the replacement has that same key, so the name is returned to tell them apart.
func (l labeler) name(step *plan.Step) string {
	if step.ID.Name != step.Key || step.Action == plan.Delete && l.stepsWithKey[step.Key] > 1 {
		return step.ID.Name
	}
	return ""
}

// keySuffix returns the text that follows the key, such as " (job named db)". It is empty for a service whose key is its name.
func (l labeler) keySuffix(step *plan.Step) string {
	var words []string
	if step.ID.Kind != kind.Service {
		words = append(words, step.ID.Kind.Noun)
	}
	if name := l.name(step); name != "" {
		words = append(words, "named", name)
	}
	if words == nil {
		return ""
	}
	return " (" + strings.Join(words, " ") + ")"
}

// kindSuffix returns the kind in parentheses, as in " (job)". It is empty for a service.
func kindSuffix(k *kind.Kind) string {
	if k == kind.Service {
		return ""
	}
	return " (" + k.Noun + ")"
}

func orphanNote(p *plan.Plan, l prune.Orphan) string {
	state := "has left the configuration"
	if p.Destroys {
		state = "stays"
	}
	return fmt.Sprintf("%s%s in %s/%s %s: %s", l.ID.Name, kindSuffix(l.ID.Kind), l.ID.Project, l.ID.Region, state, l.Reason)
}

// NotDestroyed lists the resources that destroy did not delete. It is printed after the results of the deletions.
func NotDestroyed(w io.Writer, p *plan.Plan, style Style) {
	for _, l := range p.Orphans {
		fmt.Fprintln(w, style.red(Plain(orphanNote(p, l))))
	}
}

// consequence says whether the step creates a revision or, for a job, starts an execution.
func consequence(step *plan.Step) string {
	switch {
	case step.Run != nil && step.Run.Cause == migration.NotFinished:
		return "waits for its run"
	case step.Run != nil:
		return "runs once"
	case !step.ID.Kind.HasRevisions():
		return "no run"
	case step.NewRevision:
		return "new revision"
	}
	return "no new revision"
}

// effect says what a step does.
func effect(step *plan.Step) string {
	text := consequence(step)
	switch step.Action {
	case plan.None:
		return wordsFor(plan.None).planned
	case plan.Delete:
		text = string(step.Action)
	case plan.Create, plan.Retry, plan.Adopt, plan.Blocked:
		text = string(step.Action) + ", " + text
	}
	if len(step.DependsOn) > 0 {
		text += ", after " + diag.Abridge(step.DependsOn, 5)
	}
	return Plain(text)
}

func planSummary(p *plan.Plan) string {
	counts := map[plan.Action]int{}
	for _, step := range p.Steps {
		counts[step.Action]++
	}
	var parts []string
	for _, a := range actions {
		if n := counts[a.action]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, a.planned))
		}
	}
	if len(p.Steps) == 0 {
		return "No changes."
	}
	if !p.Writes() {
		return "No changes: " + strings.Join(parts, ", ") + "."
	}
	return "Plan: " + strings.Join(parts, ", ") + "."
}
