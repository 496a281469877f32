//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// launchCommand is the first argument that makes this program a launcher.
const launchCommand = "launch"

// A cost is what one run of a tool took.
type cost struct {
	Wall, CPU time.Duration
	PeakMiB   int
	calls     map[string]int // by method
}

func (c cost) requests() (n int) {
	for _, count := range c.calls {
		n += count
	}
	return n
}

// interruptible makes a command that gets the chance to stop its own children.
func interruptible(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// launched is what the launcher prints.
type launched struct {
	Cost     cost
	ExitCode int
}

// launch runs a program with all its output on standard error, and prints its cost.
// Linux starts a child's peak memory at that of its parent, so the parent must be
// this small process, and not the one that holds the emulator.
func launch(ctx context.Context, args []string) error {
	cmd := interruptible(ctx, args)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	began := time.Now()
	err := cmd.Run()
	if cmd.ProcessState == nil { // It did not start.
		return err
	}
	wall, state := time.Since(began), cmd.ProcessState
	peak := int(state.SysUsage().(*syscall.Rusage).Maxrss >> 10)
	if runtime.GOOS == "darwin" {
		peak >>= 10 // It counts bytes there, and KiB elsewhere.
	}
	spent := cost{Wall: wall, CPU: state.UserTime() + state.SystemTime(), PeakMiB: peak}
	return json.NewEncoder(os.Stdout).Encode(launched{Cost: spent, ExitCode: state.ExitCode()})
}

// measure runs a program in a folder with the given environment alone. It fails unless that exits with the code.
func measure(ctx context.Context, dir string, env, args []string, exitCode int) (c cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	var output bytes.Buffer
	cmd := interruptible(ctx, append([]string{self, launchCommand}, args...))
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &output
	var outcome launched
	report, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(report, &outcome)
	}
	if err != nil || outcome.ExitCode != exitCode {
		ending := output.Bytes()[max(0, output.Len()-2000):]
		return c, fmt.Errorf("%s did not exit with %d, and ended with:\n%s", strings.Join(args, " "), exitCode, ending)
	}
	return outcome.Cost, nil
}

// median runs something several times, and gives the middle value of each figure.
func median(runs int, once func() (cost, error)) (cost, error) {
	var costs []cost
	for range runs {
		c, err := once()
		if err != nil {
			return c, err
		}
		costs = append(costs, c)
	}
	return middleCost(costs), nil
}

// middleCost has the middle value of each figure, and the calls of the last run.
func middleCost(runs []cost) cost {
	var (
		walls, cpus []time.Duration
		peaks       []int
	)
	for _, c := range runs {
		walls = append(walls, c.Wall)
		cpus = append(cpus, c.CPU)
		peaks = append(peaks, c.PeakMiB)
	}
	return cost{middle(walls), middle(cpus), middle(peaks), runs[len(runs)-1].calls}
}

func middle[T ~int | ~int64 | ~float64](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}

// plus is the cost of one run after another.
func (c cost) plus(next cost) cost {
	calls := map[string]int{}
	for _, counts := range []map[string]int{c.calls, next.calls} {
		for method, n := range counts {
			calls[method] += n
		}
	}
	return cost{c.Wall + next.Wall, c.CPU + next.CPU, max(c.PeakMiB, next.PeakMiB), calls}
}
