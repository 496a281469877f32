package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/google/logging"
)

// A rolloutError is the server's reason for a failed rollout.
type rolloutError string

func (e rolloutError) Error() string { return string(e) }

// check says what is wrong with the settled resource, if anything.
func (t *task) check(step *plan.Step) error {
	if !step.Achieved(t.settled) {
		return rolloutError(readiness.Reason(t.settled))
	}
	service := kind.AsService(t.settled)
	number := traffic.ProjectNumber(step.ID, t.settled)
	hint := func() string { return t.runner.client.EmulatorHint(step.ID.Project, step.ProjectNumber) }
	switch {
	case step.Unfinished && service.GetDefaultUriDisabled(): // the second write may switch it on
		return nil
	case !hasReferredURL(step, t.settled) && service.GetDefaultUriDisabled():
		return fmt.Errorf("services refer to %s, which is switched off; declare defaultUriDisabled: false", step.ReferredURL)
	case !hasReferredURL(step, t.settled):
		return fmt.Errorf("services refer to %s, which is not among its URLs %v%s; check projectNumber",
			step.ReferredURL, service.GetUrls(), hint())
	case number != "" && step.ProjectNumber != "" && number != step.ProjectNumber:
		return fmt.Errorf("it is deployed, but projectNumber is %s and its URL has %s%s; correct it, or leave it out",
			step.ProjectNumber, number, hint())
	}
	return nil
}

func hasReferredURL(step *plan.Step, live kind.Root) bool {
	return step.ReferredURL == "" || slices.Contains(kind.AsService(live).GetUrls(), step.ReferredURL)
}

// stateForDependants says whether they may start. An unchanged resource whose
// rollout, started by someone else, has failed need only be usable.
func (t *task) stateForDependants() dispatch.State {
	usable := t.approved.Action == plan.None && !t.approved.Rollout.IsStuck() &&
		readiness.Usable(t.settled) && hasReferredURL(t.approved, t.settled)
	if t.result.OK() || usable {
		return dispatch.Succeeded
	}
	return dispatch.Failed
}

// findLogs returns a link to the failed revision's logs, or if that cannot be read, to the resource's.
// It also says where to look for its lines, or returns nil if no revision is at fault.
func (t *task) findLogs(ctx context.Context) (string, *logging.Source) {
	id, name := t.approved.ID, traffic.Newest(t.settled)
	link := fmt.Sprintf("https://console.cloud.google.com/run/%s/%s/%s/logs?project=%s",
		consolePages[id.Kind], id.Region, id.Name, url.QueryEscape(id.Project))
	if name == "" || readiness.Of(t.settled) == readiness.WriteFailed {
		return link, nil
	}
	revision, _ := t.runner.client.Revision(ctx, id, name)
	since := cmp.Or(revision.GetCreateTime(), t.settled.GetUpdateTime()).AsTime()
	return cmp.Or(revision.GetLogUri(), link), &logging.Source{Resource: id, Revision: name, Since: since}
}

var consolePages = map[*kind.Kind]string{kind.Service: "detail", kind.Job: "jobs/details", kind.WorkerPool: "worker-pools/details"}

// end ends the task, as a failure unless err is nil or only says that a canary is held.
func (t *task) end(err error) {
	err = cmp.Or(err, t.shortfall())
	_, held := errors.AsType[heldError](err)
	_, lost := errors.AsType[lostError](err)
	switch r := t.approved.Rollout; {
	case held:
		t.cohort.stop(t, err)
		t.result.Error = err.Error()
		if r.Moves() && err.Error() != r.Reason {
			t.result.Error += "; " + t.whereTrafficStands()
		}
		t.endServing(Held)
	case lost:
		t.result.Error = err.Error()
		t.endServing(Failed)
	case err != nil:
		t.fail(err)
	case r.Moves() && !r.Promotes(), r.Action.Pauses() && t.approved.NewRevision:
		t.endServing(Held)
	case t.approved.Action == plan.None && t.approved.OnlyHistory:
		t.endServing(Unchanged)
	case r.Moves() || t.writer.sent != nil || t.phase > granting || t.members.anyChange():
		t.endServing(Done)
	default:
		t.endServing(Unchanged)
	}
}

