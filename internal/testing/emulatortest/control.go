package emulatortest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/emulator"
)

// waitLimit is how long a command waits for a call or a rollout.
const waitLimit = time.Minute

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

func setRollout(in *invocation) error { return in.setDuration(in.rollouts) }

func setExecutionTime(in *invocation) error { return in.setDuration(in.executionTimes) }

func (in *invocation) setDuration(byID map[string]time.Duration) error {
	args, err := in.parse(nil, "ID DURATION")
	if err != nil {
		return err
	}
	duration, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	_, id := cutKind(args[0], nil)
	byID[id] = duration
	return nil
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

func pushImage(in *invocation) error {
	args, err := in.parse(nil, "IMAGE")
	if err != nil {
		return err
	}
	in.emulator.Push(args[0])
	return nil
}

func addLogLine(in *invocation) error {
	args, err := in.parse(nil, "ID TEXT")
	if err != nil {
		return err
	}
	literal := args[1]
	if !strings.HasPrefix(literal, `"`) {
		literal = `"` + literal + `"`
	}
	text, err := strconv.Unquote(literal)
	if err != nil {
		return fmt.Errorf("%s is not a Go string", literal)
	}
	_, id := cutKind(args[0], nil)
	in.emulator.AddLogLine(id, text)
	return nil
}
