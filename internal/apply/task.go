package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/cloudrun"
	"github.com/runcue/runcue/internal/meaning"
	"github.com/runcue/runcue/internal/plan"
)

// A task takes one step from its plan to its result. It belongs to one goroutine at a time.
type task struct {
	*runner
	approved *plan.Step
	onCycle  bool
	writer

	started time.Time
	settled *runpb.Service // the latest read at rest
	granted bool
	revoke  []plan.Revocation // those still to make
	held    map[string]string // member to why its revocation was put off
	result  Result
}

// idle reports whether the plan's read is all that the step needs.
func (t *task) idle() bool {
	return t.approved.Action == plan.None && !meaning.Reconciling(t.approved.Live)
}

// usable reports whether dependants may start. An unchanged service whose
// rollout, started by someone else, has failed need only be serving.
func (t *task) usable() bool {
	return t.result.OK() || t.approved.Action == plan.None && meaning.Serves(t.settled) && reachable(t.approved, t.settled)
}

// run makes one attempt, and says whether another should follow, and when.
// It calls release when it goes on working without a rollout in flight.
func (t *task) run(ctx context.Context, turn cloudrun.Turn, release func()) (time.Duration, bool) {
	if t.started.IsZero() {
		t.started = time.Now()
	}
	err := t.deploy(ctx, turn, release)
	if retry, ok := errors.AsType[*retryError](err); ok {
		return retry.after, true
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return 0, false
	}
	if _, broken := errors.AsType[rolloutError](err); broken {
		release()
		t.result.LogURL = t.logURL(ctx)
	}
	t.end(err)
	return 0, false
}

func (t *task) deploy(ctx context.Context, turn cloudrun.Turn, release func()) error {
	// On a cycle the members may call each other while they start, so grants cannot wait for rollouts.
	step, settled, err := t.write(ctx, t.runner, t.approved, turn, func(step *plan.Step) {
		if t.onCycle {
			_ = t.grant(ctx, step) // it is tried again below, where a failure counts
		}
	})
	if err != nil || step.Action == plan.Delete {
		return err
	}
	if err := t.judge(step, settled); err != nil {
		return err
	}
	if len(step.Grant) > 0 {
		release()
	}
	t.revoke = step.Revoke
	return t.grant(ctx, step)
}

func (t *task) grant(ctx context.Context, step *plan.Step) error {
	if t.granted || len(step.Grant) == 0 {
		return nil
	}
	err := t.client.EditPolicy(ctx, step.ID, func(p *iampb.Policy) bool { return plan.AddInvokers(p, step.Grant) })
	t.granted = err == nil
	return err
}

// A rolloutError is the server's reason for a failed rollout.
type rolloutError string

func (e rolloutError) Error() string { return string(e) }

// judge says what is wrong with the settled service, if anything.
func (t *task) judge(step *plan.Step, settled *runpb.Service) error {
	t.settled = settled
	if step.Write != nil { // else a later read says nothing of what was written
		t.result.Warnings = slices.DeleteFunc(slices.Clone(step.Warnings), func(w string) bool { return slices.Contains(t.approved.Warnings, w) })
	}
	switch {
	case !step.Achieved(settled):
		return rolloutError(meaning.Reason(settled))
	case reachable(step, settled):
		return nil
	case settled.GetDefaultUriDisabled():
		return fmt.Errorf("services refer to %s, which is switched off; declare defaultUriDisabled: false", step.ReferredURL)
	}
	return fmt.Errorf("services refer to %s, which is not among its URLs %v; check projectNumber", step.ReferredURL, settled.GetUrls())
}

func reachable(step *plan.Step, live *runpb.Service) bool {
	return step.ReferredURL == "" || slices.Contains(live.GetUrls(), step.ReferredURL)
}

// logURL links to the failed revision's logs, or if that cannot be read, to the service's.
func (t *task) logURL(ctx context.Context) string {
	id := t.approved.ID
	if name := meaning.ShortName(t.settled.GetLatestCreatedRevision()); name != "" {
		if revision, _ := t.client.Revision(ctx, id, name); revision.GetLogUri() != "" {
			return revision.GetLogUri()
		}
	}
	return fmt.Sprintf("https://console.cloud.google.com/run/detail/%s/%s/logs?project=%s", id.Region, id.Name, url.QueryEscape(id.Project))
}

// end sets the result.
func (t *task) end(err error) {
	r := &t.result
	if !t.started.IsZero() {
		r.Took = time.Since(t.started)
	}
	if err != nil {
		r.Outcome, r.Error, r.RollingOut = Failed, err.Error(), t.inFlight
		r.URL, r.TagURLs, r.Revision = "", nil, ""
		return
	}
	if r.Outcome = Unchanged; t.sent || t.granted || len(t.revoke) > 0 {
		r.Outcome = Done
	}
	r.Revision = t.approved.Revision(t.settled)
	r.Percent = meaning.Serving(t.settled).Split[r.Revision]
	r.URL, r.TagURLs = meaning.URLs(t.approved.ID, t.settled)
}

func (t *task) skip(why string) { t.result.Outcome, t.result.Error = Skipped, why }

// abandon ends a task that an interruption has caught.
func (t *task) abandon(cause error) {
	switch {
	case t.inFlight:
		t.end(fmt.Errorf("%w while still rolling out: it may still finish", cause))
	case t.settled != nil:
		t.end(fmt.Errorf("%w before its grants were made", cause))
	case t.sent:
		t.end(fmt.Errorf("%w before it could repeat an unanswered write", cause))
	default:
		t.skip(fmt.Sprintf("%v before it started", cause))
	}
}

// conclude returns the final result.
func (t *task) conclude() Result {
	for _, member := range slices.Sorted(maps.Keys(t.held)) {
		t.result.Warnings = append(t.result.Warnings, fmt.Sprintf("%s keeps its access while %s", member, t.held[member]))
	}
	return t.result
}
