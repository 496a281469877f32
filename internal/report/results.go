package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/runcue/runcue/internal/apply"
	"github.com/runcue/runcue/internal/plan"
)

// Results writes how an apply ended: the services that serve with their URLs,
// the counts, what was skipped, and last of all what failed.
func Results(w io.Writer, results []apply.Result, style Style) error {
	var b, warnings, skipped, rolling, failed strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	counts := map[string]int{}
	for _, r := range results {
		key, state := Plain(r.Step.Key), outcome(r)
		counts[state]++
		for _, warning := range r.Warnings {
			fmt.Fprintln(&warnings, style.yellow("! "+key+": "+Plain(warning)))
		}
		switch {
		case r.OK():
			fmt.Fprintln(table, strings.TrimSuffix(key+"\t"+state+"\t"+Plain(r.URL), "\t"))
			for _, tag := range slices.Sorted(maps.Keys(r.TagURLs)) {
				fmt.Fprintf(table, "\ttag %s\t%s\n", Plain(tag), Plain(r.TagURLs[tag]))
			}
		case r.Outcome == apply.Skipped:
			fmt.Fprintf(&skipped, "%s %s: %s\n", style.yellow("skipped"), key, Plain(r.Error))
		case r.RollingOut:
			fmt.Fprintf(&rolling, "%s %s: %s\n", style.red("unfinished"), style.bold(key), Plain(r.Error))
		default:
			fmt.Fprintf(&failed, "%s %s: %s\n", style.red("failed"), style.bold(key), Plain(r.Error))
			if r.LogURL != "" {
				fmt.Fprintf(&failed, "  logs: %s\n", Plain(r.LogURL))
			}
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if b.WriteString(warnings.String()); b.Len() > 0 {
		b.WriteByte('\n')
	}
	var parts []string
	for _, state := range []string{"done", "deleted", "unchanged", "skipped", "still rolling out", "failed"} {
		if n := counts[state]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	_, err := fmt.Fprintf(w, "\n%s%s\n%s%s%s", &b, style.bold("Result: "+strings.Join(parts, ", ")+"."), &skipped, &rolling, &failed)
	return err
}

func outcome(r apply.Result) string {
	switch {
	case r.RollingOut:
		return "still rolling out"
	case r.OK() && r.Step.Action == plan.Delete:
		return "deleted"
	}
	return string(r.Outcome)
}
