// Package cli parses arguments, calls package engine, and turns the results into output and an exit code.
// Each command is one small file with a struct of options, the flags that set them, and a run method.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/diag"
)

// An exitCode is returned as an error by a command that has already reported what happened.
type exitCode int

const (
	exitOK          exitCode = 0
	exitFailure     exitCode = 1
	exitChanges     exitCode = 2
	exitHeld        exitCode = 3
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// A command is one runcue subcommand.
type command struct {
	name    string
	args    string // as in "[PATH]"
	summary string // one line, without a full stop
	details string // the text of "runcue help COMMAND"
	// declare binds the command's flags to the options that run reads. It is nil if the command has no flags.
	declare func(*pflag.FlagSet)
	run     func(ctx context.Context, c *console, args []string) error
}

func commands() []command {
	return []command{
		initCommand(),
		importCommand(),
		vetCommand(),
		exportCommand(),
		graphCommand(),
		planCommand(),
		applyCommand(),
		statusCommand(),
		logsCommand(),
		runCommand(),
		executionsCommand(),
		promoteCommand(),
		revisionsCommand(),
		historyCommand(),
		imagesCommand(),
		rollbackCommand(),
		destroyCommand(),
		emulatorCommand(),
		completionCommand(),
		versionCommand(),
		helpCommand(),
	}
}

func commandNames() []string {
	var names []string
	for _, cmd := range commands() {
		names = append(names, cmd.name)
	}
	return names
}

func lookup(name string) (command, error) {
	for _, cmd := range commands() {
		if cmd.name == name {
			return cmd, nil
		}
	}
	hint := diag.DidYouMean(name, commandNames())
	if hint == "" {
		hint = `; "runcue help" lists the commands`
	}
	return command{}, fmt.Errorf("unknown command %q%s", name, hint)
}

func (cmd command) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	if cmd.declare != nil {
		cmd.declare(flags)
	}
	return flags
}

// Main runs the command line, and returns the process's exit code.
func Main(args []string) (code int) {
	c := newConsole(args)
	// An unrecovered panic exits with 2, which a pipeline would read as "there are changes".
	defer func() {
		if r := recover(); r != nil {
			fmt.Fprintf(c.stderr, "%s\n", debug.Stack())
			code = int(c.fail(fmt.Errorf("internal error, please report it: %v", r)))
		}
	}()
	ctx := interruptible(c)
	err := dispatch(ctx, c, args)
	if err == nil {
		return int(exitOK)
	}
	if isClosedPipe(err) { // exit quietly on Windows too, which has no SIGPIPE
		return int(exitFailure)
	}
	exit, reported := errors.AsType[exitCode](err)
	if !reported {
		exit = c.fail(err)
	}
	if ctx.Err() != nil {
		exit = exitInterrupted
	}
	return int(exit)
}

// interruptible returns a context that is cancelled by Ctrl-C or SIGTERM.
// CUE evaluation cannot be cancelled, so the process also exits a few seconds later, or on a second signal.
func interruptible(c *console) context.Context {
	const timeToReport = 3 * time.Second
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		select {
		case <-signals:
		case <-time.After(timeToReport):
			_ = c.fail(context.Cause(ctx))
		}
		os.Exit(int(exitInterrupted))
	}()
	return ctx
}

// dispatch finds the command, parses its flags, and runs it.
func dispatch(ctx context.Context, c *console, args []string) error {
	switch {
	case len(args) == 0:
		writeOverview(c.stderr)
		return exitFailure
	case slices.Contains([]string{"-h", "-help", "--help"}, args[0]):
		args = []string{"help"}
	case args[0] == "--version":
		args = []string{"version"}
	}
	cmd, err := lookup(args[0])
	if err != nil {
		return err
	}
	flags := cmd.flags()
	err = flags.Parse(args[1:])
	switch {
	case errors.Is(err, pflag.ErrHelp):
		writeHelp(c.stdout, cmd, flags)
		return nil
	case err != nil:
		return flagError(cmd, flags, err)
	case cmd.args == "" && flags.NArg() > 0:
		return fmt.Errorf("%s takes no arguments, but got %q", cmd.name, flags.Arg(0))
	}
	return cmd.run(ctx, c, flags.Args())
}

func flagError(cmd command, flags *pflag.FlagSet, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if name := diag.Closest(unknown.GetSpecifiedName(), names); name != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, name)
		}
	}
	return fmt.Errorf(`%w; see "runcue %s --help"`, err, cmd.name)
}
