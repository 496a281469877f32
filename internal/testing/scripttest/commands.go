package scripttest

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// exits is "exec" with an exact exit code: exits CODE PROGRAM [ARG...].
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...]")
	}
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// hideTimes prints the previous command's standard output with each timestamp replaced by a placeholder, so that a
// script can compare the whole output. It also replaces release IDs, which depend on the server's etags.
func hideTimes(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 0 {
		ts.Fatalf("usage: hide-times")
	}
	times := regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC`)
	hidden := times.ReplaceAllString(ts.ReadFile("stdout"), "YYYY-MM-DD hh:mm:ss UTC")
	hidden = regexp.MustCompile(`\d+ [A-Z]\w+ at \d\d:\d\d UTC`).ReplaceAllString(hidden, "D Month at hh:mm UTC")
	hidden = regexp.MustCompile(`("(?:time|until)": )"[^"]+"`).ReplaceAllString(hidden, `$1"TIME"`)
	hidden = regexp.MustCompile(`(  release |Undoing release |"id": ")[0-9a-f]{16}`).ReplaceAllString(hidden, "${1}ID")
	_, err := ts.Stdout().Write([]byte(hidden))
	ts.Check(err)
}

// unread is like "exits", but sends the output to a closed pipe: unread stdout|stderr|both CODE PROGRAM [ARG...]. CODE
// is -1 for a program that was killed by a signal.
func unread(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 3 || !slices.Contains([]string{"stdout", "stderr", "both"}, args[0]) {
		ts.Fatalf("usage: unread stdout|stderr|both CODE PROGRAM [ARG...]")
	}
	reader, pipe, err := os.Pipe()
	ts.Check(err)
	defer pipe.Close()
	ts.Check(reader.Close())

	cmd := exec.Command(args[2], args[3:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), ts.Stdout(), ts.Stderr()
	for _, name := range []string{"PATH", "HOME", "RUNCUE_ENDPOINT", "GCE_METADATA_HOST", "GORACE"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	if args[0] != "stderr" {
		cmd.Stdout = pipe
	}
	if args[0] != "stdout" {
		cmd.Stderr = pipe
	}
	ts.Check(cmd.Start())
	_ = cmd.Wait() // the exit code is checked below
	if code := cmd.ProcessState.ExitCode(); strconv.Itoa(code) != args[1] {
		ts.Fatalf("exit code %d, want %s", code, args[1])
	}
}

// capture sets a variable to the first group of a match in standard output: capture NAME REGEXP.
func capture(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: capture NAME REGEXP")
	}
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no match for %q", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// A signalled holds the background command that the script most recently sent a signal to.
type signalled struct{ cmd *exec.Cmd }

// signalledKey is the key of the signalled in a script's values.
type signalledKey struct{}

// signal sends a signal to the one background command: signal INT|TERM|KILL.
func signal(ts *testscript.TestScript, neg bool, args []string) {
	signals := map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
	if neg || len(args) != 1 || signals[args[0]] == 0 || len(ts.BackgroundCmds()) != 1 {
		ts.Fatalf("usage, with one command in the background: signal INT|TERM|KILL")
	}
	last := ts.Value(signalledKey{}).(*signalled)
	last.cmd = ts.BackgroundCmds()[0]
	ts.Check(last.cmd.Process.Signal(signals[args[0]]))
}

// exited checks the exit code of the signalled command, after "wait": exited CODE.
func exited(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: exited CODE")
	}
	if code := ts.Value(signalledKey{}).(*signalled).cmd.ProcessState.ExitCode(); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
