package conformance

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/google/transport"
)

const (
	longestPause = 2 * time.Second // between two polls
	grace        = 3 * time.Second // how long to wait for a delayed effect that cannot be polled for

	succeeded = runpb.Condition_CONDITION_SUCCEEDED
	failed    = runpb.Condition_CONDITION_FAILED
)

// A probe makes API calls to one resource. Its first error is sticky, as in a bufio.Writer: later calls
// send nothing and return nil, and the question's answer is discarded. A question therefore only has to
// handle the errors that it is testing for.
type probe struct {
	*clients
	resource
	site     site
	recorder *recorder

	ctx  context.Context // cancelled at the first failure
	fail context.CancelCauseFunc
}

// withProbe calls use and returns the probe's first failure. It converts a panic to a failure, because a
// panic would skip the clean-up.
func (r *conformanceRun) withProbe(ctx context.Context, about resource, use func(*probe)) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer func() {
		if cause := recover(); cause != nil {
			fail(fmt.Errorf("panic: %v", cause))
		}
		err = context.Cause(ctx)
		fail(nil)
	}()
	use(&probe{clients: r.clients, resource: about, site: r.site, recorder: &r.recorder, ctx: ctx, fail: fail})
	return nil
}

// check fails the probe if there is an error.
func (p *probe) check(err error) {
	if err != nil {
		p.fail(err)
	}
}

// require fails the probe if the condition is false.
func (p *probe) require(holds bool, format string, args ...any) {
	if !holds {
		p.fail(fmt.Errorf(format, args...))
	}
}

func (p *probe) sleep(d time.Duration) { p.check(transport.Sleep(p.ctx, d)) }

// await polls until done is true, or the probe has failed.
func (p *probe) await(done func() bool) {
	for pause := longestPause / 8; p.ctx.Err() == nil && !done(); pause = min(2*pause, longestPause) {
		p.sleep(pause)
	}
}

// awaitFor is like await, but gives up after the limit. That does not fail the probe.
func (p *probe) awaitFor(limit time.Duration, done func() bool) {
	begin := time.Now()
	p.await(func() bool { return done() || time.Since(begin) > limit })
}

// unusedURL returns the URL of a service of this project that does not exist.
func (p *probe) unusedURL() string {
	return fmt.Sprintf("https://%s-%s.%s.run.app/", p.id, p.site.number, p.region)
}

// A reconciled is a service, a job or a worker pool.
type reconciled interface {
	GetReconciling() bool
	GetGeneration() int64
	GetObservedGeneration() int64
	GetTerminalCondition() *runpb.Condition
}

// settled polls a resource until its rollout has succeeded or failed. It does not use the operation, because the
// behaviour of operations is itself under test.
func settled[R reconciled](p *probe, read func() R) R {
	var last R
	p.await(func() bool {
		last = read()
		caughtUp := isReady(last) && last.GetObservedGeneration() == last.GetGeneration()
		return !last.GetReconciling() && (caughtUp || last.GetTerminalCondition().GetState() == failed)
	})
	return last
}

// ready is like settled, but fails the probe if the rollout has failed.
func ready[R reconciled](p *probe, read func() R) R {
	last := settled(p, read)
	p.require(isReady(last), "the rollout failed: %s", last.GetTerminalCondition().GetMessage())
	return last
}

func isReady(r reconciled) bool { return r.GetTerminalCondition().GetState() == succeeded }

// conditionOf returns the condition of a type, or nil.
func conditionOf(conditions []*runpb.Condition, conditionType string) *runpb.Condition {
	for _, c := range conditions {
		if c.GetType() == conditionType {
			return c
		}
	}
	return nil
}

func hasEnded(c *runpb.Condition) bool { return c.GetState() == succeeded || c.GetState() == failed }

func (p *probe) operation(name string) *longrunningpb.Operation {
	op, err := p.services.GetOperation(p.ctx, &longrunningpb.GetOperationRequest{Name: name})
	p.check(err)
	return op
}

func (p *probe) endedOperation(name string) *longrunningpb.Operation {
	var op *longrunningpb.Operation
	p.await(func() bool {
		op = p.operation(name)
		return op.GetDone()
	})
	return op
}
