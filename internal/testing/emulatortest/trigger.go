package emulatortest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/emulator"
)

// A trigger acts on some of the calls that match a pattern.
type trigger struct {
	pattern    callPattern
	nth, times int
	seen       int
	act        action
}

// An action runs before a call takes effect. If it returns an error, the call fails with that fault or status.
type action func(context.Context) error

// parseTrigger parses the flags and CALL. It returns a trigger with no action, and the remaining arguments.
func (in *invocation) parseTrigger(usage string) (*trigger, []string, error) {
	t, flags := &trigger{}, newFlags()
	flags.SetInterspersed(false)
	flags.IntVar(&t.nth, "nth", 1, "")
	flags.IntVar(&t.times, "times", 1, "")
	args, err := in.parse(flags, "CALL "+usage)
	if err != nil {
		return nil, nil, err
	}
	t.pattern = callPattern(args[0])
	return t, args[1:], nil
}

func (w *scriptState) addTrigger(t *trigger) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.triggers = append(w.triggers, t)
}

// fireTriggers is the emulator's hook. It runs every trigger that is due and returns the first error.
func (w *scriptState) fireTriggers(ctx context.Context, call emulator.Call) error {
	due := w.countCall(call)
	var first error
	for _, t := range due {
		err := t.act(ctx)
		first = cmp.Or(first, err)
	}
	return first
}

// countCall increments the count of each trigger that matches the call, and returns the triggers that are now due.
func (w *scriptState) countCall(call emulator.Call) []*trigger {
	w.mu.Lock()
	defer w.mu.Unlock()
	var due []*trigger
	for _, t := range w.triggers {
		if !t.pattern.matches(call) {
			continue
		}
		t.seen++
		if t.seen >= t.nth && (t.times == 0 || t.seen < t.nth+t.times) {
			due = append(due, t)
		}
	}
	return due
}

func injectFault(in *invocation) error {
	t, args, err := in.parseTrigger("KIND")
	if err != nil {
		return err
	}
	t.act, err = faultAction(args[0])
	if err != nil {
		return err
	}
	in.addTrigger(t)
	return nil
}

func faultAction(name string) (action, error) {
	if name == "hang" {
		return hang, nil
	}
	if c, ok := code.Code_value[name]; ok {
		return func(context.Context) error { return status.Error(codes.Code(c), "Injected error.") }, nil
	}
	fault, err := emulator.ParseFault(name)
	if err != nil {
		return nil, err
	}
	return func(context.Context) error { return fault }, nil
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func runBefore(in *invocation) error {
	t, words, err := in.parseTrigger("COMMAND...")
	if err != nil {
		return err
	}
	run, args, err := lookup(words)
	if err != nil {
		return err
	}
	// A command that fails must fail the script, and not the call.
	t.act = func(context.Context) error {
		if err := run(&invocation{in.scriptState, args, in.dir, io.Discard}); err != nil {
			in.addFailure(fmt.Errorf("%s: %w", strings.Join(words, " "), err))
		}
		return nil
	}
	in.addTrigger(t)
	return nil
}

func (w *scriptState) addFailure(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = append(w.failures, err)
}
