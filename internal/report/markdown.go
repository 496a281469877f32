package report

import (
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/plan"
)

const (
	// commentLimit is in bytes, and so is also below GitHub's 65,536 characters,
	// with room for a workflow to add a few lines.
	commentLimit = 64000
	// drawnServices is the most services for which a picture is readable.
	drawnServices = 40
)

// A comment is Markdown that never passes the limit. It is cut only between
// whole blocks, so no fence or fold is left open.
type comment struct{ strings.Builder }

// fill adds blocks until the comment would pass upTo, and then says how many were left out.
func (c *comment) fill(blocks []string, upTo int, what string) {
	for i, block := range blocks {
		if c.Len()+len(block) > upTo-200 {
			fmt.Fprintf(c, "\n_Cut to fit a comment: %d more %s. Run `runcue plan` to see all._\n", len(blocks)-i, what)
			break
		}
		c.WriteString(block)
	}
	if len(blocks) > 0 {
		c.WriteByte('\n')
	}
}

// DiagnosticsMarkdown writes the comment for a plan that could not be made.
func DiagnosticsMarkdown(w io.Writer, list diag.List) error {
	var c comment
	c.WriteString("### runcue: no plan\n\n")
	c.fill(findings(list), commentLimit, "findings")
	_, err := io.WriteString(w, c.String())
	return err
}

// PlanMarkdown writes a plan as a pull-request comment.
func PlanMarkdown(w io.Writer, p *plan.Plan, g *graph.Graph, diags diag.List, showValues bool) error {
	var rows, folds, notes, keys []string
	place := placer(p)
	for _, step := range p.Steps {
		for _, warning := range step.Warnings {
			notes = append(notes, fmt.Sprintf("- :warning: %s: %s\n", code(step.Key), code(warning)))
		}
		if step.Action == plan.None {
			continue
		}
		rows = append(rows, row(step, place(step)))
		if len(step.Changes) > 0 {
			folds = append(folds, fold(step, PlanView{ShowValues: showValues}))
		}
		if step.Action != plan.Delete {
			keys = append(keys, step.Key)
		}
	}
	for _, l := range p.Leftovers {
		notes = append(notes, fmt.Sprintf("- %s\n", code(leftover(l))))
	}

	var c comment
	fmt.Fprintf(&c, "### runcue\n\n**%s** Digest `%s`\n\n", planSummary(p), p.Digest())
	if len(rows) > 0 {
		c.WriteString("| Service | Region | Action | New revision | Changes | Affects |\n|---|---|---|---|--:|---|\n")
	}
	c.fill(rows, commentLimit/4, "services")
	errorsFirst := slices.Clone(diags)
	slices.SortStableFunc(errorsFirst, func(a, b diag.Diagnostic) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	failures := diags.Count(diag.Error)
	c.fill(slices.Concat(findings(errorsFirst[:failures]), notes, findings(errorsFirst[failures:])), commentLimit/2, "findings")
	if len(keys) <= drawnServices && slices.ContainsFunc(keys, func(key string) bool { return len(g.Edges(key)) > 0 }) {
		c.fill([]string{fenced("mermaid", Mermaid(g, slices.Sorted(slices.Values(keys))))}, commentLimit*3/4, "picture")
	}
	c.fill(folds, commentLimit, "services' changes")
	_, err := io.WriteString(w, strings.TrimRight(c.String(), "\n")+"\n")
	return err
}

func findings(list diag.List) []string {
	marks := map[diag.Severity]string{diag.Error: ":x: ", diag.Warning: ":warning: "}
	var items []string
	for _, d := range list.Folded() {
		items = append(items, "- "+marks[d.Severity]+code(d.String())+"\n")
	}
	return items
}

func row(step *plan.Step, place string) string {
	var impacts []string
	for _, c := range step.Changes {
		if c.Impact != "" {
			impacts = append(impacts, string(c.Impact))
		}
	}
	slices.Sort(impacts)
	revision := map[bool]string{true: "yes", false: "no"}[step.NewRevision]
	cell := func(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) }
	return fmt.Sprintf("| %s | %s | %s | %s | %d | %s |\n",
		cell(step.Key), cell(place), step.Action, revision, len(step.Changes), strings.Join(slices.Compact(impacts), ", "))
}

func fold(step *plan.Step, v PlanView) string {
	const mostLines = 100
	lines := v.details(step)[:len(step.Changes)]
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("  ... and %d more changes", len(lines)-mostLines))
	}
	return fmt.Sprintf("<details><summary><code>%s: %s</code></summary>\n\n%s\n</details>\n",
		html.EscapeString(Plain(step.Key)), html.EscapeString(effect(step)), fenced("diff", strings.Join(lines, "\n")+"\n"))
}

// code puts text in a code span, where it can be no markup, link or mention.
func code(text string) string {
	text = clip(Plain(text), 1000)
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

// longerTicks returns a run of at least n backticks that text does not hold.
func longerTicks(text string, n int) string {
	ticks := strings.Repeat("`", n)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}
