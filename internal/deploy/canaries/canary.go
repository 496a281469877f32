// Package canaries gives a new revision its traffic: it starts the revision, checks it, takes it through its steps,
// and promotes it or takes the traffic back. Each of these is one event of package rollout, and one write.
package canaries

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/analysis"
	"github.com/runcue/runcue/internal/deploy/metrics"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/writer"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
)

// A Checker makes one check of a service's canary, at the URL. The audience is the service's own URL.
type Checker func(ctx context.Context, id addr.ID, url, audience string) error

// ErrNotChecked is wrapped by a Checker whose request was not sent, or did not reach the revision. It does not mean that the canary failed.
var ErrNotChecked = errors.New("the check could not be made")

// An InconclusiveError says that a canary has neither passed nor failed. Its traffic stays as it is.
type InconclusiveError string

func (e InconclusiveError) Error() string { return string(e) }

// An AbortedError says that a canary, or another canary on its cycle, has failed, and that the traffic has been rolled back.
type AbortedError string

func (e AbortedError) Error() string { return string(e) }

// A failedError is the canary's own failure, before its traffic has gone back.
type failedError string

func (e failedError) Error() string { return string(e) }

// Options are what all the canaries of one apply share.
type Options struct {
	Client  *cloudrun.Client
	Metrics *metrics.Reader
	Check   Checker
	// Timeout limits each rollout, and the wait for a conclusive result after a step's duration has passed.
	Timeout time.Duration
	Version string
}

// A Hold describes the progress of one canary step.
type Hold struct {
	Percent int32
	End     time.Time
	// Metrics is nil until the metrics have been read.
	Metrics *analysis.Metrics
}

// A Canary carries out the rollout action of one step, whose own write has rolled out.
type Canary struct {
	Options
	Step  *plan.Step
	Group *Group
	// Doing and Holding report progress.
	Doing   func(activity string)
	Holding func(Hold)

	// Live is the service as it was last seen. Run keeps it up to date.
	Live kind.Root
	// Run sets the remaining fields. InFlight means that the result of a traffic update is not known, and
	// HasFailed that the revision itself is at fault.
	InFlight, HasFailed bool
	Warnings            []string

	revision, stable string
}

// Run returns once the action is complete, or something has stopped it.
func (c *Canary) Run(ctx context.Context) error {
	state := record.Of(c.Live).Rollout
	c.revision, c.stable = state.Deployed().Revision, state.Stable
	err := c.proceed(ctx)
	if failure, failed := errors.AsType[failedError](err); failed {
		c.HasFailed = true
		c.Group.Stop(c.Step.Key, err) // the other canaries need not wait for this rollback
		return c.abort(ctx, string(failure))
	}
	if peer, failed := errors.AsType[peerError](err); failed {
		return c.goBack(ctx, rollout.Withdraw{}, peer.Error())
	}
	if _, inconclusive := errors.AsType[InconclusiveError](err); inconclusive || err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w%s", err, c.advice(ctx))
}

func (c *Canary) proceed(ctx context.Context) error {
	p := c.Step.Rollout
	if err := c.start(ctx); err != nil {
		return err
	}
	switch {
	case p.Action.Pauses(): // the tag must point to the revision by name, or it would follow the next deploy
		return c.write(ctx, p.VerifyEvent())
	case !p.Promotes():
		return c.moveTo(ctx, p.Percent)
	}
	for _, percent := range p.Steps {
		if err := c.takeStep(ctx, percent); err != nil {
			return err
		}
	}
	if err := c.awaitGroup(ctx, 100); err != nil {
		return err
	}
	return c.promote(ctx)
}

func (c *Canary) awaitGroup(ctx context.Context, percent int32) error {
	return c.Group.Await(ctx, c.Step.Key, percent, func() { c.Doing("waiting for its cycle") })
}

// start makes sure that the revision runs, that the tag is on it, and that it passes its check.
func (c *Canary) start(ctx context.Context) error {
	p := c.Step.Rollout
	hasCrashed := func() bool { return readiness.Of(c.Live) == readiness.RevisionFailed }
	// Cloud Run may leave a tag for the latest revision on the old one.
	needsTag := p.IsCanary() && traffic.Serving(c.Live).Tags[p.Tag] != c.revision
	if needsTag && !hasCrashed() {
		if err := c.write(ctx, rollout.Verify{Tag: p.Tag}); err != nil && !hasCrashed() {
			return err
		}
	}
	if hasCrashed() || readiness.Of(c.Live).Failed() && c.Step.NewRevision {
		return failedError(readiness.Reason(c.Live))
	}
	if p.CheckPath == "" {
		return nil
	}
	return c.check(ctx)
}

func (c *Canary) takeStep(ctx context.Context, percent int32) error {
	if err := c.awaitGroup(ctx, percent); err != nil {
		return err
	}
	since := readiness.TrafficSince(c.Live)
	if state := record.Of(c.Live).Rollout; state.IsPaused() || state.Percent(rollout.LiveOf(c.Live)) != percent {
		if err := c.moveTo(ctx, percent); err != nil {
			return err
		}
		since = time.Now()
	}
	return c.watch(ctx, percent, since)
}

