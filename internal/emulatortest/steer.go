package emulatortest

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/emulator"
)

// patience is how long a command waits for a call or a rollout.
const patience = time.Minute

func stop(in *invocation) error {
	in.emulator.Close()
	return nil
}

func finishRollouts(in *invocation) error {
	in.emulator.FinishRollouts()
	return nil
}

func breakProblem(in *invocation) error { return in.changeProblem(in.emulator.Break) }

func healProblem(in *invocation) error { return in.changeProblem(in.emulator.Heal) }

func (in *invocation) changeProblem(change func(emulator.Problem, string)) error {
	args, err := in.parse(nil, "PROBLEM [TARGET]")
	if err != nil {
		return err
	}
	problem, err := emulator.ParseProblem(args[0])
	if err != nil {
		return err
	}
	change(problem, args[1])
	return nil
}

func setRollout(in *invocation) error {
	args, err := in.parse(nil, "ID DURATION")
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rollouts[args[0]], err = time.ParseDuration(args[1])
	return err
}

func spendWrites(in *invocation) error {
	args, err := in.parse(nil, "N")
	if err != nil {
		return err
	}
	n, err := strconv.ParseUint(args[0], 10, 16)
	if err != nil {
		return err
	}
	in.emulator.SpendWrites(in.project, in.region, int(n))
	return nil
}

// A callPattern is METHOD or METHOD:ID, where the method may be a star.
type callPattern string

func (p callPattern) matches(call emulator.Call) bool {
	method, id, one := strings.Cut(string(p), ":")
	return (method == "*" || method == call.Method) && (!one || id == path.Base(call.Resource))
}

func awaitCalls(in *invocation) error {
	args, err := in.parse(nil, "CALL [N]")
	if err != nil {
		return err
	}
	want := 1
	if args[1] != "" {
		if want, err = strconv.Atoi(args[1]); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		answered := slices.DeleteFunc(in.emulator.Calls(), func(c emulator.Call) bool { return c.Status == nil || !callPattern(args[0]).matches(c) })
		if len(answered) >= want {
			return nil
		}
	}
	return fmt.Errorf("%d calls of %s did not come within %v", want, args[0], patience)
}

// A trigger acts on some of the calls that match a pattern.
type trigger struct {
	pattern    callPattern
	nth, times int
	seen       int
	act        func(context.Context) error
}

// addTrigger reads the flags and CALL, and makes the action of the arguments after them.
func (in *invocation) addTrigger(usage string, action func(args []string) (func(context.Context) error, error)) error {
	t, flags := &trigger{}, newFlags()
	flags.SetInterspersed(false)
	flags.IntVar(&t.nth, "nth", 1, "")
	flags.IntVar(&t.times, "times", 1, "")
	args, err := in.parse(flags, "CALL "+usage)
	if err != nil {
		return err
	}
	t.pattern = callPattern(args[0])
	if t.act, err = action(args[1:]); err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.triggers = append(in.triggers, t)
	return nil
}

// fireTriggers is the emulator's hook.
func (w *world) fireTriggers(ctx context.Context, call emulator.Call) error {
	var due []*trigger
	w.mu.Lock()
	for _, t := range w.triggers {
		if t.pattern.matches(call) {
			t.seen++
			if t.seen >= t.nth && (t.times == 0 || t.seen < t.nth+t.times) {
				due = append(due, t)
			}
		}
	}
	w.mu.Unlock()
	var answer error
	for _, t := range due {
		if err := t.act(ctx); answer == nil {
			answer = err
		}
	}
	return answer
}

func injectFault(in *invocation) error {
	return in.addTrigger("KIND", func(args []string) (func(context.Context) error, error) {
		if args[0] == "hang" {
			return func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, nil
		}
		if c, ok := code.Code_value[args[0]]; ok {
			return func(context.Context) error { return status.Error(codes.Code(c), "Injected error.") }, nil
		}
		fault, err := emulator.ParseFault(args[0])
		return func(context.Context) error { return fault }, err
	})
}

func runBefore(in *invocation) error {
	return in.addTrigger("COMMAND...", func(words []string) (func(context.Context) error, error) {
		run, args, err := lookup(words)
		return func(context.Context) error {
			if err := run(&invocation{in.world, args, in.dir, io.Discard}); err != nil {
				in.mu.Lock()
				defer in.mu.Unlock()
				in.failures = append(in.failures, fmt.Errorf("%s: %w", strings.Join(words, " "), err))
			}
			return nil
		}, err
	})
}
