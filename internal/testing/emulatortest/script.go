package emulatortest

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"
)

// stateKey is the key of the scriptState in a script's values.
type stateKey struct{}

// A command runs one line of a script.
type command func(*invocation) error

// An invocation is one run of a command. It does not hold the script, because
// "emulator before" runs commands on a goroutine of the server.
type invocation struct {
	*scriptState
	args []string
	dir  string
	out  io.Writer
}

// abs resolves a path relative to the script's directory.
func (in *invocation) abs(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(in.dir, file)
}

func commands() map[string]command {
	return map[string]command{
		"emulator stop":           stop,
		"emulator restore":        restoreResources,
		"emulator break":          breakProblem,
		"emulator heal":           healProblem,
		"emulator rollout":        setRollout,
		"emulator execution-time": setExecutionTime,
		"emulator finish":         finishRollouts,
		"emulator spend":          spendWrites,
		"emulator push":           pushImage,
		"emulator log":            addLogLine,
		"emulator write-log":      writeLogEntry,
		"emulator fail-schedule":  failSchedule,
		"emulator fire":           fireSchedule,
		"emulator publish":        publish,
		"emulator deliver":        deliver,
		"emulator load":           setLoad,
		"emulator errors":         setErrors,
		"emulator latency":        setLatency,
		"emulator error":          addError,
		"emulator lag":            setLag,
		"emulator await":          awaitCalls,
		"emulator fault":          injectFault,
		"emulator before":         runBefore,
		"emulator calls":          printCalls,
		"emulator writes":         printWrites,
		"emulator count":          printCounts,
		"emulator reset":          resetCalls,
		"emulator services":       services.printAll,
		"emulator jobs":           jobs.printAll,
		"emulator pools":          pools.printAll,
		"emulator schedules":      schedules.printAll,
		"emulator subscriptions":  printSubscriptions,
		"emulator dropped":        printDropped,
		"emulator dead-letter":    checkDeadLetter,
		"emulator executions":     printExecutions,
		"emulator get":            printField,
		"emulator revisions":      printRevisions,
		"emulator traffic":        printTraffic,
		"emulator request":        request,
		"emulator policy":         printPolicy,
		"emulator unknown":        printUnknown,

		"gcloud deploy":                    gcloudDeploy.run,
		"gcloud update":                    gcloudUpdate.run,
		"console":                          console.run,
		"gcloud update-traffic":            updateTraffic,
		"gcloud add-iam-policy-binding":    addBinding,
		"gcloud remove-iam-policy-binding": removeBinding,
		"gcloud delete":                    deleteResource,
		"gcloud execute":                   execute,
		"gcloud cancel":                    cancelExecutions,
		"gcloud delete-executions":         deleteExecutions,
		"gcloud pause":                     pauseSchedule,
		"gcloud resume":                    resumeSchedule,
		"api create":                       createFromJSON,
		"api patch":                        patchFromJSON,
		"api add-unknown":                  addUnknown,
	}
}

// Setup prepares a script for the commands, and stops its emulator when it ends.
func Setup(env *testscript.Env) {
	w := &scriptState{}
	env.Values[stateKey{}] = w
	env.Defer(func() {
		if err := w.close(); err != nil {
			env.T().Fatal(err)
		}
	})
}

// Commands returns the commands emulator, gcloud, console and api.
func Commands() map[string]func(ts *testscript.TestScript, neg bool, args []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){}
	for name := range commands() {
		tool, _, _ := strings.Cut(name, " ")
		all[tool] = func(ts *testscript.TestScript, neg bool, args []string) {
			err := runLine(ts, append([]string{tool}, args...))
			switch {
			case err == nil && neg:
				ts.Fatalf("unexpected success")
			case err != nil && !neg:
				ts.Fatalf("%v", err)
			case err != nil:
				fmt.Fprintln(ts.Stderr(), err)
			}
		}
	}
	return all
}

func runLine(ts *testscript.TestScript, words []string) error {
	w, ok := ts.Value(stateKey{}).(*scriptState)
	if !ok {
		ts.Fatalf("the driver has not called emulatortest.Setup")
	}
	if len(words) > 1 && words[0] == "emulator" && words[1] == "start" {
		return w.start(ts, words[2:])
	}
	run, args, err := lookup(words)
	ts.Check(err)
	if w.emulator == nil {
		ts.Fatalf(`no emulator: put "emulator start" first`)
	}
	return run(&invocation{w, args, ts.MkAbs("."), ts.Stdout()})
}

// lookup splits a line into its command and the arguments.
func lookup(words []string) (command, []string, error) {
	table := commands()
	for n := range min(len(words), 2) {
		if run := table[strings.Join(words[:n+1], " ")]; run != nil {
			return run, words[n+1:], nil
		}
	}
	return nil, nil, fmt.Errorf("unknown command %q; use one of %q", strings.Join(words, " "), slices.Sorted(maps.Keys(table)))
}

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return flags
}

// parse parses the command's flags, if any, and checks the number of remaining arguments against a usage such as
// "SERVICE [PATH]". It returns an argument for each word of the usage. Missing optional arguments are empty.
func (in *invocation) parse(flags *pflag.FlagSet, usage string) ([]string, error) {
	args, words := in.args, strings.Fields(usage)
	if flags != nil {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		args = flags.Args()
	}
	tooFew := len(args) < len(words)-strings.Count(usage, "[")
	tooMany := len(args) > len(words) && !strings.HasSuffix(usage, "...")
	if tooFew || tooMany {
		return nil, fmt.Errorf("got the arguments %q, want %q", args, usage)
	}
	return slices.Concat(args, make([]string, max(0, len(words)-len(args)))), nil
}
