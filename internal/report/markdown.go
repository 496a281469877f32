package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

const (
	// commentLimit is the maximum size of a comment in bytes.
	// It is below GitHub's limit of 65,536 characters, and leaves room for a workflow to add a few lines.
	commentLimit = 64000
	// noteRoom is the number of bytes reserved in each part of a comment for the note about omitted items.
	noteRoom = 4000
	// drawnServices is the largest number of services for which a diagram is still readable.
	drawnServices = 40
)

// A comment is a pull request comment in Markdown. It is truncated only between blocks, so no code fence or <details> is left open.
type comment struct{ strings.Builder }

// A block is a table row or a list item. key is the resource that it describes, if any.
type block struct{ text, key string }

// fill appends the blocks that fit in a comment of upTo bytes, followed by a note about the omitted blocks.
func (c *comment) fill(blocks []block, upTo int, noun string) {
	var missing omissions
	for _, b := range blocks {
		if c.Len()+len(b.text) > upTo-noteRoom {
			missing.add(b.key, 1)
		} else {
			c.WriteString(b.text)
		}
	}
	c.WriteString(missing.note(noun))
	if len(blocks) > 0 {
		c.WriteByte('\n')
	}
}

// omissions counts the items omitted from one part of a comment, by resource key.
type omissions struct {
	total  int
	keys   []string
	counts map[string]int
}

func (o *omissions) add(key string, n int) {
	if o.counts == nil {
		o.counts = map[string]int{}
	}
	if key != "" && n > 0 && o.counts[key] == 0 {
		o.keys = append(o.keys, key)
	}
	o.counts[key] += n
	o.total += n
}

// note describes the omitted items in at most noteRoom bytes. It returns "" if nothing was omitted.
func (o *omissions) note(noun string) string {
	if o.total == 0 {
		return ""
	}
	services := make([]string, len(o.keys))
	for i, key := range o.keys {
		services[i] = code(key)
		if n := o.counts[key]; n > 1 {
			services[i] += fmt.Sprintf(" (%d)", n)
		}
	}
	what := counted(o.total, noun)
	if len(services) > 0 {
		what += " of " + listWithin(services, noteRoom-200)
	}
	return fmt.Sprintf("\n**Cut to fit a comment.** Not shown: %s. Run `runcue plan` to see all.\n", what)
}

