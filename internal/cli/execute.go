package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/report"
)

// declareApproval declares the flags that approve a plan, and --no-logs.
func (o *applyOptions) declareApproval(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.yes, "yes", "y", false, "approve the plan without a prompt")
	flags.Var(&o.expect, "expect", "skip the prompt, and proceed only if the plan has this `digest`")
	flags.BoolVar(&o.noLogs, "no-logs", false, noLogsUsage)
}

// declareExecution declares the flags that control how a plan is applied.
func (o *applyOptions) declareExecution(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "json")
	flags.IntVar(&o.parallelism, "parallelism", 32, "maximum number of concurrent rollouts")
	flags.IntVar(&o.writeRate, "write-rate", cloudrun.DefaultWriteRate,
		"maximum writes per minute per project and region; 0 for no limit")
	o.timeout = duration(10 * time.Minute)
	flags.Var(&o.timeout, "timeout", "how long to wait for each rollout, and for an inconclusive canary step")
}

// checkedRequest validates the flags and returns the request.
func (o *applyOptions) checkedRequest(c *console, paths []string) (engine.Request, error) {
	request := o.request.build(c, paths)
	request.Target.WriteRate = o.writeRate
	switch {
	case o.parallelism < 1:
		return request, errors.New("--parallelism must be at least 1")
	case o.writeRate < 0:
		return request, errors.New("--write-rate must not be negative")
	case o.expect.given && o.expect.value == "": // --expect "$UNSET" must not disable the check
		return request, errors.New("--expect needs the digest that plan printed")
	}
	return request, nil
}

// An approver returns an error unless the plan is approved.
type approver func(context.Context, *console, *plan.Plan) error

// execute shows the plan, gets approval, applies the plan, and reports the results.
func (o *applyOptions) execute(ctx context.Context, c *console, proposal *engine.Proposal, diags diag.List, approve approver) error {
	p := proposal.Plan
	if err := o.showPlan(c, p); err != nil {
		return err
	}
	if refusal := approve(ctx, c, p); refusal != nil {
		return o.reportRefusal(c, p, diags, refusal)
	}

	style := c.errStyle
	if o.request.target.verbose { // the log of API calls would garble the live view
		style.Terminal = false
	}
	progress := report.NewProgress(c.stderr, p, style)
	results := proposal.Apply(ctx, apply.Options{Parallelism: o.parallelism, Timeout: time.Duration(o.timeout), Observer: progress})
	progress.Stop()
	if !o.noLogs {
		proposal.AddLogLines(ctx, results)
	}

	var err error
	if o.format.value == "json" {
		err = report.PlanJSON(c.stdout, p, results, diags, o.showValues)
	} else {
		err = errors.Join(report.Results(c.stdout, results, c.outStyle), report.Regions(c.stdout, p, results, c.outStyle))
	}
	switch {
	case err != nil || apply.Succeeded(results):
		return err
	case apply.Undecided(results):
		return exitHeld
	}
	return exitFailure
}

// showPlan writes the plan as text. With --format json it writes to stderr, because stdout is reserved for the JSON.
func (o *applyOptions) showPlan(c *console, p *plan.Plan) error {
	if o.format.value == "json" {
		return report.Plan(c.stderr, p, report.PlanView{Style: c.errStyle, ShowValues: o.showValues})
	}
	return report.Plan(c.stdout, p, report.PlanView{Style: c.outStyle, ShowValues: o.showValues})
}

// approve is the approver for --yes, --expect and the prompt.
func (o *applyOptions) approve(ctx context.Context, c *console, p *plan.Plan) error {
	approval := engine.Approval{Yes: o.yes, Expect: o.expect.value}
	if c.canAsk() {
		approval.Ask = func(caution string) bool {
			if caution != "" {
				fmt.Fprintf(c.stderr, "\nCareful: %s.", caution)
			}
			return c.ask(ctx, report.Heading(p)+". Go ahead?")
		}
	}
	return approval.Check(p)
}

func (o *applyOptions) reportRefusal(c *console, p *plan.Plan, diags diag.List, refusal error) error {
	d := diag.Diagnostic{Severity: diag.Error, Message: refusal.Error()}
	report.Diagnostics(c.stderr, diag.List{d}, c.errStyle)
	if o.format.value == "json" {
		if err := report.PlanJSON(c.stdout, p, nil, append(diags, d), o.showValues); err != nil {
			return err
		}
	}
	return exitFailure
}
