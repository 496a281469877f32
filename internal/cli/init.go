package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/runcue/runcue/internal/engine"
)

func initCommand() command {
	return command{
		name: "init", args: "[DIR]", summary: "Start a fleet, and set it up for cue and editors",
		details: `Writes a cue.mod, a copy of the schema and runcue_gen.cue, which stock cue and
its language server need. A directory with no CUE also gets a small fleet.
It overwrites none of your files. Run it again after an upgrade to refresh the schema.`,
		run: runInit,
	}
}

func runInit(_ context.Context, c *console, args []string) error {
	if len(args) > 1 {
		return errors.New("init takes one directory")
	}
	dir := "."
	if len(args) == 1 {
		dir = args[0]
	}
	files, err := engine.Init(dir)
	for _, file := range files {
		fmt.Fprintf(c.stdout, "%-9s  %s\n", file.Outcome, file.Name)
	}
	return err
}
