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

// A cost holds the time, memory and API calls that one run of a tool used.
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

// interruptible returns a command that is interrupted rather than killed on cancellation, so that it can stop its children.
func interruptible(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// launched is the JSON report that the launcher prints.
type launched struct {
	Cost     cost
	ExitCode int
}

// launch runs a program with all its output sent to standard error, and prints its cost. On Linux a child's peak memory starts
// at its parent's. The parent must therefore be this small process rather than the process that runs the emulator.
func launch(ctx context.Context, args []string) error {
	cmd := interruptible(ctx, args)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	began := time.Now()
	err := cmd.Run()
	if cmd.ProcessState == nil { // The program did not start.
		return err
	}
	wall, state := time.Since(began), cmd.ProcessState
	peak := int(state.SysUsage().(*syscall.Rusage).Maxrss >> 10)
	if runtime.GOOS == "darwin" {
		peak >>= 10 // Maxrss is in bytes on macOS, and in KiB elsewhere.
	}
	spent := cost{Wall: wall, CPU: state.UserTime() + state.SystemTime(), PeakMiB: peak}
	return json.NewEncoder(os.Stdout).Encode(launched{Cost: spent, ExitCode: state.ExitCode()})
}

// measure runs a program in dir with only the given environment. It returns an error unless the program exits with exitCode.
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

// median calls once the given number of times, and returns the median of each measurement.
func median(runs int, once func() (cost, error)) (cost, error) {
	var costs []cost
	for range runs {
		c, err := once()
		if err != nil {
			return c, err
		}
		costs = append(costs, c)
	}
	return medianCost(costs), nil
}

// medianCost returns the median of each measurement, with the calls of the last run.
func medianCost(runs []cost) cost {
	var (
		walls, cpus []time.Duration
		peaks       []int
	)
	for _, c := range runs {
		walls = append(walls, c.Wall)
		cpus = append(cpus, c.CPU)
		peaks = append(peaks, c.PeakMiB)
	}
	return cost{medianOf(walls), medianOf(cpus), medianOf(peaks), runs[len(runs)-1].calls}
}

func medianOf[T ~int | ~int64 | ~float64](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}

// plus returns the combined cost of two consecutive runs.
func (c cost) plus(next cost) cost {
	calls := map[string]int{}
	for _, counts := range []map[string]int{c.calls, next.calls} {
		for method, n := range counts {
			calls[method] += n
		}
	}
	return cost{c.Wall + next.Wall, c.CPU + next.CPU, max(c.PeakMiB, next.PeakMiB), calls}
}
