package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/report"
)

// An execution is the flags of a command that shows a plan, asks, and carries it out.
type execution struct {
	apply.Options
	format          *string
	yes, showValues bool
	expect          string
	writeRate       int
	flags           *pflag.FlagSet
}

func executionFlags(flags *pflag.FlagSet) *execution {
	e := &execution{flags: flags}
	flags.BoolVarP(&e.yes, "yes", "y", false, "do not ask")
	flags.StringVar(&e.expect, "expect", "", "do not ask, but go ahead only if the plan has this `digest`")
	e.format = formatFlag(flags, "text", "json")
	flags.IntVar(&e.Parallelism, "parallelism", 32, "rollouts in flight")
	flags.IntVar(&e.writeRate, "write-rate", cloudrun.DefaultWriteRate, "writes a minute for each project and region; 0 for no limit")
	e.Timeout = 10 * time.Minute
	flags.Var((*duration)(&e.Timeout), "timeout", "how long to wait for each rollout")
	return e
}

func (e *execution) check() error {
	switch {
	case e.Parallelism < 1:
		return errors.New("--parallelism must be at least 1")
	case e.writeRate < 0:
		return errors.New("--write-rate must not be negative")
	case e.flags.Changed("expect") && e.expect == "": // an unset variable must not pass for "no check"
		return errors.New("--expect needs the digest that plan printed")
	}
	return nil
}

func (e *execution) execute(ctx context.Context, c *console, r engine.Request, makePlan func(context.Context, engine.Request) *engine.Session) error {
	if err := e.check(); err != nil {
		return err
	}
	r.Target.WriteRate = e.writeRate
	s := makePlan(ctx, r)
	defer s.Close()
	if err := c.diagnose(s.Diagnostics); err != nil {
		return err
	}
	diags, json := s.Diagnostics.Sorted(), *e.format == "json"

	// Beside JSON the plan is still there for the person who is asked, or who reads the log.
	out, view := c.stdout, report.PlanView{Style: c.outStyle, ShowValues: e.showValues}
	if json {
		out, view.Style = c.stderr, c.errStyle
	}
	if err := report.Plan(out, s.Plan, view); err != nil {
		return err
	}

	var results []apply.Result
	refusal := e.approve(ctx, c, s.Plan)
	if refusal == nil {
		style := c.errStyle
		style.Terminal = style.Terminal && r.Target.Trace == nil // the call log would tear the live view
		progress := report.NewProgress(c.stderr, s.Plan, style)
		e.Observer = progress
		results = s.Apply(ctx, e.Options)
		progress.Stop()
	} else {
		diags.Errorf("", diag.Pos{}, "", "%v", refusal)
		report.Diagnostics(c.stderr, diags[len(diags)-1:], c.errStyle)
	}

	var err error
	if json {
		err = report.PlanJSON(c.stdout, s.Plan, results, diags, e.showValues)
	} else if refusal == nil {
		err = report.Results(c.stdout, results, c.outStyle)
	}
	if err == nil && (refusal != nil || !apply.Succeeded(results)) {
		return exitFailure
	}
	return err
}

// approve returns why the plan must not be carried out, or nil.
func (e *execution) approve(ctx context.Context, c *console, p *plan.Plan) error {
	const drastic = "this would delete half or more of the fleet's live services"
	terminal := term.IsTerminal(int(c.stdin.Fd()))
	switch {
	case e.expect != "" && e.expect != p.Digest():
		return fmt.Errorf("changed since the plan: the digest is %s, not %s, so nothing was written; review the plan above", p.Digest(), e.expect)
	case e.expect != "" || !p.Writes() || e.yes && !p.MassDeletion:
		return nil
	case !terminal && p.MassDeletion:
		return fmt.Errorf("%s, for which --yes is not enough; check the project and the tags, then pass --expect %s", drastic, p.Digest())
	case !terminal:
		return fmt.Errorf("there is no terminal to ask on; pass --yes, or --expect %s", p.Digest())
	case p.MassDeletion:
		fmt.Fprintf(c.stderr, "\nCareful: %s.", drastic)
	}

	fmt.Fprintf(c.stderr, "\n%s. Go ahead? [y/N] ", report.Heading(p))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.stdin).ReadString('\n') // the end of input means no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if slices.Contains([]string{"y", "yes"}, answer) {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(c.stderr)
	}
	return errors.New("not approved, so nothing was written")
}
