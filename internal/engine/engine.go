// Package engine holds the steps of each command, top to bottom. It takes options
// as values and gives results and diagnostics. It parses no flags and prints nothing.
//
// Each step hands a value to the next. [Plan] compiles the fleet, makes a reading
// of what is live, and gives a [Proposal]. An [Approval] says whether that may go
// ahead, and [Proposal.Apply] gives the results.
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

// A Request is what a command that reads live services was asked for.
type Request struct {
	Config    Config
	Selection Selection
	Target    Target
	plan.Options
	// DefaultIAMDelay replaces Options.IAMDelay with the default for the target.
	DefaultIAMDelay bool
}

// TypicalIAMDelay is how long Google says that a change to an IAM policy typically takes to be enforced.
const TypicalIAMDelay = 2 * time.Minute

// planOptions returns the options with their defaults for the connection. A server on loopback enforces a policy at once.
func (r Request) planOptions(conn connection) plan.Options {
	if r.DefaultIAMDelay && !conn.client.Conn().Loopback() {
		r.IAMDelay = TypicalIAMDelay
	}
	return r.Options
}

// Vet compiles the configuration and runs every offline check.
func Vet(config Config) diag.List { return compileFleet(config, Selection{}, needRules).diags }

// withError returns the diagnostics with err added, unless that is nil.
func withError(diags diag.List, err error) diag.List {
	if positioned, ok := errors.AsType[diag.PositionedError](err); ok {
		return append(diags, positioned.Diagnostic)
	}
	if err != nil {
		diags.Errorf("", diag.Pos{}, "", "%v", err)
	}
	return diags
}