// shortfall says why a step that has done all that was planned still leaves the service short of its configuration.
func (t *task) shortfall() error {
	switch r := t.approved.Rollout; r.Action {
	case rollout.Blocked:
		return lostError("blocked: " + r.Reason)
	case rollout.Held, rollout.StartQueued:
		return heldError(r.Reason)
	}
	return nil
}

// endServing ends a task that knows what serves.
func (t *task) endServing(outcome Outcome) {
	r := &t.result
	r.Revision = t.approved.Revision(t.settled)
	r.Percent = traffic.Serving(t.settled).Split[r.Revision]
	if outcome != Failed {
		r.URL, r.TagURLs = traffic.URLs(t.approved.ID, t.settled)
	}
	t.endAs(outcome)
}

// fail may also follow a success, whose revocation has then failed.
func (t *task) fail(err error) {
	r := &t.result
	r.Error, r.RollingOut = err.Error(), t.writer.state != atRest || t.watched != ""
	r.URL, r.TagURLs, r.Revision = "", nil, ""
	t.endAs(Failed)
}

func (t *task) skip(why string) {
	t.result.Error = why
	t.endAs(Skipped)
}

func (t *task) endAs(outcome Outcome) {
	if t.releaseReserve != nil {
		t.releaseReserve()
	}
	t.phase = ended
	t.result.Outcome = outcome
	if !t.started.IsZero() {
		t.result.Took = time.Since(t.started)
	}
	if t.result.OK() {
		t.cohort.earn(t, 100)
	} else {
		t.cohort.stop(t, nil)
	}
	t.runner.Observer.Finished(t.result)
}

// abandon ends a task that an interruption has caught.
func (t *task) abandon(cause error) {
	switch {
	case t.refusal != nil:
		t.fail(t.refusal)
	case t.watched != "":
		t.fail(fmt.Errorf("%w while execution %s is under way: it goes on, and the next apply waits for it", cause, t.watched))
	case t.phase == shifting, t.phase == writing && t.writer.state != atRest && t.approved.Rollout.Moves():
		t.fail(fmt.Errorf("%w during its canary: %s", cause, t.whereTrafficStands()))
	case t.writer.state != atRest:
		t.fail(fmt.Errorf("%w while still rolling out: it may still finish", cause))
	case t.phase == running:
		t.fail(fmt.Errorf("%w before its run", cause))
	case t.phase == recording:
		t.fail(cmp.Or(t.runErr, fmt.Errorf("%w before the success of its run was recorded", cause)))
	case t.phase == scheduling:
		t.fail(fmt.Errorf("%w before all its schedules were written", cause))
	case t.phase == finishing:
		t.fail(fmt.Errorf("%w after its rollout, before the write that had to wait for that", cause))
	case t.phase == granting:
		t.fail(fmt.Errorf("%w before its grants were made", cause))
	case t.writer.sent != nil:
		t.fail(fmt.Errorf("%w before it could repeat an unanswered write", cause))
	case len(t.members.revoked) > 0:
		t.fail(fmt.Errorf("%w after its revocations, before its write", cause))
	case t.approved.Rollout.Moves() && record.Of(t.approved.Live).Rollout.Candidate != nil:
		t.skip(fmt.Sprintf("%v before it took up its canary: %s", cause, t.whereTrafficStands()))
	default:
		t.skip(fmt.Sprintf("%v before it started", cause))
	}
}

// finalResult adds what is known only when the whole apply is over.
func (t *task) finalResult() Result {
	r := t.result
	r.Warnings = append(r.Warnings, t.accessWarnings()...)
	return r
}
