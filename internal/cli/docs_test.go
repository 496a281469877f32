package cli

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

// commonFlags are described once, instead of under each command that takes them.
var commonFlags = []string{"tag", "data", "eval-timeout", "eval-memory", "endpoint", "emulate", "verbose"}

// furtherReading holds links to the pages that say more about each command.
var furtherReading = map[string]string{
	"init":       "[Getting started](getting-started.md)",
	"import":     "[Import and export](import-export.md)",
	"vet":        "[Rules](rules.md), [Formats of `vet`](ci.md#formats-of-vet)",
	"export":     "[Import and export](import-export.md)",
	"plan":       "[Deploying](deploying.md), [Output](output.md)",
	"apply":      "[Deploying](deploying.md), [Images](images.md), [Canaries](canaries.md), [Waves](waves.md)",
	"status":     "[Output](output.md)",
	"logs":       "[Logs](logs.md)",
	"run":        "[Run migrations, jobs and worker pools](guides/jobs.md)",
	"executions": "[Find out why it failed](guides/why-it-failed.md)",
	"promote":    "[Canaries](canaries.md)",
	"revisions":  "[Rollback](rollback.md)",
	"history":    "[History](history.md)",
	"images":     "[Images](images.md)",
	"rollback":   "[Rollback](rollback.md)",
	"destroy":    "[Removal](deploying.md#removal)",
	"emulator":   "[Emulator](emulator.md)",
}

// The page is written by hand above the marker, and generated from the help text below it.
func TestDocsListEveryCommand(t *testing.T) {
	const file, marker = "../../docs/commands.md", "<!-- go test ./internal/cli -update writes the rest. -->"
	saved, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(saved), "\r\n", "\n")
	prose, _, _ := strings.Cut(page, marker)

	var want strings.Builder
	want.WriteString(prose + marker + "\n\n## All commands\n\n| Command | Purpose |\n|---|---|\n")
	for _, cmd := range commands() {
		fmt.Fprintf(&want, "| [`%[1]s`](#%[1]s) | %s |\n", cmd.name, cmd.summary)
	}
	want.WriteString("\n## Common flags\n")
	common, _ := splitFlags(planCommand())
	writeFlagTable(&want, common)
	for _, cmd := range commands() {
		writeCommandSection(&want, cmd)
	}

	if *update {
		if err := os.WriteFile(file, []byte(want.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(page, want.String()); diff != "" {
		t.Errorf("%s is out of date; run go test ./internal/cli -update (-file +code):\n%s", file, diff)
	}
}

func splitFlags(cmd command) (common, own []*pflag.Flag) {
	cmd.flags().VisitAll(func(f *pflag.Flag) {
		if slices.Contains(commonFlags, f.Name) {
			common = append(common, f)
		} else {
			own = append(own, f)
		}
	})
	return common, own
}

func writeCommandSection(w io.Writer, cmd command) {
	fmt.Fprintf(w, "\n## %s\n\n%s.\n\n```sh\n%s\n```\n", cmd.name, cmd.summary, cmd.usage())
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cmd.details), "\n\n") {
		if strings.HasPrefix(paragraph, "  ") {
			fmt.Fprintf(w, "\n```text\n%s\n```\n", strings.ReplaceAll(paragraph[2:], "\n  ", "\n"))
		} else if paragraph != "" {
			fmt.Fprintf(w, "\n%s\n", asMarkdown(paragraph))
		}
	}
	common, own := splitFlags(cmd)
	if len(own) > 0 {
		writeFlagTable(w, own)
	}
	if len(common) > 0 {
		var names []string
		for _, f := range common {
			names = append(names, "`--"+f.Name+"`")
		}
		fmt.Fprintf(w, "\n[Common flags](#common-flags): %s.\n", strings.Join(names, ", "))
	}
	if links := furtherReading[cmd.name]; links != "" {
		fmt.Fprintf(w, "\nSee also: %s.\n", links)
	}
}

func writeFlagTable(w io.Writer, flags []*pflag.Flag) {
	fmt.Fprint(w, "\n| Flag | Meaning |\n|---|---|\n")
	for _, f := range flags {
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		value, meaning := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			meaning += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(w, "| `%s` | %s |\n", strings.TrimSpace(name+" "+value), asMarkdown(meaning))
	}
}

// codeInHelp matches what help text writes plainly and Markdown writes as code: a quoted command, a flag, a variable or a URL scheme.
var codeInHelp = regexp.MustCompile(`"(?:runcue|gcloud|apply) [^"]+"|\B--[a-z][a-z-]*|\$[A-Z_]+|\b[a-z]+://`)

// asMarkdown converts help text. It escapes the characters that would otherwise start emphasis, HTML or a table cell.
func asMarkdown(text string) string {
	text = strings.NewReplacer("*", `\*`, " _", ` \_`, "<", `\<`, "|", `\|`).Replace(text)
	return codeInHelp.ReplaceAllStringFunc(text, func(code string) string { return "`" + strings.Trim(code, `"`) + "`" })
}
