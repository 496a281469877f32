package canaries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/analysis"
	"github.com/runcue/runcue/internal/deploy/metrics"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/google/transport"
)

// A new tag's URL can take a moment to answer, so a check is tried again after each of these pauses.
var checkPauses = []time.Duration{250 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second}

// check calls the tag's URL until it passes, or has had all its tries.
func (c *Canary) check(ctx context.Context) error {
	p, id := c.Step.Rollout, c.Step.ID
	c.Doing("checking " + p.CheckPath)
	base, audience := traffic.TagURL(id, c.Live, p.Tag), kind.AsService(c.Live).GetUri()
	if traffic.Serving(c.Live).Tags[p.Tag] != c.revision || base == "" {
		return InconclusiveError(fmt.Sprintf("%v: the tag %s has no URL that leads to %s", ErrNotChecked, p.Tag, c.revision))
	}
	err := c.Check(ctx, id, base+p.CheckPath, audience)
	for _, pause := range checkPauses {
		if err == nil || transport.Sleep(ctx, pause) != nil {
			break
		}
		err = c.Check(ctx, id, base+p.CheckPath, audience)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrNotChecked):
		return InconclusiveError(err.Error())
	case err != nil:
		return failedError(fmt.Sprintf("the check of %s has failed: %v", p.CheckPath, err))
	}
	return nil
}

// watch judges one step, which began at since, until it has a result. It returns nil if the step has passed.
func (c *Canary) watch(ctx context.Context, percent int32, since time.Time) error {
	const serviceInterval = 3 * time.Second // the least time between two reads of the service itself
	spec, now := c.Step.Rollout.Spec, time.Now()
	// A resumed step is judged on at most the last spec.Hold of metrics. since may be in the future, if the server's clock is ahead.
	since = now.Add(-min(max(now.Sub(since), 0), spec.Hold))
	end, maxAge := since.Add(spec.Hold), min(spec.Hold/10, 30*time.Second)
	subject := &metrics.Subject{
		Location: c.Step.ID.Location, Spec: spec, Revision: c.revision, Stable: c.stable, Percent: percent, Since: since,
	}
	if spec.ReadsMetrics() {
		defer c.Metrics.Watch(subject)()
	}
	c.Holding(Hold{Percent: percent, End: end})
	for lastRead := now; ; {
		if err := c.Group.Sleep(ctx, untilNextPoll(end, max(maxAge, 100*time.Millisecond))); err != nil {
			return err
		}
		// Measure this before the query. Otherwise a slow query that covers only half of the step could pass the whole step.
		overdue := time.Since(end)
		requests, inconclusive, err := c.analyze(ctx, subject, end, maxAge)
		switch {
		case err != nil:
			return err
		case overdue >= 0 && inconclusive == "": // there is no need to read the service here, since the next traffic update reads it first
			if spec.ReadsMetrics() && requests == 0 {
				c.Warnings = append(c.Warnings, fmt.Sprintf("its canary had no requests at %d%%, so no errors could be judged", percent))
			}
			return nil
		case overdue >= c.Timeout:
			return cmp.Or[error](c.checkInterference(ctx), InconclusiveError(fmt.Sprintf("inconclusive at %d%%: %s", percent, inconclusive)))
		case time.Since(lastRead) >= serviceInterval:
			lastRead = time.Now()
			if err := c.checkInterference(ctx); err != nil {
				return err
			}
		}
	}
}

// untilNextPoll returns the time to wait before the next poll. It shortens the interval so that a poll falls exactly on end.
func untilNextPoll(end time.Time, interval time.Duration) time.Duration {
	if left := time.Until(end); left > 0 {
		return min(left, interval)
	}
	return interval
}

// checkInterference fails if someone has deployed or moved the traffic. It ignores a failed read, because each traffic update reads again.
func (c *Canary) checkInterference(ctx context.Context) error {
	if live, err := c.Client.Get(ctx, c.Step.ID); err == nil {
		if how := release.Interference(c.Live, live); how != "" {
			return plan.Changed(live, how)
		}
	}
	return nil
}

// analyze reads metrics that are at most maxAge old, and returns an error if they show that the canary has failed.
// Otherwise it returns the canary's number of requests, and the reason why the step is inconclusive, or "" if it is conclusive.
func (c *Canary) analyze(ctx context.Context, s *metrics.Subject, end time.Time, maxAge time.Duration) (int64, string, error) {
	if !s.Spec.ReadsMetrics() {
		return 0, "", nil
	}
	step, err := c.Metrics.Read(ctx, s, maxAge)
	if err == nil && analysis.Failure(s.Spec, step) != "" {
		// A shared query may include good requests from before the step, which could hide that the stable revision is just as bad now.
		step, err = c.Metrics.ReadAlone(ctx, s)
	}
	if err != nil {
		return 0, "the metrics cannot be read: " + err.Error(), context.Cause(ctx)
	}
	c.Holding(Hold{Percent: s.Percent, End: end, Metrics: &step.Canary})
	if failure := analysis.Failure(s.Spec, step); failure != "" {
		return 0, "", failedError(fmt.Sprintf("at %d%%, %s: %s has %v, and %s has %v",
			s.Percent, failure, c.revision, step.Canary, c.stable, step.Stable))
	}
	return step.Canary.Requests, analysis.Inconclusive(s.Spec, step), nil
}
