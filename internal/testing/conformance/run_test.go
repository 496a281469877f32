package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/google/transport"
)

const (
	// parallelism is the number of questions asked at once. It is low because each question runs an instance, and a new
	// project has little CPU quota.
	parallelism = 8
	// checkParallelism is the number of checks asked at once, beside the questions. Only two checks run an instance.
	checkParallelism = 3
	// questionTimeout frees the slot of a question that the server never answers.
	questionTimeout = 10 * time.Minute
	// cleanUpReserve is the time reserved before the deadline for the calls in flight, the clean-up and the report.
	cleanUpReserve = cleanUpTimeout + 2*callTimeout
)

var errOutOfTime = errors.New("the test's -timeout is near")

// A conformanceRun is one run, from its announcement to its clean-up.
type conformanceRun struct {
	site      site
	options   transport.Options
	questions []question
	checks    []question
	binary    string    // the path of runcue; without it the fleet is left out
	deadline  time.Time // when the process is killed, or zero for never
	log       *log.Logger

	recorder recorder
	// These fields are set after connecting.
	clients *clients
	ledger  *ledger
}

// announce says what the run may create. It sends nothing.
func (r *conformanceRun) announce() {
	r.log.Printf("This run creates these in project %s at %s, and removes them again:\n\n",
		r.site.project, cmp.Or(r.options.Endpoint, "Google Cloud"))
	for _, q := range slices.Concat(r.questions, r.checks) {
		for _, made := range q.resources(r.site) {
			r.log.Print("  ", made)
		}
	}
	for _, made := range fleetAt(r.site).all() {
		r.log.Print("  ", made)
	}
	r.log.Printf("\nAll are private, and run Google's sample images as the default compute account. "+
		"A job runs at most twice, and a pool has one instance for a moment.\n"+
		"That account and Pub/Sub's service agent get roles on some of them. No message is published.\n"+
		"The schedule in %s is expected to be refused. Ctrl-C stops the run, and it still cleans up.\n\n", regionWithoutScheduler)
}

// conduct asks the questions, releases the fleet and cleans up. If it returns an error, it has created nothing.
func (r *conformanceRun) conduct(ctx context.Context) (*report, error) {
	if !r.deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, r.deadline.Add(-cleanUpReserve), errOutOfTime)
		defer cancel()
	}
	var err error
	r.clients, err = connect(ctx, r.options, &r.recorder)
	if err != nil {
		return nil, err
	}
	defer r.clients.close()
	r.ledger = &ledger{clients: r.clients}
	if err := r.preflight(ctx); err != nil {
		return nil, err
	}

	result := &report{}
	var work sync.WaitGroup
	work.Go(func() { result.findings = r.askAll(ctx) })
	work.Go(func() { result.checks = r.checkAll(ctx) })
	work.Go(func() { result.lookups = r.lookUpAll(ctx) })
	if r.binary != "" {
		work.Go(func() { result.stages = r.releaseFleet(ctx) })
	}
	work.Wait()
	result.stopped = context.Cause(ctx)

	r.log.Print("Cleaning up.")
	result.failedRemovals = r.ledger.removeAll(context.WithoutCancel(ctx))
	return result, nil
}

// preflight finds the project's number, and makes sure that each API answers in the region.
func (r *conformanceRun) preflight(ctx context.Context) error {
	number, err := r.clients.runcue.ProjectNumber(ctx, r.site.project)
	if err != nil { // Unwrap the error, because its outer message advises a change to the CUE, which does not apply here.
		return fmt.Errorf("cannot look up the project's number: %w", cmp.Or(errors.Unwrap(err), err))
	}
	r.site.number = number
	fleet := fleetAt(r.site)
	for _, absent := range []resource{fleet.service, fleet.schedule, fleet.service.as(aSubscription)} {
		if err := absent.kind.get(ctx, r.clients, absent.name()); err != nil && !isNotFound(err) {
			return fmt.Errorf("cannot read a %s in %s: %w", absent.kind.noun, absent.region, err)
		}
	}
	return nil
}

// askAll starts the questions in order, so that the most important are answered even if the run stops early.
func (r *conformanceRun) askAll(ctx context.Context) []finding {
	findings := make([]finding, len(r.questions))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, q := range r.questions {
		group.Go(func() error {
			findings[i] = finding{q.about, r.ask(ctx, q)}
			if ctx.Err() == nil {
				r.log.Printf("%s: %s", q.about, findings[i].value)
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are recorded as findings.
	return findings
}

// checkAll asks the checks, beside the questions.
func (r *conformanceRun) checkAll(ctx context.Context) []checkResult {
	results := make([]checkResult, len(r.checks))
	var group errgroup.Group
	group.SetLimit(checkParallelism)
	for i, q := range r.checks {
		group.Go(func() error {
			results[i] = checkResult{q.name, r.ask(ctx, q)}
			if ctx.Err() == nil {
				r.log.Printf("%s: %s", q, results[i].checkOutcome())
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are recorded as results.
	return results
}

// ask asks one question, and then removes its resources so that few exist at a time.
func (r *conformanceRun) ask(ctx context.Context, q question) answer {
	ctx, cancel := context.WithTimeoutCause(ctx, questionTimeout, fmt.Errorf("no answer in %v", questionTimeout))
	defer cancel()
	for _, own := range q.resources(r.site) {
		if err := r.ledger.claim(ctx, own); err != nil {
			return failure(cmp.Or(context.Cause(ctx), err))
		}
		defer r.ledger.removeEarly(ctx, own)
	}
	var got answer
	if err := r.withProbe(ctx, q.resource(r.site), func(p *probe) { got = q.ask(p) }); err != nil {
		return failure(err)
	}
	return got
}
