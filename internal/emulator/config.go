package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
)

// DefaultProjectNumber is the number of every project that Config does not list.
const DefaultProjectNumber = "123456789012"

// DefaultPageSize is the maximum number of items in a page of a list, unless Config.PageSize is set.
const DefaultPageSize = 500

// Config sets how an emulator behaves. The zero value answers at once, finishes
// each rollout right after accepting it, and has no quota and no faults.
type Config struct {
	// ProjectNumbers maps project IDs to project numbers.
	ProjectNumbers map[string]string
	// Latency is added to each call, half before it takes effect and half after.
	Latency time.Duration
	// Rollout is how long a write takes to finish.
	Rollout time.Duration
	// RolloutFor, if set, replaces Rollout. It gets the resource's full
	// name, and must not call the emulator.
	RolloutFor func(name string) time.Duration
	// ExecutionFor, if set, returns how long an execution runs after it starts. The default is the job's rollout time. It
	// receives the job's full name and must not call the emulator.
	ExecutionFor func(job string) time.Duration
	// IAMDelay is how long a new IAM policy takes to be enforced. A read returns it at once.
	IAMDelay time.Duration
	// PageSize is the maximum number of items in a page of a list. Zero means DefaultPageSize.
	PageSize int
	// ReadQuota and WriteQuota are the calls allowed in any 60 seconds for each
	// project and region. Zero means no limit.
	ReadQuota, WriteQuota int
	// MaxInstances is the default maximum number of instances. Zero means 20,
	// or 100 with the switch MaxOnTemplate.
	MaxInstances int32
	// FaultRate is the fraction of calls, from 0 to 1, that are injected with one of Faults.
	FaultRate float64
	// Faults lists the faults that may be injected. If it is empty, any fault may be.
	Faults []Fault
	// Seed determines which calls fail. The nth call of a method on a resource has the same outcome in every run,
	// regardless of how calls interleave.
	Seed uint64
	// Switches select the less likely of two possible behaviours.
	Switches Switches
	// SkipValidation accepts any schedule, and any resource that has a template,
	// for tests that fill fields with arbitrary values.
	SkipValidation bool
	// RequireIDTokens makes a private service reject requests that lack an ID token for its URL.
	RequireIDTokens bool
	// DiscardCalls disables the call log, which would grow without bound in a long-running emulator.
	DiscardCalls bool
}

// AddFlags binds flags to the fields of c, using their current values as defaults. Call Check after parsing.
func (c *Config) AddFlags(flags *pflag.FlagSet) {
	flags.StringToStringVar(&c.ProjectNumbers, "project-number", c.ProjectNumbers,
		"a project's number, as `ID=NUMBER`; others have "+DefaultProjectNumber)
	flags.Lookup("project-number").DefValue = "" // Keep "(default [])" out of the help.
	flags.DurationVar(&c.Latency, "latency", c.Latency, "`TIME` that each call takes")
	flags.DurationVar(&c.Rollout, "rollout", c.Rollout, "`TIME` that each rollout and each execution takes")
	flags.DurationVar(&c.IAMDelay, "iam-delay", c.IAMDelay, "`TIME` that a new IAM policy takes to be enforced")
	flags.IntVar(&c.PageSize, "page-size", c.pageSize(), "at most `N` items on a page of a list")
	flags.IntVar(&c.ReadQuota, "read-quota", c.ReadQuota, "allow `N` reads a minute for each project and region")
	flags.IntVar(&c.WriteQuota, "write-quota", c.WriteQuota, "allow `N` writes a minute for each project and region")
	flags.Int32Var(&c.MaxInstances, "max-instances", c.MaxInstances, "give services that set no maximum `N` instances (default 20)")
	flags.Float64Var(&c.FaultRate, "fault-rate", c.FaultRate, "`SHARE` of calls that fail, from 0 to 1")
	flags.Var((*faultList)(&c.Faults), "faults", "draw failures only from these `KINDS`, such as 429,503,timeout")
	flags.Uint64Var(&c.Seed, "seed", c.Seed, "`NUMBER` that decides which calls fail")
	flags.Var(&c.Switches, "switch", "turn on the behaviour switches with these `NAMES`, or all; NAME=false turns one off")
}

// Check returns an error for the first invalid value. The error names the value's flag.
func (c *Config) Check() error {
	for _, limit := range []struct {
		flag  string
		value int64
	}{
		{"latency", int64(c.Latency)},
		{"rollout", int64(c.Rollout)},
		{"iam-delay", int64(c.IAMDelay)},
		{"page-size", int64(c.PageSize)},
		{"read-quota", int64(c.ReadQuota)},
		{"write-quota", int64(c.WriteQuota)},
		{"max-instances", int64(c.MaxInstances)},
	} {
		if limit.value < 0 {
			return fmt.Errorf("--%s must not be negative", limit.flag)
		}
	}
	if !(c.FaultRate >= 0 && c.FaultRate <= 1) {
		return fmt.Errorf("--fault-rate must be from 0 to 1, not %v", c.FaultRate)
	}
	for project, number := range c.ProjectNumbers {
		if !isDigits(number) {
			return fmt.Errorf("--project-number: the number of %s must be digits, not %q", project, number)
		}
	}
	return nil
}

func (c *Config) pageSize() int { return cmp.Or(c.PageSize, DefaultPageSize) }

func (c *Config) projectNumber(project string) string {
	if isDigits(project) {
		return project
	}
	return cmp.Or(c.ProjectNumbers[project], DefaultProjectNumber)
}

func (c *Config) rolloutTime(name string) time.Duration {
	if c.RolloutFor != nil {
		return c.RolloutFor(name)
	}
	return c.Rollout
}

func (c *Config) executionTime(job string) time.Duration {
	if c.ExecutionFor != nil {
		return c.ExecutionFor(job)
	}
	return c.rolloutTime(job)
}

func (c *Config) has(s Switches) bool { return c.Switches&s != 0 }

func (c *Config) mayInject(f Fault) bool { return len(c.Faults) == 0 || slices.Contains(c.Faults, f) }
