package apply

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
)

// A phase is how far a task has got. Each starts with a turn of its own.
type phase int

const (
	narrowing phase = iota // access is revoked, before anything else changes
	writing                // the write, its rollout and the grants
	finishing              // a second write, of what had to wait for the rollout
)

// errNextTurn ends an attempt whose task needs a new permit to go on.
var errNextTurn = &retryError{error: errors.New("waiting for another turn")}

// A task takes one step from its plan to its result. It belongs to one goroutine at a time.
type task struct {
	*runner
	approved *plan.Step
	phase    phase
	// current is the step whose write is next: the approved one, or one that follows from it.
	current *plan.Step
	writer

	started          time.Time
	settled          kind.Root         // the latest read at rest
	granted, revoked []string          // the members done so far
	revoke           []plan.Revocation // those still to make, or to take out of the record
	held             map[string]string // member to why its revocation was put off
	result           Result
}

func (r *runner) newTask(step *plan.Step) *task {
	t := &task{runner: r, approved: step, phase: writing, current: step, settled: step.ID.Kind.Absent(), result: Result{Step: step}}
	if len(step.Revocations(plan.BeforeWrite)) > 0 {
		t.phase = narrowing
	}
	t.inFlight = step.Action == plan.None && readiness.Of(step.Live) == readiness.Reconciling // until a read shows otherwise
	return t
}

// idle reports whether the plan's read is all that the step needs.
func (t *task) idle() bool {
	return t.approved.Action == plan.None && readiness.Of(t.approved.Live) != readiness.Reconciling
}

// usable reports whether dependants may start. An unchanged service whose
// rollout, started by someone else, has failed need only be serving.
func (t *task) usable() bool {
	return t.result.OK() || t.approved.Action == plan.None && readiness.Usable(t.settled) && reachable(t.approved, t.settled)
}

// run makes one attempt, and says whether another should follow, and when.
// It calls release when it goes on working without a rollout in flight.
func (t *task) run(ctx context.Context, turn cloudrun.Turn, release func()) (time.Duration, bool) {
	if t.started.IsZero() {
		t.started = time.Now()
	}
	err := t.advance(ctx, turn, release)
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

func (t *task) advance(ctx context.Context, turn cloudrun.Turn, release func()) error {
	switch t.phase {
	case narrowing:
		release()
		return t.narrow(ctx, turn)
	case writing:
		return t.deploy(ctx, turn, release)
	}
	return t.finish(ctx, turn)
}

func (t *task) narrow(ctx context.Context, turn cloudrun.Turn) error {
	turn.Return() // the policy's calls wait for permits of their own
	if err := t.remove(ctx, t.approved.Revocations(plan.BeforeWrite)); err != nil {
		return unfinishedRevocation(err)
	}
	t.phase = writing
	return errNextTurn
}

func (t *task) deploy(ctx context.Context, turn cloudrun.Turn, release func()) error {
	step, settled, err := t.write(ctx, t.runner, t.current, turn, func(step *plan.Step) {
		_ = t.grant(ctx, step, step.GrantEarly) // it is tried again below, where a failure counts
	})
	if _, named := errors.AsType[namedRevisionError](err); named && t.current.WithoutMask() != nil {
		t.current = t.current.WithoutMask()
		return errNextTurn
	}
	if err != nil || step.Action == plan.Delete {
		return err
	}
	if step.Write != nil { // else a later read says nothing of what was written
		t.result.Warnings = without(step.Warnings, t.approved.Warnings)
	}
	if err := t.judge(step, settled); err != nil {
		return err
	}
	if len(step.Grant) > 0 {
		release()
	}
	t.revoke = step.Revoke
	if err := t.grant(ctx, step, step.Grant); err != nil || !step.Unfinished {
		return err
	}

	if t.current, err = step.Rest(settled); err != nil {
		return err
	}
	t.phase, t.writer = finishing, writer{}
	return errNextTurn
}

func (t *task) finish(ctx context.Context, turn cloudrun.Turn) error {
	step, settled, err := t.write(ctx, t.runner, t.current, turn, func(*plan.Step) {})
	if err != nil {
		return err
	}
	return t.judge(step, settled)
}

// A rolloutError is the server's reason for a failed rollout.
type rolloutError string

func (e rolloutError) Error() string { return string(e) }

// judge says what is wrong with the settled service, if anything.
func (t *task) judge(step *plan.Step, settled kind.Root) error {
	t.settled = settled
	number := step.ID.NumberIn(kind.AsService(settled).GetUrls())
	wrongNumber := number != "" && step.ProjectNumber != "" && number != step.ProjectNumber
	switch {
	case !step.Achieved(settled):
		return rolloutError(readiness.Reason(settled))
	case step.Unfinished && kind.AsService(settled).GetDefaultUriDisabled(): // the second write may switch it on
		return nil
	case !reachable(step, settled) && kind.AsService(settled).GetDefaultUriDisabled():
		return fmt.Errorf("services refer to %s, which is switched off; declare defaultUriDisabled: false", step.ReferredURL)
	case !reachable(step, settled):
		return fmt.Errorf("services refer to %s, which is not among its URLs %v%s; check projectNumber",
			step.ReferredURL, kind.AsService(settled).GetUrls(), t.client.EmulatorHint(step.ID.Project, step.ProjectNumber))
	case wrongNumber:
		return fmt.Errorf("it is deployed, but projectNumber is %s and its URL has %s%s; correct it, or leave it out",
			step.ProjectNumber, number, t.client.EmulatorHint(step.ID.Project, step.ProjectNumber))
	}
	return nil
}

func reachable(step *plan.Step, live kind.Root) bool {
	return step.ReferredURL == "" || slices.Contains(kind.AsService(live).GetUrls(), step.ReferredURL)
}

// logURL links to the failed revision's logs, or if that cannot be read, to the service's.
func (t *task) logURL(ctx context.Context) string {
	id := t.approved.ID
	if name := traffic.Newest(t.settled); name != "" {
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
	r.Outcome = Unchanged
	if t.sent != nil || t.phase == finishing || len(t.granted)+len(t.revoke) > 0 {
		r.Outcome = Done
	}
	r.Revision = t.approved.Revision(t.settled)
	r.Percent = traffic.Serving(t.settled).Split[r.Revision]
	r.URL, r.TagURLs = traffic.URLs(t.approved.ID, t.settled)
}

func (t *task) skip(why string) { t.result.Outcome, t.result.Error = Skipped, why }

// abandon ends a task that an interruption has caught.
func (t *task) abandon(cause error) {
	switch {
	case t.inFlight:
		t.end(fmt.Errorf("%w while still rolling out: it may still finish", cause))
	case t.phase == finishing:
		t.end(fmt.Errorf("%w after its rollout, before the write that had to wait for that", cause))
	case kind.Exists(t.settled):
		t.end(fmt.Errorf("%w before its grants were made", cause))
	case t.sent != nil:
		t.end(fmt.Errorf("%w before it could repeat an unanswered write", cause))
	case len(t.revoked) > 0:
		t.end(fmt.Errorf("%w after its revocations, before its write", cause))
	default:
		t.skip(fmt.Sprintf("%v before it started", cause))
	}
}

// conclude returns the final result.
func (t *task) conclude() Result {
	t.result.Warnings = append(t.result.Warnings, t.accessWarnings()...)
	return t.result
}
