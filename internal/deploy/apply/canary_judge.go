package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/meter"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/verdict"
	"github.com/runcue/runcue/internal/google/transport"
)

// A new tag's URL can take a moment to answer, so a check is tried again after each of these pauses.
var checkPauses = []time.Duration{250 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second}

// checkTag calls the tag's URL until it passes, or has had all its tries.
func (c canaryRun) checkTag(ctx context.Context) error {
	r := c.step.Rollout
	c.runner.Observer.Doing(c.approved, "checking "+r.CheckPath)
	base, audience := traffic.TagURL(c.approved.ID, c.settled, r.Tag), kind.AsService(c.settled).GetUri()
	if traffic.Serving(c.settled).Tags[r.Tag] != c.revision || base == "" {
		return heldError(fmt.Sprintf("%v: the tag %s has no URL that leads to %s", ErrNotChecked, r.Tag, c.revision))
	}
	err := c.runner.Check(ctx, c.approved.ID, base+r.CheckPath, audience)
	for _, pause := range checkPauses {
		if err == nil || transport.Sleep(ctx, pause) != nil {
			break
		}
		err = c.runner.Check(ctx, c.approved.ID, base+r.CheckPath, audience)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrNotChecked):
		return heldError(err.Error())
	case err != nil:
		return breachError(fmt.Sprintf("the check of %s has failed: %v", r.CheckPath, err))
	}
	return nil
}

// hold watches one step, which began at since, until its verdict. It returns nil for a pass.
func (c canaryRun) hold(ctx context.Context, percent int32, since time.Time) error {
	const lookInterval = 3 * time.Second // between two looks at the service itself, at the least
	spec, now := c.step.Rollout.Spec, time.Now()
	// A step that is resumed is judged on its last hold. The server's clock may be ahead.
	since = now.Add(-min(max(now.Sub(since), 0), spec.Hold))
	end := since.Add(spec.Hold)
	maxAge := min(spec.Hold/10, 30*time.Second) // of the figures that a verdict rests on
	interval := max(maxAge, 100*time.Millisecond)
	subject := &meter.Subject{
		Location: c.approved.ID.Location, Spec: spec, Revision: c.revision, Stable: c.stable, Percent: percent, Since: since,
	}
	if spec.ReadsMetrics() {
		defer c.runner.Meter.Watch(subject)()
	}
	c.runner.Observer.Holding(c.approved, Hold{Percent: percent, End: end})
	looked := now
	for {
		if err := c.cohort.sleep(ctx, untilNextPoll(end, interval)); err != nil {
			return err
		}
		overdue := time.Since(end) // before the query, so that a slow answer about half of the hold does not pass for all of it
		requests, doubt, err := c.judge(ctx, subject, end, maxAge)
		switch {
		case err != nil:
			return err
		case overdue >= 0 && doubt == "":
			if spec.ReadsMetrics() && requests == 0 {
				c.result.Warnings = append(c.result.Warnings, fmt.Sprintf("its canary had no requests at %d%%, so no errors could be judged", percent))
			}
			return nil
		case overdue >= c.runner.Timeout:
			return cmp.Or[error](c.look(ctx), heldError(fmt.Sprintf("no verdict at %d%%: %s", percent, doubt)))
		}
		// A verdict needs no look, since the move that follows it begins with a read.
		if time.Since(looked) >= lookInterval {
			looked = time.Now()
			if err := c.look(ctx); err != nil {
				return err
			}
		}
	}
}

// untilNextPoll lets a poll fall on the end of the hold.
func untilNextPoll(end time.Time, interval time.Duration) time.Duration {
	if left := time.Until(end); left > 0 {
		return min(left, interval)
	}
	return interval
}

// look fails if someone has interfered with the canary. A read that fails is no reason to stop, since each move reads again.
func (c canaryRun) look(ctx context.Context) error {
	if live, err := c.runner.client.Get(ctx, c.approved.ID); err == nil {
		return plan.CheckCanary(c.settled, live)
	}
	return nil
}

// judge reads the metrics. It fails if they show that the canary has failed. Otherwise
// it returns the canary's requests, and why the step is inconclusive, if it is.
func (c canaryRun) judge(ctx context.Context, s *meter.Subject, end time.Time, maxAge time.Duration) (int64, string, error) {
	if !s.Spec.ReadsMetrics() {
		return 0, "", nil
	}
	figures, err := c.runner.Meter.Read(ctx, s, maxAge)
	if err == nil && verdict.Breach(s.Spec, figures) != "" {
		// Good requests from before the step could hide that the stable revision is just as bad now.
		figures, err = c.runner.Meter.ReadAlone(ctx, s)
	}
	if err != nil {
		return 0, "the metrics cannot be read: " + err.Error(), context.Cause(ctx)
	}
	c.runner.Observer.Holding(c.approved, Hold{Percent: s.Percent, End: end, Figures: &figures.Canary})
	if breach := verdict.Breach(s.Spec, figures); breach != "" {
		return 0, "", breachError(fmt.Sprintf("at %d%%, %s: %s has %v, and %s has %v",
			s.Percent, breach, c.revision, figures.Canary, c.stable, figures.Stable))
	}
	return figures.Canary.Requests, verdict.Doubt(s.Spec, figures), nil
}
