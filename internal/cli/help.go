package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

func helpCommand() command {
	return command{name: "help", args: "[COMMAND]", summary: "Show how to use a command", run: runHelp}
}

func runHelp(_ context.Context, c *console, args []string) error {
	if len(args) == 0 {
		writeOverview(c.stdout)
		return nil
	}
	cmd, err := lookup(args[0])
	if err != nil {
		return err
	}
	writeHelp(c.stdout, cmd, cmd.flags())
	return nil
}

func writeOverview(w io.Writer) {
	fmt.Fprint(w, "runcue deploys Cloud Run services, jobs and worker pools that are described in CUE.\n\n",
		"Usage: runcue COMMAND [PATH] [flags]\n\n")
	for _, cmd := range commands() {
		fmt.Fprintf(w, "  %-12s%s\n", cmd.name, cmd.summary)
	}
	fmt.Fprint(w, "\nPATH is a directory (default \".\") or .cue files, and any JSON or YAML to merge.\n",
		"Run \"runcue COMMAND --help\" for a command's flags.\n")
}

func writeHelp(w io.Writer, cmd command, flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Value.Type() == "bool" {
			f.Value = plainValue{f.Value}
		}
	})
	fmt.Fprintf(w, "%s.\n\nUsage: %s\n", cmd.summary, cmd.usage())
	if cmd.details != "" {
		fmt.Fprintf(w, "\n%s\n", strings.TrimSpace(cmd.details))
	}
	if flags.HasFlags() {
		fmt.Fprintf(w, "\nFlags:\n%s", flags.FlagUsagesWrapped(80))
	}
}

// usage returns the command's synopsis, such as "runcue vet [PATH] [flags]".
func (cmd command) usage() string {
	usage := strings.TrimSpace("runcue " + cmd.name + " " + cmd.args)
	if cmd.declare != nil {
		usage += " [flags]"
	}
	return usage
}

// A plainValue hides that a flag is boolean, so that pflag does not print "[=true|false]" after its name.
type plainValue struct{ pflag.Value }