// moveTo gives the revision a share below 100%. If it cannot take the traffic, the canary has failed.
func (c *Canary) moveTo(ctx context.Context, percent int32) error {
	c.Doing(fmt.Sprintf("moving to %d%%", percent))
	err := c.write(ctx, c.Step.Rollout.AdvanceEvent(percent))
	if writer.IsFailedRollout(err) {
		return failedError(err.Error())
	}
	return err
}

// promote gives the revision its final share. That takes two writes if the revision has not been started yet.
func (c *Canary) promote(ctx context.Context) error {
	c.Doing("moving to 100%")
	isCandidate := func() bool { return record.Of(c.Live).Rollout.Candidate != nil }
	for isCandidate() {
		if err := c.write(ctx, c.Step.Rollout.CompleteEvent()); writer.IsFailedRollout(err) && isCandidate() {
			return failedError(err.Error())
		} else if err != nil {
			return err
		}
	}
	if traffic.Serving(c.Live).Split[c.revision] == 0 && traffic.ServesLatest(c.Live) {
		return fmt.Errorf("it was promoted, but the latest ready revision is %s, not %s", traffic.LatestReady(c.Live), c.revision)
	}
	return nil
}

// abort takes the traffic back from the failed revision, and rejects its template.
func (c *Canary) abort(ctx context.Context, reason string) error {
	// The revision shows which digest each image tag resolved to. Reading it is worth a short wait, but must not block the rollback.
	const patience = 2 * time.Second
	brief, cancel := context.WithTimeout(transport.Urgent(ctx), patience)
	defer cancel()
	revision, _ := c.Client.Revision(brief, c.Step.ID, c.revision)
	why := reason
	if c.Step.Rollout.IsCanary() {
		why = "its canary has failed: " + reason
	}
	return c.goBack(ctx, c.Step.Rollout.FailEvent(c.Step.ID, c.Live, revision, reason, time.Now().UTC().Truncate(time.Second)), why)
}

// goBack gives all traffic to the stable revision, ahead of all other writes. It always returns an error.
func (c *Canary) goBack(ctx context.Context, e rollout.Event, why string) error {
	c.Doing("going back")
	if err := c.write(transport.Urgent(ctx), e); err != nil {
		return fmt.Errorf("%s, and its traffic may not have gone back: %s%s", why, err.Error(), c.advice(ctx))
	}
	serving := strings.Join(traffic.Wanted(c.Live).Split.Revisions(), " and ")
	return AbortedError(strings.TrimSuffix(why, ".") + "; all traffic is on " + serving)
}

// write stores the outcome of the event, and waits for its rollout.
func (c *Canary) write(ctx context.Context, e rollout.Event) error {
	w := writer.New(c.Client, c.Step.ID, c.Timeout)
	written, settled, err := w.UntilDone(ctx, c.Step.UpdateTraffic(c.Live, e, c.Version))
	if err != nil {
		c.InFlight = w.InFlight()
		return err
	}
	c.Live = settled
	return writer.CheckAchieved(written, settled)
}

// advice returns a suffix for an error message, which says where the traffic is and how to continue or roll back.
// It is empty if there is no candidate any more, or if someone else has taken over the service.
func (c *Canary) advice(ctx context.Context) string {
	if !c.InFlight && (record.Of(c.Live).Rollout.Candidate == nil || c.checkInterference(ctx) != nil) {
		return ""
	}
	return "; " + DescribeStop(c.Step, c.Live, c.InFlight)
}

// DescribeStop says where the traffic of an unfinished canary is, and how to go on or back.
func DescribeStop(step *plan.Step, live kind.Root, isMoving bool) string {
	var shares []string
	for _, target := range traffic.Serving(live).Split.Targets() {
		shares = append(shares, fmt.Sprintf("%d%% on %s", target.GetPercent(), target.GetRevision()))
	}
	verb := "stands at"
	if isMoving {
		verb = "is moving on from"
	}
	return fmt.Sprintf(`traffic %s %s; %q goes on, and "runcue rollback %s" goes back`,
		verb, strings.Join(shares, " and "), commandToGoOn(step, live), step.Key)
}

// commandToGoOn returns the command that continues the step's canary, and goes no further than the user has asked.
func commandToGoOn(step *plan.Step, live kind.Root) string {
	switch p := step.Rollout; {
	case p.Action == rollout.StartPaused:
		return "runcue apply --no-traffic"
	case p.Action == rollout.SetPercent:
		return fmt.Sprintf("runcue promote %s --percent %d", step.Key, p.Percent)
	case p.Action.Pauses() || record.Of(live).Rollout.IsPaused():
		return "runcue promote " + step.Key
	}
	return "runcue apply"
}
