package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/cli/completion"
)

func completionCommand() command {
	return command{
		name: "completion", args: "SHELL", summary: "Print a completion script for bash, zsh or fish",
		details: `
To load it in each new shell, add a line to the shell's start-up file:

  ~/.bashrc                    eval "$(runcue completion bash)"
  ~/.zshrc, after compinit     eval "$(runcue completion zsh)"
  ~/.config/fish/config.fish   runcue completion fish | source`,
		run: runCompletion,
	}
}

func runCompletion(_ context.Context, c *console, args []string) error {
	if len(args) != 1 || !slices.Contains(completion.Shells(), args[0]) {
		return fmt.Errorf("name one shell: %s", strings.Join(completion.Shells(), ", "))
	}
	return completion.Write(c.stdout, args[0], completions())
}

// completions describes the commands and their flags for a shell.
func completions() []completion.Command {
	var all []completion.Command
	for _, cmd := range commands() {
		described := completion.Command{Name: cmd.name, Summary: cmd.summary, Args: valuesFor(cmd.args)}
		flags := cmd.flags()
		flags.Bool("help", false, "show this command's help")
		flags.VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				described.Flags = append(described.Flags, describeFlag(f))
			}
		})
		all = append(all, described)
	}
	return all
}

func describeFlag(f *pflag.Flag) completion.Flag {
	placeholder, usage := pflag.UnquoteUsage(f)
	flag := completion.Flag{Name: f.Name, Short: f.Shorthand, Usage: usage}
	if c, ok := f.Value.(*choice); ok {
		flag.Value = &completion.Value{Words: c.allowed}
	} else if f.NoOptDefVal == "" { // the flag takes a value
		flag.Value = new(valuesFor(placeholder))
	}
	return flag
}

// valuesFor returns the completions for a placeholder in the help text, such as "[PATH]".
func valuesFor(placeholder string) completion.Value {
	var v completion.Value
	for word := range strings.FieldsSeq(strings.ToUpper(placeholder)) {
		switch strings.Trim(word, "[].") {
		case "PATH", "FILE", "DIR", "DIRECTORY":
			v.Paths = true
		case "COMMAND":
			v.Words = commandNames()
		case "SHELL":
			v.Words = completion.Shells()
		}
	}
	return v
}
