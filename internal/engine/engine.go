// Package engine implements the steps of each command. It takes options as values and returns results and diagnostics.
// It parses no flags and prints nothing.
//
// Each step passes a value to the next. [Plan] compiles the fleet, reads the live resources, and returns a [Proposal].
// An [Approval] decides whether the proposal may be applied, and [Proposal.Apply] applies it.
package engine

import (
	"errors"
	"time"

	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// A Config says which CUE to read, and how.
type Config struct {
	Paths []string // a directory, or .cue files; none means "."
	compile.Options
}

// A Request holds the inputs of a command that reads live resources.
type Request struct {
	Config    Config
	Selection Selection
	Target    Target
	plan.Options
	// DefaultIAMDelay is set if Options.IAMDelay should be replaced with the target's default.
	DefaultIAMDelay bool
	// NoLogs keeps Status from reading the last log lines of failures.
	NoLogs bool
}

// TypicalIAMDelay is how long an IAM policy change typically takes to propagate, according to Google.
const TypicalIAMDelay = 2 * time.Minute

// planOptions returns the plan options with defaults filled in.
// The default IAM delay is zero for a server on loopback, which enforces a policy immediately.
func (r Request) planOptions(conn connection) plan.Options {
	if r.DefaultIAMDelay && !conn.client.Conn().Loopback() {
		r.IAMDelay = TypicalIAMDelay
	}
	return r.Options
}

// Vet compiles the configuration and runs every offline check.
func Vet(config Config) diag.List { return compileFleet(config, Selection{}, needRules).diags }

// withError appends err to the diagnostics, unless err is nil.
func withError(diags diag.List, err error) diag.List {
	if positioned, ok := errors.AsType[diag.PositionedError](err); ok {
		return append(diags, positioned.Diagnostic)
	}
	if err != nil {
		diags.Errorf("", diag.Pos{}, "", "%v", err)
	}
	return diags
}
