package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/diag"
)

// Results writes the outcome of an apply.
// It lists the deployed resources with their URLs, then the counts, then the skipped steps, and the failures last.
func Results(w io.Writer, results []apply.Result, style Style) error {
	if len(results) == 0 {
		return nil
	}
	var b, rows, warnings strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	counts := map[string]int{}
	for _, r := range results {
		key, state := Plain(r.Step.Key), outcome(r)
		counts[state]++
		for _, warning := range r.Warnings {
			fmt.Fprintln(&warnings, style.yellow("! "+key+": "+Plain(warning)))
		}
		if r.OK() || r.Outcome == apply.Held {
			fmt.Fprintln(table, key+"\t"+state+"\t"+Plain(resultDetail(r))) // an empty cell keeps the columns aligned
			for _, tag := range slices.Sorted(maps.Keys(r.TagURLs)) {
				fmt.Fprintf(table, "\ttag %s\t%s\n", Plain(tag), Plain(r.TagURLs[tag]))
			}
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for row := range strings.Lines(rows.String()) {
		fmt.Fprintln(&b, strings.TrimRight(row, " \n"))
	}
	b.WriteString(warnings.String())
	if b.Len() > 0 {
		b.WriteByte('\n')
	}
	var parts []string
	for _, state := range outcomes {
		if n := counts[state]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	fmt.Fprintln(&b, style.bold("Result: "+strings.Join(parts, ", ")+"."))
	writeProblems(&b, results, "skipped", style.yellow, style)
	writeProblems(&b, results, "held", style.yellow, style)
	writeProblems(&b, results, "unfinished", style.red, style)
	writeProblems(&b, results, "failed", style.red, style)
	_, err := fmt.Fprintf(w, "\n%s", &b)
	return err
}

// resultDetail returns the URL or the execution name to show for a successful or paused step, or "".
func resultDetail(r apply.Result) string {
	if r.Execution != "" {
		return "ran " + r.Execution
	}
	if r.Outcome == apply.Held {
		return strings.TrimPrefix(fmt.Sprintf("%s, with %d%% on %s", r.URL, r.Percent, r.Revision), ", ") // a worker pool has no URL
	}
	return r.URL
}

// writeProblems writes the unsuccessful results whose problemLabel is wanted.
// On a terminal, many results with the same reason share one line, so that the counts and the failures do not scroll off the screen.
func writeProblems(b *strings.Builder, results []apply.Result, wanted string, paint func(string) string, style Style) {
	const mostNamed = 3
	type reason struct{ error, logURL string }
	results = slices.DeleteFunc(slices.Clone(results), func(r apply.Result) bool { return r.OK() || problemLabel(r) != wanted })
	keys := map[reason][]string{}
	for _, r := range results {
		why := reason{r.Error, r.LogURL}
		keys[why] = append(keys[why], r.Step.Key)
	}
	shared := map[reason]bool{} // reasons whose shared line has been written
	for _, r := range results {
		who, why := r.Step.Key, reason{r.Error, r.LogURL}
		if shared[why] {
			continue
		}
		if style.Terminal && len(keys[why]) > mostNamed {
			who = diag.Abridge(keys[why], mostNamed)
			shared[why] = true
		}
		fmt.Fprintf(b, "%s %s: %s\n", paint(wanted), style.bold(Plain(who)), Plain(r.Error))
		writeLog(b, r.LogURL, r.LogLines)
	}
}