// listWithin joins as many items as fit in about room bytes, and counts the rest.
func listWithin(items []string, room int) string {
	for i, item := range items {
		room -= len(item) + len(", ")
		if room < 0 {
			return strings.TrimSpace(diag.Abridge(items, i))
		}
	}
	return strings.Join(items, ", ")
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// DiagnosticsMarkdown writes the comment for a plan that could not be made.
func DiagnosticsMarkdown(w io.Writer, list diag.List) error {
	var c comment
	c.WriteString("### runcue: no plan\n\n")
	c.fill(findings(list), commentLimit, "finding")
	_, err := io.WriteString(w, c.String())
	return err
}

// PlanMarkdown writes a plan as a pull-request comment.
func PlanMarkdown(w io.Writer, p *plan.Plan, g *graph.Graph, diags diag.List, showValues bool) error {
	labels := newLabeler(p)
	rows, notes, picture := tableRows(p, labels), planFindings(p, diags), planPicture(p, g)
	folds := foldsOf(groups(p, PlanView{ShowValues: showValues}), labels)

	// Each part may use only its share of the limit, so that one part cannot crowd out the others.
	within := func(limit int) string {
		var c comment
		fmt.Fprintf(&c, "### runcue\n\n%s\n\n**%s** Digest `%s`\n\n", code(Heading(p)), planSummary(p), p.Digest())
		if len(rows) > 0 {
			c.WriteString("| Service | Region | Action | New revision | Changes | Affects |\n|---|---|---|---|--:|---|\n")
		}
		c.fill(rows, limit/4, "row")
		c.fill(notes, limit/2, "finding")
		c.fill(picture, limit/4*3, "picture")
		c.fillFolds(folds, limit)
		return strings.TrimRight(c.String(), "\n") + "\n"
	}
	text := within(math.MaxInt)
	if len(text) > commentLimit {
		text = within(commentLimit)
	}
	_, err := io.WriteString(w, text)
	return err
}

// planFindings returns the errors, then the plan's warnings, notes and orphans, and then the other diagnostics.
func planFindings(p *plan.Plan, diags diag.List) []block {
	var notes []block
	for _, step := range p.Steps {
		for _, warning := range step.Warnings {
			notes = append(notes, block{fmt.Sprintf("- :warning: %s: %s\n", code(step.Key), code(warning)), step.Key})
		}
	}
	for _, step := range p.Steps {
		for _, note := range notesOf(step) {
			notes = append(notes, block{fmt.Sprintf("- %s: %s\n", code(step.Key), code(note)), step.Key})
		}
	}
	for _, line := range waveLines(p) {
		notes = append(notes, block{text: fmt.Sprintf("- %s\n", code(line))})
	}
	for _, l := range p.Orphans {
		notes = append(notes, block{fmt.Sprintf("- %s\n", code(orphanNote(p, l))), l.ID.Name})
	}
	errorsFirst := slices.Clone(diags)
	slices.SortStableFunc(errorsFirst, func(a, b diag.Diagnostic) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	failures := diags.Count(diag.Error)
	return slices.Concat(findings(errorsFirst[:failures]), notes, findings(errorsFirst[failures:]))
}

func findings(list diag.List) []block {
	marks := map[diag.Severity]string{diag.Error: ":x: ", diag.Warning: ":warning: "}
	var items []block
	for _, d := range list.Folded() {
		items = append(items, block{"- " + marks[d.Severity] + code(d.String()) + "\n", d.Service})
	}
	return items
}

// planPicture draws the resources that the plan deploys. It returns nil if there are too many, or if none has a dependency.
func planPicture(p *plan.Plan, g *graph.Graph) []block {
	var keys []string
	for _, step := range p.Steps {
		if step.Action != plan.None && step.Action != plan.Delete {
			keys = append(keys, step.Key)
		}
	}
	if len(keys) > drawnServices || !slices.ContainsFunc(keys, func(key string) bool { return len(g.Edges(key)) > 0 }) {
		return nil
	}
	slices.Sort(keys)
	return []block{{text: fenced("mermaid", Mermaid(g, keys))}}
}

func tableRows(p *plan.Plan, labels labeler) []block {
	var rows []block
	for _, step := range p.Steps {
		if step.Action != plan.None {
			rows = append(rows, block{row(step, labels), step.Key})
		}
	}
	return rows
}

func row(step *plan.Step, labels labeler) string {
	var impacts []string
	for _, c := range step.Changes {
		if c.Impact != "" {
			impacts = append(impacts, string(c.Impact))
		}
	}
	slices.Sort(impacts)
	revision := "no"
	if step.NewRevision {
		revision = "yes"
	}
	if !step.ID.Kind.HasRevisions() {
		revision = "-"
	}
	if step.Run != nil {
		impacts = append(impacts, "**runs**")
	}
	cell := func(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) }
	service := cell(step.Key) + kindSuffix(step.ID.Kind)
	if name := labels.name(step); name != "" {
		service += " named " + cell(name)
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %d | %s |\n",
		service, cell(labels.place(step)), step.Action, revision, len(step.Changes), strings.Join(slices.Compact(impacts), ", "))
}

// code wraps text in a code span, so that it cannot be interpreted as markup, a link or a mention.
func code(text string) string {
	const longest = 4000
	text = Plain(text)
	if runes := []rune(text); len(runes) > longest {
		text = fmt.Sprintf("%s... (cut: %d more characters)", string(runes[:longest]), len(runes)-longest)
	}
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	ticks := longerTicks(text, 1)
	return ticks + " " + text + " " + ticks
}

func fenced(language, text string) string {
	ticks := longerTicks(text, 3)
	return ticks + language + "\n" + text + ticks + "\n"
}

// longerTicks returns a run of at least n backticks that does not occur in text.
func longerTicks(text string, n int) string {
	ticks := strings.Repeat("`", n)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}
